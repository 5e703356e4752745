#include "symbolize/python_scopes.h"

#include <algorithm>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"

namespace tfleak {
namespace {

// Has no name unless the statement is a `def` or a `class`.
PythonScopes::Scope ScopeOpenedBy(absl::string_view statement) {
  absl::ConsumePrefix(&statement, "async ");
  const bool is_class = absl::ConsumePrefix(&statement, "class ");
  if (!is_class && !absl::ConsumePrefix(&statement, "def ")) return {};
  statement = absl::StripLeadingAsciiWhitespace(statement);
  const size_t size =
      std::find_if_not(statement.begin(), statement.end(), IsInName) - statement.begin();
  return {0, statement.substr(0, size), is_class};
}

}  // namespace

int OpenBracketsAfter(absl::string_view text, int open_before) {
  int open = open_before;
  for (const char letter : text) {
    if (absl::StrContains("([{", letter)) ++open;
    if (absl::StrContains(")]}", letter) && open > 0) --open;
  }
  return open;
}

bool IsInName(char letter) {
  return absl::ascii_isalnum(letter) || letter == '_' || !absl::ascii_isascii(letter);
}

PythonScopes FindScopes(absl::string_view code) {
  PythonScopes found{{{}}};
  std::vector<size_t> indents = {0};  // Of each scope's header.
  int brackets = 0;
  bool goes_on = false;
  size_t scope = 0;
  for (absl::string_view text : absl::StrSplit(code, '\n')) {
    text = absl::StripTrailingAsciiWhitespace(text);
    PythonScopes::Line line{text, text.find_first_not_of(" \t\f")};
    if (goes_on) {
      line = found.lines.back();
      line.text = text;
    } else if (!text.empty()) {
      while (scope != 0 && line.indent <= indents[scope]) scope = found.scopes[scope].parent;
      PythonScopes::Scope opened = ScopeOpenedBy(text.substr(line.indent));
      line.is_header = !opened.name.empty();
      if (line.is_header) {
        opened.parent = std::exchange(scope, found.scopes.size());
        found.scopes.push_back(opened);
        indents.push_back(line.indent);
      }
    }
    line.scope = scope;
    line.open_brackets = brackets;
    found.lines.push_back(line);
    brackets = OpenBracketsAfter(text, brackets);
    goes_on = brackets > 0 || absl::EndsWith(text, "\\");
  }
  return found;
}

}  // namespace tfleak
