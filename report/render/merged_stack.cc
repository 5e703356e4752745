#include "report/render/merged_stack.h"

#include <utility>

#include "report/render/phrases.h"

namespace tfleak {

std::vector<Frame> MergedStack(const ProcessReport& process, const StackRow& row) {
  std::vector<Frame> stack;
  const auto append = [&](const std::vector<uint32_t>& indexes) {
    for (auto index = indexes.rbegin(); index != indexes.rend(); ++index) {
      Frame frame = process.frames[*index];
      if (frame.function.empty()) {
        frame.function = "[" + (frame.module.empty() ? "unknown" : frame.module) + "]";
      }
      stack.push_back(std::move(frame));
    }
  };
  if (!row.device.empty()) stack.push_back({"[device] " + row.device});
  append(row.python_frames);
  if (row.dataset && !row.dataset->stage.empty())
    stack.push_back({"[stage] " + row.dataset->stage});
  if (row.kernel) stack.push_back({"[kernel] " + KernelPhrase(*row.kernel)});
  append(row.native_frames);
  if (stack.empty()) stack.push_back({"[unknown]"});
  return stack;
}

}  // namespace tfleak
