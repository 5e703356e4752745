// Adds up the births since the last point, less the deaths among them, before the history sees
// them. Most blocks die young, and so never reach it. Does not call malloc. Not thread safe.

#ifndef TFLEAK_INTERPOSE_RECORDING_YOUNG_BLOCKS_H_
#define TFLEAK_INTERPOSE_RECORDING_YOUNG_BLOCKS_H_

#include <cstdint>

#include "capture/history.h"

namespace tfleak {

class YoungBlocks {
 public:
  explicit YoungBlocks(History& history) : history_(history) {}

  // `sign` is 1 for a birth, and -1 for the death of a block born since the last point.
  void Add(uint32_t context, Weight weight, int sign) {
    Total& total = totals_[context % kTotals];
    if (total.context != context) HandOver(total);
    total.context = context;
    total.bytes += sign * static_cast<int64_t>(weight.bytes);
    total.variance += sign * static_cast<double>(weight.variance);
  }

  // Call before each point.
  void Flush() {
    for (Total& total : totals_) HandOver(total);
  }

 private:
  static constexpr uint32_t kTotals = 256;

  struct Total {
    uint32_t context;
    int64_t bytes;
    double variance;
  };

  void HandOver(Total& total) {
    if (total.bytes > 0) {
      history_.Born(total.context,
                    {static_cast<uint64_t>(total.bytes), static_cast<float>(total.variance)});
    } else if (total.bytes < 0) {
      history_.Died(total.context, history_.clock(),
                    {static_cast<uint64_t>(-total.bytes), static_cast<float>(-total.variance)},
                    false);
    }
    total = {};
  }

  History& history_;
  Total totals_[kTotals] = {};
};

}  // namespace tfleak

#endif  // TFLEAK_INTERPOSE_RECORDING_YOUNG_BLOCKS_H_
