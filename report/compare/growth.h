// Measures one run over a range of its iterations, so that runs of unequal length compare.

#ifndef TFLEAK_REPORT_COMPARE_GROWTH_H_
#define TFLEAK_REPORT_COMPARE_GROWTH_H_

#include <cstdint>
#include <vector>

#include "report/model.h"

namespace tfleak {

enum class Gauge {
  kRss,
  kLive,
  kReachable,           // Live, less garbage.
  kReachableAndMapped,  // That, and resident mappings.
  kDevices,             // Live, on all devices.
};

// Each of these needs a timeline that is not empty. Between its points they interpolate, and beyond
// its end they take the last one.

// The change from iteration `first` to iteration `last`.
double Gain(const std::vector<TimelinePoint>& timeline, Gauge gauge, int64_t first, int64_t last);

// The greatest climb within that range: for a saw-tooth, the height of a tooth.
double Rise(const std::vector<TimelinePoint>& timeline, Gauge gauge, int64_t first, int64_t last);

// The most RSS as an iteration began, up to `last`.
double PeakRss(const std::vector<TimelinePoint>& timeline, int64_t last);

// The mean time of those iterations; 0 if there are none.
double SecondsEach(const std::vector<TimelinePoint>& timeline, int64_t first, int64_t last);

}  // namespace tfleak

#endif  // TFLEAK_REPORT_COMPARE_GROWTH_H_
