#include "interpose/recording/blocks.h"

#include "capture/hot_path.h"
#include "interpose/recording/failures.h"
#include "interpose/recording/recorder.h"

namespace tfleak {

SampleTable live_samples;

TFLEAK_HOT void* Track(void* block, size_t size, Domain domain) {
  return TrackDrawn(block, size, DrawSample(size), domain);
}

TFLEAK_HOT void* TrackDrawn(void* block, size_t size, Weight weight, Domain domain) {
  constexpr size_t kLeastRegion = 256 << 10;
  constexpr size_t kLeastNotableFailure = 1 << 20;
  if (block == nullptr && size >= kLeastNotableFailure) NoteFailedRequest(size);
  const bool region = this_thread.in_pool && size >= kLeastRegion;
  if (block == nullptr || (weight.bytes == 0 && !region)) return block;
  if (const RecorderLock recorder; recorder) {
    if (region) {
      recorder->RegionBorn(AddressOf(block), size);
    } else {
      recorder->Born(AddressOf(block), size, weight,
                     this_thread.in_pool ? Domain::kPoolReserve : domain, nullptr);
    }
  }
  return block;
}

void TrackPoolBlock(const Pool* pool, const void* block, size_t size) {
  const Weight weight = DrawSample(size);
  if (block == nullptr || weight.bytes == 0) return;
  if (const RecorderLock recorder; recorder) {
    recorder->Born(PoolKey(block), size, weight, Domain::kPool, pool);
  }
}

TFLEAK_HOT Sample UntrackSlowly(uintptr_t key) {
  if (key == 0 || !live_samples.MayHold(key)) return {};
  const RecorderLock recorder;
  return recorder ? recorder->Died(key) : Sample{};
}

void Retrack(uintptr_t key, const Sample& sample) {
  if (const RecorderLock recorder; recorder) recorder->Revive(key, sample);
}

}  // namespace tfleak
