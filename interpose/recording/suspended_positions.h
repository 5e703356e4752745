// Where each coroutine and greenlet made its last call, while another has its thread.
// Does not call malloc. Not thread safe.

#ifndef TFLEAK_INTERPOSE_RECORDING_SUSPENDED_POSITIONS_H_
#define TFLEAK_INTERPOSE_RECORDING_SUSPENDED_POSITIONS_H_

#include <cstddef>
#include <cstdint>

#include "capture/mapped.h"
#include "interpose/system/loop_position.h"

namespace tfleak {

class SuspendedPositions {
 public:
  // `frame` is not 0. Nothing tells when one has ended, so all are forgotten when there are many.
  void Save(uintptr_t frame, const LoopPosition& position) {
    if (const uint32_t at = places_.Find(frame)) {
      positions_[at - 1] = position;
      return;
    }
    if (positions_.size() == kMost && positions_.Resize(0)) places_.Clear();
    if (positions_.Push(position)) places_.Set(frame, positions_.size());
  }

  // Null if there is none. Valid until the next Save.
  const LoopPosition* Find(uintptr_t frame) const {
    const uint32_t at = places_.Find(frame);
    return at == 0 ? nullptr : &positions_[at - 1];
  }

 private:
  static constexpr size_t kMost = 1024;

  MappedVector<LoopPosition> positions_;
  MappedIndex places_;  // From 1.
};

}  // namespace tfleak

#endif  // TFLEAK_INTERPOSE_RECORDING_SUSPENDED_POSITIONS_H_
