// Tells whether the job's memory keeps reaching new heights from pass to pass. It only decides how
// finely to sample, so a wrong answer costs time or precision, and never biases an estimate.

#ifndef TFLEAK_INTERPOSE_RECORDING_GROWTH_WATCH_H_
#define TFLEAK_INTERPOSE_RECORDING_GROWTH_WATCH_H_

#include <algorithm>
#include <cstdint>

#include "interpose/system/system.h"

namespace tfleak {

class GrowthWatch {
 public:
  // Call at the start of passes. Live bytes show a leak that fills free memory, and RSS shows one
  // that the sampling is too coarse for.
  void Observe(uint64_t now, int64_t live_bytes, int64_t rss) {
    if (start_ == 0) *this = GrowthWatch(now, live_bytes, rss);
    if (now - period_start_ < std::max(kShortestPeriod, (now - start_) / kPeriodsPerRun)) return;
    const bool rose = live_bytes > most_live_ + kLeastRise || rss > most_rss_ + kLeastRise;
    rises_ = static_cast<uint8_t>(rises_ << 1 | (rose ? 1 : 0));
    most_live_ = std::max(most_live_, live_bytes);
    most_rss_ = std::max(most_rss_, rss);
    period_start_ = now;
  }

  // By how much it has grown, if it is still growing; else 0.
  int64_t Growth() const {
    return __builtin_popcount(rises_) >= kLeastRises
               ? std::max(most_live_ - first_live_, kLeastRise)
               : 0;
  }

  GrowthWatch() = default;

 private:
  static constexpr uint64_t kShortestPeriod = 25 * kMillisecond;
  static constexpr uint64_t kPeriodsPerRun = 64;
  static constexpr int64_t kLeastRise = 16 << 10;
  static constexpr int kLeastRises = 3;  // In the last eight periods.

  GrowthWatch(uint64_t now, int64_t live_bytes, int64_t rss)
      : start_(now),
        period_start_(now),
        first_live_(live_bytes),
        most_live_(live_bytes),
        most_rss_(rss) {}

  uint64_t start_ = 0;
  uint64_t period_start_ = 0;
  int64_t first_live_ = 0;
  int64_t most_live_ = 0;
  int64_t most_rss_ = 0;
  uint8_t rises_ = 0;  // A bit for each period, the latest lowest.
};

}  // namespace tfleak

#endif  // TFLEAK_INTERPOSE_RECORDING_GROWTH_WATCH_H_
