// Time that is earned as the job runs, and spent on measuring. Not thread safe.

#ifndef TFLEAK_INTERPOSE_RECORDING_ALLOWANCE_H_
#define TFLEAK_INTERPOSE_RECORDING_ALLOWANCE_H_

#include <algorithm>
#include <cstdint>

#include "interpose/system/system.h"

namespace tfleak {

struct Allowance {
  static constexpr int64_t kMostSaved = 20 * kMillisecond;
  // No kind of measurement keeps the job waiting for much longer than this at one point.
  static constexpr int64_t kLongestTurn = 2 * kMillisecond;

  void Earn(uint64_t now) {
    const uint64_t earned = (now - earned_until) / run_time_per_unit;
    nanos = std::min(nanos + static_cast<int64_t>(earned), kMostSaved);
    earned_until = now;
  }

  // The cap is for a thread that was preempted, which would owe many times its wait.
  void Spend(uint64_t wall_nanos) {
    nanos -= std::min(static_cast<int64_t>(wall_nanos), 2 * kLongestTurn);
  }

  uint64_t run_time_per_unit;
  int64_t nanos;
  uint64_t earned_until = 0;
};

}  // namespace tfleak

#endif  // TFLEAK_INTERPOSE_RECORDING_ALLOWANCE_H_
