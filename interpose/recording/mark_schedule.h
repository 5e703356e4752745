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

// The capture is brought up to date no more often than the first of these, and at the first
// occasion after the second. In between it is when a loop has gone a sixteenth further.
inline constexpr uint64_t kShortestSyncInterval = 8 * kMillisecond;
inline constexpr uint64_t kLongestSyncInterval = 100 * kMillisecond;

class MarkSchedule {
 public:
  struct Decision {
    bool mark;     // Measure now, and mark the point with this pass.
    bool sync;     // And write the capture.
    bool routine;  // The mark is one of very many, so level gauges need not be read for it.
    bool between;  // One iteration has ended and the next begins.
  };

  // Call as each pass begins.
  Decision PassBegan(const LoopRecord& loop, LoopTraits traits, uint64_t now, uint64_t last_sync);

 private:
  struct LastMark {
    uint64_t pass;
    uint64_t nanos;
    uint64_t synced_pass;
    uint64_t entries;
    uint64_t first_of_phase;
  };

  MappedVector<LastMark> last_marks_;  // By loop.
  bool has_explicit_marks_ = false;
};

}  // namespace tfleak

#endif  // TFLEAK_INTERPOSE_RECORDING_MARK_SCHEDULE_H_
