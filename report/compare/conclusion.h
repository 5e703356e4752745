// The plain words that end an experiment.

#ifndef TFLEAK_REPORT_COMPARE_CONCLUSION_H_
#define TFLEAK_REPORT_COMPARE_CONCLUSION_H_

#include <vector>

#include "report/compare/ab.h"
#include "report/compare/experiment.h"
#include "report/model.h"

namespace tfleak {

// `variants` are in the order of `experiment.variants`. `baseline` is a typical run of the first,
// or null if it has none.
std::vector<Statement> Conclude(const Experiment& experiment,
                                const std::vector<VariantTrials>& variants,
                                const ProcessReport* baseline);

}  // namespace tfleak

#endif  // TFLEAK_REPORT_COMPARE_CONCLUSION_H_
