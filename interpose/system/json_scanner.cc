#include "interpose/system/json_scanner.h"

#include <algorithm>

namespace tfleak {

std::optional<JsonValue> JsonScanner::Next() {
  for (SkipSpace(); !failed_ && !rest_.empty(); SkipSpace()) {
    const char letter = rest_.front();
    if (letter == '{' || letter == '[') {
      failed_ = ++value_.depth > kDeepest;
      objects_ = objects_ << 1 | (letter == '{' ? 1 : 0);
    } else if (letter == '}' || letter == ']') {
      SetKey({});
      failed_ = value_.depth-- == 0 || (objects_ & 1) != (letter == '}' ? 1 : 0);
      objects_ >>= 1;
    } else if (letter != ',') {
      value_.text = TakeScalar();
      SkipSpace();
      if (failed_) break;
      if (rest_.empty() || rest_.front() != ':') return value_;
      failed_ = (objects_ & 1) == 0;
      SetKey(value_.text);
    }
    rest_.remove_prefix(1);
  }
  return std::nullopt;
}

std::string_view JsonScanner::TakeScalar() {
  const size_t quotes = rest_.front() == '"' ? 1 : 0;
  size_t end = quotes;
  if (quotes == 0) end = std::min(rest_.find_first_of(" \t\r\n,:{}[]\""), rest_.size());
  while (quotes != 0 && end < rest_.size() && rest_[end] != '"') end += rest_[end] == '\\' ? 2 : 1;
  failed_ = end == 0 || end + quotes > rest_.size();
  if (failed_) return {};
  const std::string_view text(rest_.data() + quotes, end - quotes);
  rest_.remove_prefix(end + quotes);
  return text;
}

void JsonScanner::SkipSpace() {
  rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
}

void JsonScanner::SetKey(std::string_view key) {
  if (value_.depth >= 1 && value_.depth <= JsonValue::kKeys) value_.keys[value_.depth - 1] = key;
}

}  // namespace tfleak
