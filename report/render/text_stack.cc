#include "report/render/text_stack.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "report/render/phrases.h"
#include "report/render/terminal.h"

namespace tfleak {
namespace {

constexpr int kWidth = kColumns - 11;
constexpr size_t kNativeShown = 6;
constexpr size_t kUserShown = 12;  // Deep recursion is folded too.

std::string Folded(size_t count, const char* what, bool color) {
  return Paint(absl::StrCat("... ", count, " ", what, count == 1 ? " frame" : " frames"),
               Style::kDim, color);
}

std::string PythonLine(const Frame& frame, bool color) {
  const std::string function = " in " + KeepStart(frame.function, kWidth / 2 - 4);
  std::string path = FileAndLine({frame.file, frame.line});
  constexpr std::string_view kPackages = "-packages/";
  if (const size_t at = path.rfind(kPackages); at != std::string::npos) {
    path.erase(0, at + kPackages.size());
  }
  const std::string line = ShortenPath(path, kWidth - DisplayWidth(function)) + function;
  return frame.user ? Paint(line, Style::kBold, color) : line;
}

std::string NativeLine(const Frame& frame) {
  const std::string place = BaseNameAndLine(frame.file.empty() ? Location{frame.module}
                                                               : Location{frame.file, frame.line});
  const std::string suffix = place.empty() ? "" : " (" + KeepEnd(place, kWidth / 2) + ")";
  const std::string function = frame.function.empty() ? "?" : frame.function;
  // The function says more than its library does.
  if (frame.file.empty() && DisplayWidth(function + suffix) > kWidth) {
    return KeepEnd(function, kWidth);
  }
  return KeepEnd(function, kWidth - DisplayWidth(suffix)) + suffix;
}

std::vector<std::string> PythonLines(const std::vector<Frame>& stack, bool color) {
  std::vector<std::string> lines;
  size_t users = 0;
  size_t next = 0;  // The first frame that is neither shown nor counted.
  for (size_t i = 0; i < stack.size() && users < kUserShown; ++i) {
    const bool called_by_user = i + 1 < stack.size() && stack[i + 1].user;
    if (i > 0 && !stack[i].user && !called_by_user) continue;
    if (i > next) lines.push_back(Folded(i - next, "framework", color));
    lines.push_back(PythonLine(stack[i], color));
    users += stack[i].user ? 1 : 0;
    next = i + 1;
  }
  if (next < stack.size()) {
    lines.push_back(Folded(stack.size() - next, users < kUserShown ? "framework" : "more", color));
  }
  return lines;
}

std::vector<std::string> NativeLines(const std::vector<Frame>& stack, bool color) {
  std::vector<std::string> lines;
  for (size_t i = 0; i < std::min(kNativeShown, stack.size()); ++i) {
    lines.push_back(NativeLine(stack[i]));
  }
  if (stack.size() > kNativeShown) {
    lines.push_back(Folded(stack.size() - kNativeShown, "more", color));
  }
  return lines;
}

std::string Labelled(const char* label, const std::vector<std::string>& lines, bool color) {
  std::string text;
  for (const std::string& line : lines) {
    const std::string margin = absl::StrFormat("  %-9s", text.empty() ? label : "");
    absl::StrAppend(&text, Paint(margin, Style::kDim, color), line, "\n");
  }
  return text;
}

}  // namespace

std::string FoldedStacks(const std::vector<Frame>& python, const std::vector<Frame>& native,
                         bool color) {
  return Labelled("Native", NativeLines(native, color), color) +
         Labelled("Python", PythonLines(python, color), color);
}

}  // namespace tfleak
