// Folded stacks, as flamegraph.pl, inferno and speedscope read them.

#ifndef TFLEAK_REPORT_RENDER_FOLDED_H_
#define TFLEAK_REPORT_RENDER_FOLDED_H_

#include <string>

#include "report/model.h"

namespace tfleak {

// A line "outer;...;inner BYTES" for each stack that gained bytes during the loop. With several
// processes, the outermost frame names the process.
std::string RenderFolded(const Report& report);

}  // namespace tfleak

#endif  // TFLEAK_REPORT_RENDER_FOLDED_H_
