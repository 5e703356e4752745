// Numbers as people read them.

#ifndef TFLEAK_REPORT_UNITS_H_
#define TFLEAK_REPORT_UNITS_H_

#include <cstdint>
#include <string>

namespace tfleak {

// Three significant digits in decimal units: "580 B", "131 kB", "-1.95 MB".
std::string FormatBytes(double bytes);
inline std::string FormatSize(int64_t bytes) { return FormatBytes(static_cast<double>(bytes)); }

// "12 ms", "3.4 s", "25 minutes", "7.5 hours", "12 days".
std::string FormatSeconds(double seconds);

// "100,000".
std::string FormatCount(int64_t count);

}  // namespace tfleak

#endif  // TFLEAK_REPORT_UNITS_H_
