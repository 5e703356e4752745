// Stacks as text, innermost first, with the frames that say little folded away.

#ifndef TFLEAK_REPORT_RENDER_TEXT_STACK_H_
#define TFLEAK_REPORT_RENDER_TEXT_STACK_H_

#include <string>
#include <vector>

#include "report/model.h"

namespace tfleak {

// Shows the innermost native frames, the user's Python frames and, of each run of framework
// frames, the one that allocated and the one that the user called.
std::string FoldedStacks(const std::vector<Frame>& python, const std::vector<Frame>& native,
                         bool color);

}  // namespace tfleak

#endif  // TFLEAK_REPORT_RENDER_TEXT_STACK_H_
