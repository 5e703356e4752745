// The job's loops in the text report.

#ifndef TFLEAK_REPORT_RENDER_TEXT_LOOPS_H_
#define TFLEAK_REPORT_RENDER_TEXT_LOOPS_H_

#include <string>

#include "report/model.h"

namespace tfleak {

// A row for each loop, with its verdict and rate. Empty if there is only one.
std::string LoopTable(const ProcessReport& process);

// The rule and the evidence behind the verdict on each memory in each loop.
std::string Explanation(const ProcessReport& process, bool color);

}  // namespace tfleak

#endif  // TFLEAK_REPORT_RENDER_TEXT_LOOPS_H_
