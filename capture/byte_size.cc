#include "capture/byte_size.h"

namespace tfleak {
namespace {

void SkipSpaces(std::string_view& text) {
  while (!text.empty() && (text[0] == ' ' || (text[0] >= '\t' && text[0] <= '\r'))) {
    text.remove_prefix(1);
  }
}

bool Take(std::string_view& text, char lower) {
  if (text.empty() || (text[0] != lower && text[0] != lower - 'a' + 'A')) return false;
  text.remove_prefix(1);
  return true;
}

}  // namespace

std::optional<uint64_t> ParseByteSize(std::string_view text) {
  SkipSpaces(text);
  double digits = 0;
  double divisor = 1;
  bool any_digit = false;
  for (bool fraction = false; !text.empty(); text.remove_prefix(1)) {
    if (text[0] == '.' && !fraction) {
      fraction = true;
    } else if (text[0] >= '0' && text[0] <= '9') {
      digits = digits * 10 + (text[0] - '0');
      if (fraction) divisor *= 10;
      any_digit = true;
    } else {
      break;
    }
  }
  SkipSpaces(text);
  constexpr std::string_view kPrefixes = "kmgt";
  for (size_t power = 0; power < kPrefixes.size(); ++power) {
    if (!Take(text, kPrefixes[power])) continue;
    const double base = Take(text, 'i') ? 1024 : 1000;
    for (size_t i = 0; i <= power; ++i) digits *= base;
    break;
  }
  Take(text, 'b');
  SkipSpaces(text);
  const double bytes = digits / divisor;
  if (!any_digit || !text.empty() || !(bytes < 0x1p62)) return std::nullopt;
  return static_cast<uint64_t>(bytes);
}

}  // namespace tfleak
