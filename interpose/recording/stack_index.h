// Finds a stack's node in the catalog with one probe, by a hash that runs from the outermost frame
// inwards. Does not call malloc. Not thread safe.

#ifndef TFLEAK_INTERPOSE_RECORDING_STACK_INDEX_H_
#define TFLEAK_INTERPOSE_RECORDING_STACK_INDEX_H_

#include <cstddef>
#include <cstdint>

#include "capture/catalog.h"
#include "capture/hot_path.h"
#include "capture/mapped.h"
#include "capture/recent_ids.h"

namespace tfleak {

class StackIndex {
 public:
  StackIndex(Catalog& catalog, size_t most_nodes) : catalog_(catalog), most_nodes_(most_nodes) {}

  // How many quarters of the limit a stack may use beyond it.
  enum Reserve { kNone, kQuarter, kHalf };

  // The hash of a stack with one more frame. Never 0.
  static uint64_t Extend(uint64_t hash, uint64_t frame) {
    const __uint128_t product =
        static_cast<__uint128_t>(hash ^ frame ^ 0x2545f4914f6cdd1d) * 0x9e3779b97f4a7c15;
    return (static_cast<uint64_t>(product) ^ static_cast<uint64_t>(product >> 64)) | 1;
  }

  // `hashes[i]` covers frames 0 (the outermost) to i. `frame_at(i)` is asked for the frames of new
  // nodes, in order. At the limit, a new stack is cut back to the part that is known.
  template <typename FrameAt>
  uint32_t Intern(const uint64_t* hashes, size_t depth, FrameAt frame_at, Reserve reserve = kNone) {
    if (depth == 0) return 0;
    const uint64_t whole = hashes[depth - 1];
    const uint32_t node = recent_.Get(whole, [this, whole] { return nodes_.Find(whole); });
    return node != 0 ? node : Add(hashes, depth, frame_at, reserve);
  }

  bool Has(uint64_t hash) const { return nodes_.Find(hash) != 0; }
  bool full(Reserve reserve = kNone) const {
    return nodes_.size() >= most_nodes_ + most_nodes_ / 4 * reserve;
  }

 private:
  template <typename FrameAt>
  TFLEAK_RARE uint32_t Add(const uint64_t* hashes, size_t depth, FrameAt frame_at,
                           Reserve reserve) {
    size_t known = depth - 1;
    uint32_t node = 0;
    while (known > 0 && (node = nodes_.Find(hashes[known - 1])) == 0) --known;
    for (; known < depth && !full(reserve); ++known) {
      node = catalog_.Add(NodeRecord{node, frame_at(known)});
      if (node != 0) nodes_.Set(hashes[known], node);
    }
    return node;
  }

  Catalog& catalog_;
  size_t most_nodes_;
  MappedIndex nodes_;
  RecentIds<13> recent_;
};

}  // namespace tfleak

#endif  // TFLEAK_INTERPOSE_RECORDING_STACK_INDEX_H_
