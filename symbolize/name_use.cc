#include "symbolize/name_use.h"

#include <algorithm>
#include <iterator>
#include <string>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "symbolize/python_code.h"

namespace tfleak {
namespace {

constexpr const char* kBeforeNoUse[] = {"len(", "global", "nonlocal", "del"};
constexpr const char* kAfterNoUse[] = {".append(", ".appendleft(", ".extend(",
                                       ".add(",    ".clear(",      ".setdefault(",
                                       "+=",       "[0]",          "[-1]"};
constexpr const char* kBeforeJoin[] = {"concat(", "concatenate(", "stack(", "from_tensor_slices("};

bool IsInName(char letter) { return absl::ascii_isalnum(letter) || letter == '_'; }

bool IsAssignedTo(absl::string_view after) {
  if (absl::StartsWith(after, "["))
    after = absl::StripLeadingAsciiWhitespace(
        after.substr(std::min(after.find(']'), after.size() - 1) + 1));
  return absl::StartsWith(after, "=") && !absl::StartsWith(after, "==");
}

// "preds, labels = [], []" and "preds: list = []".
bool IsAmongTargets(absl::string_view line, size_t at) {
  const size_t equals = line.find(" = ");
  return equals != absl::string_view::npos && at < equals && line.find('(') > at;
}

template <size_t kCount>
bool EndsWithAny(absl::string_view text, const char* const (&endings)[kCount]) {
  return std::any_of(endings, endings + kCount,
                     [&](const char* ending) { return absl::EndsWith(text, ending); });
}

NameUse UseIn(absl::string_view line, int number, absl::string_view name) {
  NameUse use;
  for (size_t at = 0; (at = line.find(name, at)) != absl::string_view::npos; at += name.size()) {
    const size_t end = at + name.size();
    if ((at > 0 && IsInName(line[at - 1])) || (end < line.size() && IsInName(line[end]))) continue;
    size_t begin = at;  // Of "self.name".
    while (begin > 0 && (IsInName(line[begin - 1]) || line[begin - 1] == '.')) --begin;
    const absl::string_view before = absl::StripTrailingAsciiWhitespace(line.substr(0, begin));
    const absl::string_view after = absl::StripLeadingAsciiWhitespace(line.substr(end));
    const bool fills =
        std::any_of(std::begin(kAfterNoUse), std::end(kAfterNoUse),
                    [&](const char* start) { return absl::StartsWith(after, start); });
    const bool assigned = IsAssignedTo(after) || IsAmongTargets(line, at);
    if ((assigned && !absl::StartsWith(after, "[")) || absl::EndsWith(before, "def"))
      use.definition = number;
    if (fills || assigned || EndsWithAny(before, kBeforeNoUse)) continue;
    use.line = number;
    use.joins |= EndsWithAny(before, kBeforeJoin);
  }
  return use;
}

}  // namespace

NameUse FindNameUse(std::string_view source, std::string_view name, int loop_line) {
  if (name.empty()) return {};
  const std::string code = WithoutStringsAndComments(source);
  NameUse first;
  int number = 0;
  size_t loop_indent = std::string::npos;  // While inside the loop.
  for (const absl::string_view line : absl::StrSplit(code, '\n')) {
    const size_t indent = line.find_first_not_of(" \t\r");
    if (++number == loop_line) loop_indent = indent;
    if (number == loop_line || indent == absl::string_view::npos || indent > loop_indent) continue;
    loop_indent = std::string::npos;
    const NameUse use = UseIn(line, number, {name.data(), name.size()});
    if (first.definition == 0) first.definition = use.definition;
    if (use.line == 0 || first.joins || (first.line > loop_line && !use.joins)) continue;
    first.line = use.line;
    first.joins = use.joins;
  }
  return first;
}

}  // namespace tfleak
