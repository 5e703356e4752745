// Decides at which passes of a loop memory is measured, and which passes are iterations.
// Does not call malloc. Not thread safe.

#ifndef TFLEAK_INTERPOSE_RECORDING_MARK_SCHEDULE_H_
#define TFLEAK_INTERPOSE_RECORDING_MARK_SCHEDULE_H_

#include <cstdint>

#include "capture/mapped.h"
#include "capture/records.h"
#include "interpose/recording/loop_paths.h"
#include "interpose/system/system.h"

namespace tfleak {

// At most this much work is not on disk, besides the iteration in progress.
inline constexpr uint64_t kSyncInterval = 8 * kMillisecond;

class MarkSchedule {
 public:
  struct Decision {
    bool mark;     // Measure now, and mark the point with this pass.
    bool between;  // One iteration has ended and the next begins.
  };

  // Call as each pass begins.
  Decision PassBegan(const LoopRecord& loop, LoopTraits traits, uint64_t now);

 private:
  struct LastMark {
    uint64_t pass;
    uint64_t nanos;
  };

  MappedVector<LastMark> last_marks_;  // By loop.
  bool has_explicit_marks_ = false;
};

}  // namespace tfleak

#endif  // TFLEAK_INTERPOSE_RECORDING_MARK_SCHEDULE_H_
