// Reports made by hand, for the tests of renderers.

#ifndef TFLEAK_REPORT_RENDER_EXAMPLE_REPORT_H_
#define TFLEAK_REPORT_RENDER_EXAMPLE_REPORT_H_

#include <string>

#include "report/model.h"

namespace tfleak {

// Markup, quotes, an escape code, a newline, an accent and a byte that is not UTF-8.
inline constexpr char kHostileName[] = "</script><b>\"it's\";\x1b[31m\n\xc3\xa9\xff";

// One process whose tf.data cache grows by 197 kB per iteration, with every member filled in.
// `suffix` ends each name that comes from the recorded program.
Report LeakingReport(const std::string& suffix = "");

// A process of which nothing is known but its pid and verdict.
ProcessReport BareProcess(int64_t pid, Verdict verdict);

}  // namespace tfleak

#endif  // TFLEAK_REPORT_RENDER_EXAMPLE_REPORT_H_
