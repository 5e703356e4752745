#include "report/units.h"

#include <cmath>

#include "absl/strings/str_format.h"

namespace tfleak {

std::string FormatBytes(double bytes) {
  if (std::abs(bytes) < 999.5) return absl::StrFormat("%d B", std::llround(bytes));
  const char* unit = "";
  for (const char* larger : {"kB", "MB", "GB", "TB", "PB"}) {
    bytes /= 1000;
    unit = larger;
    if (std::abs(bytes) < 999.5) break;
  }
  return absl::StrFormat("%.3g %s", bytes, unit);
}

std::string FormatSeconds(double seconds) {
  struct Unit {
    double below;
    double seconds;
    const char* name;
  };
  constexpr Unit kUnits[] = {{1e-3, 1e-6, "us"},      {1, 1e-3, "ms"},
                             {120, 1, "s"},           {7200, 60, "minutes"},
                             {172800, 3600, "hours"}, {HUGE_VAL, 86400, "days"}};
  for (const Unit& unit : kUnits) {
    if (seconds >= unit.below) continue;
    const double value = seconds / unit.seconds;
    return absl::StrFormat("%.*f %s", value < 9.95 ? 1 : 0, value, unit.name);
  }
  return "forever";
}

std::string FormatCount(int64_t count) {
  std::string digits = std::to_string(count);
  const int first = count < 0 ? 1 : 0;
  for (int at = static_cast<int>(digits.size()) - 3; at > first; at -= 3) digits.insert(at, ",");
  return digits;
}

}  // namespace tfleak
