// What every allocation hook does around the real call. Safe anywhere malloc is; errno survives.

#ifndef TFLEAK_INTERPOSE_RECORDING_BLOCKS_H_
#define TFLEAK_INTERPOSE_RECORDING_BLOCKS_H_

#include <cstddef>
#include <cstdint>

#include "capture/hot_path.h"
#include "capture/records.h"
#include "interpose/probes/tensorflow/pools.h"
#include "interpose/recording/sample_table.h"
#include "interpose/recording/sampler.h"
#include "interpose/system/raw_memory.h"

namespace tfleak {

// NOLINTNEXTLINE(bugprone-dynamic-static-initializers): it is zero-filled.
extern SampleTable live_samples __attribute__((visibility("hidden")));

// A pool's first block has the address of the pool's own region, so pool blocks get odd keys.
inline uintptr_t PoolKey(const void* block) { return AddressOf(block) | 1; }

// After an allocation for which PassesUnsampled said no. Returns `block`, which may be null.
void* Track(void* block, size_t size, Domain domain = Domain::kHeap);
void* TrackDrawn(void* block, size_t size, Weight weight, Domain domain);
void TrackPoolBlock(const Pool* pool, const void* block, size_t size);

// Before the real free, since another thread may get the address straight after it. Gives the
// sample, or one with no context.
Sample UntrackSlowly(uintptr_t key);
inline Sample Untrack(uintptr_t key) {
  return TFLEAK_RARELY(live_samples.MayHoldAtAGlance(key)) ? UntrackSlowly(key) : Sample{};
}

// Takes Untrack back, after a realloc that failed.
void Retrack(uintptr_t key, const Sample& sample);

// A whole hook each. The slow halves are separate so that the fast ones end in a jump.
template <typename Function, typename... Arguments>
__attribute__((noinline)) void* AllocateSlowly(size_t size, Function allocate,
                                               Arguments... arguments) {
  return Track(allocate(arguments...), size);
}

template <typename Function, typename... Arguments>
inline void* Allocate(size_t size, const Function& allocate, Arguments... arguments) {
  return PassesUnsampled(size) ? allocate(arguments...)
                               : AllocateSlowly(size, allocate, arguments...);
}

template <typename Function, typename... Arguments>
__attribute__((noinline)) void FreeSlowly(void* block, Function free, Arguments... arguments) {
  UntrackSlowly(AddressOf(block));
  free(arguments...);
}

template <typename Function, typename... Arguments>
inline void Free(void* block, const Function& free, Arguments... arguments) {
  if (TFLEAK_RARELY(live_samples.MayHoldAtAGlance(AddressOf(block)))) {
    return FreeSlowly(block, free, arguments...);
  }
  return free(arguments...);
}

// A resized block counts as a death and a birth.
template <typename Resize>
inline void* Reallocate(void* block, size_t size, Domain domain, Resize resize) {
  const Sample old = Untrack(AddressOf(block));
  void* resized = resize();
  if (resized == nullptr && size != 0 && old.context != 0) Retrack(AddressOf(block), old);
  return PassesUnsampled(size) ? resized : Track(resized, size, domain);
}

}  // namespace tfleak

#endif  // TFLEAK_INTERPOSE_RECORDING_BLOCKS_H_
