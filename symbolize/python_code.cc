#include "symbolize/python_code.h"

#include <algorithm>

namespace tfleak {

std::string WithoutStringsAndComments(std::string_view source) {
  std::string code;
  for (size_t at = 0; at < source.size();) {
    size_t end = at + 1;
    if (source[at] == '#') {
      end = std::min(source.find('\n', at), source.size());
    } else if (source[at] == '"' || source[at] == '\'') {
      const std::string triple(3, source[at]);
      const std::string_view quote = source.substr(at, source.substr(at, 3) == triple ? 3 : 1);
      for (end = at + quote.size();
           end < source.size() && source.substr(end, quote.size()) != quote;)
        end += source[end] == '\\' ? 2 : 1;
      end = std::min(end + quote.size(), source.size());
    } else {
      code += source[at++];
      continue;
    }
    code.append(std::count(source.begin() + at, source.begin() + end, '\n'), '\n');
    at = end;
  }
  return code;
}

}  // namespace tfleak
