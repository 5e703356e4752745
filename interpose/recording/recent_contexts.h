// Remembers the ids of recent contexts by a hash of all that makes them, which saves looking up the
// native stack and then the context. Does not call malloc. Not thread safe.

#ifndef TFLEAK_INTERPOSE_RECORDING_RECENT_CONTEXTS_H_
#define TFLEAK_INTERPOSE_RECORDING_RECENT_CONTEXTS_H_

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "capture/mapped.h"

namespace tfleak {

class RecentContexts {
 public:
  // Has room for four times 2 to the power of `bits`.
  explicit RecentContexts(int bits) : shift_(64 - bits) { sets_.Resize(size_t{1} << bits); }

  // `key` is a hash other than 0. `find` gives its id, or 0, which is not remembered.
  template <typename Find>
  uint32_t Get(uint64_t key, Find find) {
    if (sets_.empty()) return find();
    const auto place = static_cast<uint32_t>(key >> shift_);
    Slot* const slots = sets_[place].slots;
    size_t way = 0;
    while (way < kWays && slots[way].key != key) ++way;
    if (way == kWays) {
      const uint32_t id = find();
      if (id == 0) return 0;
      std::copy_backward(slots, slots + kWays - 1, slots + kWays);
      slots[way = 0] = {key, id, 0};
    }
    // A loop makes its blocks in the same order each time, so the next lookup can be fetched now.
    __builtin_prefetch(&sets_[slots[way].next]);
    if (last_ != nullptr) last_->next = place;
    last_ = &slots[way];
    return slots[way].id;
  }

 private:
  static constexpr size_t kWays = 4;

  struct Slot {
    uint64_t key;
    uint32_t id;
    uint32_t next;  // The set that was asked after it, the last time.
  };

  struct alignas(64) Set {
    Slot slots[kWays];
  };

  MappedVector<Set> sets_;
  int shift_;
  Slot* last_ = nullptr;
};

}  // namespace tfleak

#endif  // TFLEAK_INTERPOSE_RECORDING_RECENT_CONTEXTS_H_
