// The sampled blocks that are alive, by address.
//
// One thread at a time may change the table. Any thread may ask MayHold, which takes no lock and
// writes nothing, and never misses a block whose insertion happened before the call.
//
// Most blocks die young, and the allocator soon hands their addresses out again. So a sample starts
// in a small nursery, and moves to the large table only when another needs its place.

#ifndef TFLEAK_INTERPOSE_RECORDING_SAMPLE_TABLE_H_
#define TFLEAK_INTERPOSE_RECORDING_SAMPLE_TABLE_H_

#include <atomic>
#include <cstddef>
#include <cstdint>

#include "capture/history.h"
#include "capture/hot_path.h"

namespace tfleak {

struct Sample {
  uint64_t bytes;  // Its weight.
  int size_class;
  float variance;
  uint32_t context;
  uint32_t birth;

  Weight weight() const { return {bytes, variance}; }
};

// All zeros is an empty table, so a global one works before any constructor has run.
class SampleTable {
 public:
  // The first test, for `free`: one load, wrong for a few in a hundred.
  bool MayHoldAtAGlance(uintptr_t key) const {
    return (in_use_[CounterOf(key) / 64].load(std::memory_order_relaxed) >> (key >> 4) % 64 & 1) !=
           0;
  }
  // Wrong only while the table is being changed.
  bool MayHold(uintptr_t key) const;

  // Fetches what Insert will need, while the caller reads its stacks.
  void Prefetch(uintptr_t key) const {
    __builtin_prefetch(&in_use_[CounterOf(key) / 64], 1);
    __builtin_prefetch(&nursery_[CradleOf(key)], 1);
  }

  // `key` is not 0 and not in the table. Returns false if there is no memory.
  bool Insert(uintptr_t key, const Sample& sample);
  bool Remove(uintptr_t key, Sample& sample);
  // Null if it is not there. Valid until the table changes.
  Sample* Find(uintptr_t key);
  size_t size() const { return size_; }
  // Calls `visit(context, key, sample)` for each sample. Nothing may change the table meanwhile.
  void ForEach(void (*visit)(void* context, uintptr_t key, const Sample& sample),
               void* context) const;

  // Empties the table in a forked child, whatever state another thread left it in.
  void Reset();

 private:
  static constexpr size_t kCounters = 1 << 20;
  static constexpr size_t kWords = kCounters / 64;
  static constexpr int kNurseryBits = 11;

  struct Slot {
    std::atomic<uintptr_t> key;
    Sample sample;
  };

  struct Cradle {
    std::atomic<uintptr_t> key;
    union {
      Sample sample;
      uintptr_t last_key;  // While `key` is 0. The large table is sure not to hold that one.
    };
  };

  // Neighbours in the heap share a cache line here too.
  static size_t CounterOf(uintptr_t key) { return (key >> 4) % kCounters; }
  static size_t CradleOf(uintptr_t key) { return key * 0x9e3779b97f4a7c15 >> (64 - kNurseryBits); }

  bool InsertOld(uintptr_t key, const Sample& sample);
  bool RemoveOld(uintptr_t key, Sample& sample);
  void Mark(uintptr_t key);
  void Unmark(uintptr_t key);
  TFLEAK_RARE bool Grow();

  // Which places hold a key. `free` reads only this, which stays in the processor's cache.
  alignas(4096) std::atomic<uint64_t> in_use_[kWords];
  // How many more than one a place holds. Few do, and `is_shared_` saves looking for the rest.
  alignas(4096) uint8_t counters_[kCounters];
  alignas(4096) Cradle nursery_[1 << kNurseryBits];
  // The address of the slots, with the logarithm of their number in its low bits.
  std::atomic<uintptr_t> slots_;
  std::atomic<uint64_t> version_;  // Odd while keys move.
  size_t size_;
  size_t old_size_;                  // Outside the nursery.
  uint64_t is_shared_[kWords / 64];  // A bit for each word of `in_use_`, set for good.
  uint64_t touched_counter_pages_[kCounters / 4096 / 64];
};

}  // namespace tfleak

#endif  // TFLEAK_INTERPOSE_RECORDING_SAMPLE_TABLE_H_
