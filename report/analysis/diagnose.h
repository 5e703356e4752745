// Runs the stages of the analysis, in order, on one process's capture.

#ifndef TFLEAK_REPORT_ANALYSIS_DIAGNOSE_H_
#define TFLEAK_REPORT_ANALYSIS_DIAGNOSE_H_

#include <string>
#include <vector>

#include "capture/reader.h"
#include "report/analysis/loops.h"
#include "report/keepers/keepers.h"
#include "report/model.h"
#include "symbolize/symbolizer.h"

namespace tfleak {

// Leaves empty what says which process it is and how it ended, and the reasons in words. `own` is
// as for Stacks.
ProcessReport Diagnose(const Capture& capture, Symbolizer& symbolizer, const Searches& searches,
                       const LoopChoice& choice = {}, const std::vector<std::string>& own = {});

}  // namespace tfleak

#endif  // TFLEAK_REPORT_ANALYSIS_DIAGNOSE_H_
