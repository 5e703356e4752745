#include "report/render/folded.h"

#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "report/render/merged_stack.h"
#include "report/render/phrases.h"
#include "report/render/terminal.h"

namespace tfleak {
namespace {

void AppendName(std::string* line, const Frame& frame) {
  std::string name = frame.function;
  if (IsPython(frame)) absl::StrAppend(&name, " (", FileAndLine({frame.file, frame.line}), ")");
  *line += absl::StrReplaceAll(Printable(name), {{";", "\\x3b"}});
}

}  // namespace

std::string RenderFolded(const Report& report) {
  std::string text;
  for (const ProcessReport& process : report.processes) {
    for (const StackRow& row : process.by_stack) {
      if (row.live_bytes <= 0) continue;
      std::vector<Frame> stack = MergedStack(process, row);
      if (report.processes.size() > 1) {
        stack.insert(stack.begin(), {"[process] " + ProcessLabel(process.id, /*with_host=*/true)});
      }
      absl::StrAppend(&text, absl::StrJoin(stack, ";", AppendName), " ", row.live_bytes, "\n");
    }
  }
  return text;
}

}  // namespace tfleak
