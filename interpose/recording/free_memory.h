// Follows what the allocator holds free, and tells when asking it would stall the job.
//
// glibc answers by walking every free chunk with its locks held. The sampled blocks show when there
// may be many: each that dies can leave a chunk, and each that is born can take one. Until there
// are few again, the figure follows the part of RSS that nothing else explains. Does not call
// malloc. Not thread safe.

#ifndef TFLEAK_INTERPOSE_RECORDING_FREE_MEMORY_H_
#define TFLEAK_INTERPOSE_RECORDING_FREE_MEMORY_H_

#include <algorithm>
#include <cstdint>
#include <cstdlib>

#include "capture/history.h"
#include "interpose/probes/allocator.h"

namespace tfleak {

class FreeMemoryGauge {
 public:
  // A sample of malloc's heap was born (`sign` 1) or has died (-1).
  void Count(Weight weight, int sign);
  int64_t live_bytes() const { return live_bytes_; }

  bool IsQuickToAsk() const { return chunks_ <= most_chunks_; }

  // In these, `unexplained` is the anonymous RSS less all that is known to be in use. Memory that
  // the allocator holds free is part of it, so an answer stands until that has moved.
  bool MayHaveMoved(int64_t unexplained) const {
    return free_bytes_ != answer_ || std::abs(unexplained - unexplained_at_answer_) >= kLeastMove;
  }
  void Answered(FreeMemory answer, uint64_t nanos_taken, int64_t unexplained);
  void Extrapolate(int64_t unexplained);

  uint64_t free_bytes() const { return free_bytes_; }
  // How much of that the allocator has not confirmed.
  uint64_t extrapolated_bytes() const { return free_bytes_ - std::min(free_bytes_, answer_); }

 private:
  // The estimate of the chunks is far too high after a wholesale free, whose chunks merge, so the
  // limit is generous until an answer has been slow.
  static constexpr double kMostChunks = 250000;
  static constexpr int64_t kLeastMove = 2 << 20;

  int64_t Expected(int64_t unexplained) const;

  int64_t live_bytes_ = 0;
  double chunks_ = 0;
  double most_chunks_ = kMostChunks;
  uint64_t answer_ = 0;
  int64_t unexplained_at_answer_ = 0;
  uint64_t free_bytes_ = 0;
};

}  // namespace tfleak

#endif  // TFLEAK_INTERPOSE_RECORDING_FREE_MEMORY_H_
