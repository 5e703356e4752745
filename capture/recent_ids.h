// Remembers the ids of recent keys, in front of a large index. The keys that a loop uses
// lie a page apart there, and each lookup would miss the processor's cache and its TLB.

#ifndef TFLEAK_CAPTURE_RECENT_IDS_H_
#define TFLEAK_CAPTURE_RECENT_IDS_H_

#include <cstddef>
#include <cstdint>

#include "capture/hot_path.h"

namespace tfleak {

template <int kBits>
class RecentIds {
 public:
  // `key` is a hash other than 0. `find` gives its id, or 0, which is not remembered.
  template <typename Find>
  uint32_t Get(uint64_t key, Find find) {
    Slot* const pair = &slots_[(key >> (64 - kBits)) & ~size_t{1}];
    const Slot& slot = pair[pair[0].key == key ? 0 : 1];
    return TFLEAK_RARELY(slot.key != key) ? Learn(pair, key, find) : slot.id;
  }

 private:
  struct __attribute__((packed)) Slot {
    uint64_t key;
    uint32_t id;
  };

  template <typename Find>
  TFLEAK_RARE static uint32_t Learn(Slot* pair, uint64_t key, Find find) {
    const uint32_t id = find();
    if (id == 0) return 0;
    pair[1] = pair[0];
    pair[0] = {key, id};
    return id;
  }

  Slot slots_[size_t{1} << kBits] = {};
};

}  // namespace tfleak

#endif  // TFLEAK_CAPTURE_RECENT_IDS_H_
