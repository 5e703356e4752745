// What C++17's string_view lacks, for code that runs in the job and so cannot link abseil.

#ifndef TFLEAK_CAPTURE_STRINGS_H_
#define TFLEAK_CAPTURE_STRINGS_H_

#include <string_view>

namespace tfleak {

inline bool StartsWith(std::string_view text, std::string_view prefix) {
  return text.rfind(prefix, 0) == 0;
}

inline bool Contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

}  // namespace tfleak

#endif  // TFLEAK_CAPTURE_STRINGS_H_
