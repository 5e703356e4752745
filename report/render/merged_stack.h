// The single stack that profile formats want, made from a row's Python and native stacks.

#ifndef TFLEAK_REPORT_RENDER_MERGED_STACK_H_
#define TFLEAK_REPORT_RENDER_MERGED_STACK_H_

#include <vector>

#include "report/model.h"

namespace tfleak {

// Outermost first: the Python frames, "[stage] Map", "[kernel] MatMul (node dense/MatMul)", the
// native frames. Never empty, and every frame has a function.
std::vector<Frame> MergedStack(const ProcessReport& process, const StackRow& row);

// Whether a frame of MergedStack is Python's.
inline bool IsPython(const Frame& frame) { return frame.module.empty() && !frame.file.empty(); }

}  // namespace tfleak

#endif  // TFLEAK_REPORT_RENDER_MERGED_STACK_H_
