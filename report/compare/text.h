// The results of `ab`, `diff` and `check` for a terminal. They are safe to print and fit 80
// columns, except that a line to copy is never broken.

#ifndef TFLEAK_REPORT_COMPARE_TEXT_H_
#define TFLEAK_REPORT_COMPARE_TEXT_H_

#include <string>

#include "report/compare/check.h"
#include "report/compare/diff.h"
#include "report/compare/experiment.h"

namespace tfleak {

std::string ExperimentText(const Experiment& experiment, bool color);
std::string DiffText(const DiffResult& diff, bool color);
std::string CheckText(const CheckResult& check, bool color);

}  // namespace tfleak

#endif  // TFLEAK_REPORT_COMPARE_TEXT_H_
