// Decides when to search for keepers. Does not call malloc. Not thread safe.

#ifndef TFLEAK_INTERPOSE_RECORDING_SEARCH_SCHEDULE_H_
#define TFLEAK_INTERPOSE_RECORDING_SEARCH_SCHEDULE_H_

#include <cstdint>

#include "capture/records.h"
#include "interpose/recording/loop_paths.h"

namespace tfleak {

class SearchSchedule {
 public:
  // Each returns whether a search is due. `live_bytes` is the estimate for the host and the
  // devices.
  bool DueAtPass(const LoopRecord& /*loop*/, LoopTraits /*traits*/, int64_t /*live_bytes*/,
                 uint64_t /*now*/) {
    return false;
  }
  // For a job that makes no call into TensorFlow.
  bool DueAtPoint(int64_t /*live_bytes*/, uint64_t /*now*/) { return false; }
};

}  // namespace tfleak

#endif  // TFLEAK_INTERPOSE_RECORDING_SEARCH_SCHEDULE_H_
