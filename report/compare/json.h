// The results of `ab`, `diff` and `check` as JSON. docs/commands.md lists the keys.
//
// Each is printable ASCII that ends in a newline. Bytes that are not UTF-8 become U+FFFD.

#ifndef TFLEAK_REPORT_COMPARE_JSON_H_
#define TFLEAK_REPORT_COMPARE_JSON_H_

#include <string>

#include "report/compare/check.h"
#include "report/compare/diff.h"
#include "report/compare/experiment.h"

namespace tfleak {

std::string ExperimentJson(const Experiment& experiment);
std::string DiffJson(const DiffResult& diff);
std::string CheckJson(const CheckResult& check);

}  // namespace tfleak

#endif  // TFLEAK_REPORT_COMPARE_JSON_H_
