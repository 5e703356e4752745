#include "report/compare/suppressions.h"

#include <fnmatch.h>

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"

namespace tfleak {
namespace {

constexpr const char* kKeys[] = {"cause", "line",   "file",     "op",    "node",
                                 "stage", "holder", "function", "module"};

bool All(absl::string_view text, bool (*test)(unsigned char)) {
  return !text.empty() && std::all_of(text.begin(), text.end(), test);
}

absl::StatusOr<Suppression> ParseRule(absl::string_view line) {
  const size_t colon = line.find(':');
  const std::string key = absl::AsciiStrToLower(absl::StripAsciiWhitespace(line.substr(0, colon)));
  const absl::string_view pattern = absl::StripAsciiWhitespace(line.substr(colon + 1));
  // In "train.py:20" and "tensorflow::Foo", the colon belongs to the pattern.
  if (colon == absl::string_view::npos || !All(key, absl::ascii_isalpha) ||
      absl::StartsWith(pattern, ":")) {
    return Suppression{"", std::string(line)};
  }
  if (std::find(std::begin(kKeys), std::end(kKeys), key) == std::end(kKeys)) {
    return absl::InvalidArgumentError(
        absl::StrCat("\"", key, "\" is not one of ", absl::StrJoin(kKeys, ", ")));
  }
  if (pattern.empty()) return absl::InvalidArgumentError("nothing follows \"" + key + ":\"");
  return Suppression{key, std::string(pattern)};
}

bool Matches(const Suppression& rule, const char* key, const std::string& name) {
  if (name.empty() || (!rule.key.empty() && rule.key != key)) return false;
  // Names such as "operator[]" must match themselves.
  return rule.pattern == name || fnmatch(rule.pattern.c_str(), name.c_str(), FNM_NOESCAPE) == 0;
}

bool MatchesPath(const Suppression& rule, const char* key, const std::string& path) {
  for (size_t slash = path.find('/'); slash != std::string::npos;
       slash = path.find('/', slash + 1)) {
    if (Matches(rule, key, path.substr(slash + 1))) return true;
  }
  return Matches(rule, key, path);
}

}  // namespace

std::string Describe(const Suppression& rule) {
  return rule.key.empty() ? rule.pattern : absl::StrCat(rule.key, ":", rule.pattern);
}

absl::StatusOr<std::vector<Suppression>> ParseSuppressions(std::string_view text,
                                                           const std::string& file) {
  if (text.size() > kMaxSuppressionsBytes) {
    return absl::InvalidArgumentError(file + " is over 1 MiB, the limit for a suppressions file");
  }
  if (text.find('\0') != std::string_view::npos) {
    return absl::InvalidArgumentError(file + " is not UTF-8 text; save it as UTF-8");
  }
  const std::string clean = absl::StrReplaceAll(
      std::string(text),
      {{"\uFEFF", ""}, {"\u00A0", " "}, {"\t", " "}, {"\r\n", "\n"}, {"\r", "\n"}});
  std::vector<Suppression> rules;
  int number = 0;
  for (absl::string_view line : absl::StrSplit(clean, '\n')) {
    ++number;
    line = absl::StripAsciiWhitespace(line.substr(0, line.find(" #")));
    if (line.empty() || line.front() == '#') continue;
    absl::StatusOr<Suppression> rule = ParseRule(line);
    if (!rule.ok()) {
      return absl::InvalidArgumentError(
          absl::StrCat(file, ":", number, ": ", rule.status().message()));
    }
    rules.push_back(*std::move(rule));
  }
  return rules;
}

bool MatchesKind(const Suppression& rule, const Finding& finding) {
  const Kernel kernel = finding.kernel.value_or(Kernel{});
  const DatasetStage dataset = finding.dataset.value_or(DatasetStage{});
  const auto any_frame = [&](const std::vector<Frame>& stack) {
    return std::any_of(stack.begin(), stack.end(), [&](const Frame& frame) {
      return Matches(rule, "function", frame.function) || MatchesPath(rule, "module", frame.module);
    });
  };
  return Matches(rule, "cause", finding.cause) || Matches(rule, "op", kernel.op) ||
         Matches(rule, "node", kernel.node) || Matches(rule, "stage", dataset.stage) ||
         Matches(rule, "holder", dataset.holder) || any_frame(finding.python_stack) ||
         any_frame(finding.native_stack);
}

bool MatchesLocation(const Suppression& rule, const Location& location) {
  return MatchesPath(rule, "file", location.file) ||
         MatchesPath(rule, "line", absl::StrCat(location.file, ":", location.line));
}

}  // namespace tfleak
