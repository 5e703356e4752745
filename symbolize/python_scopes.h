// Which function or class each line of a Python source file lies in, by its indentation.

#ifndef TFLEAK_SYMBOLIZE_PYTHON_SCOPES_H_
#define TFLEAK_SYMBOLIZE_PYTHON_SCOPES_H_

#include <cstddef>
#include <vector>

#include "absl/strings/string_view.h"

namespace tfleak {

struct PythonScopes {
  struct Scope {
    size_t parent = 0;
    absl::string_view name;
    bool is_class = false;
  };
  struct Line {
    absl::string_view text;
    size_t indent;  // Of the statement that it is part of; npos if it is blank.
    size_t scope;
    bool is_header;     // It is part of the `def` or `class` that opens its scope.
    int open_brackets;  // As it begins.
  };
  std::vector<Scope> scopes;  // The first is the module. A parent comes before its children.
  std::vector<Line> lines;
};

// `code` is from WithoutStringsAndComments, and must outlive the result.
PythonScopes FindScopes(absl::string_view code);

bool IsInName(char letter);
int OpenBracketsAfter(absl::string_view text, int open_before);

}  // namespace tfleak

#endif  // TFLEAK_SYMBOLIZE_PYTHON_SCOPES_H_
