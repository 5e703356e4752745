// All blocks of the process, numbered from 1, and the way from an address to the block that holds
// it. Does not call malloc.

#ifndef TFLEAK_INTERPOSE_KEEPERS_HEAP_H_
#define TFLEAK_INTERPOSE_KEEPERS_HEAP_H_

#include <cstddef>
#include <cstdint>

#include "capture/mapped.h"

namespace tfleak {

struct Block {
  uint32_t id;  // 0 if there is none.
  uintptr_t begin;
  size_t size;
};

class Heap {
 public:
  // Adds `count` blocks that lie side by side. They are found only after Index.
  void Add(uintptr_t begin, size_t size, size_t count = 1);
  // Removes blocks that were added by themselves. Call before Index.
  template <typename Predicate>
  void RemoveIf(Predicate remove) {
    runs_.RemoveIf([&](const Run& run) {
      return run.count == 1 && remove(Block{0, run.begin, run.size});
    });
  }
  // Numbers the blocks anew, and drops any that overlap an earlier one.
  void Index();

  // One more than the highest number.
  uint32_t end() const { return end_; }

  Block Find(uintptr_t address) const {
    const uintptr_t region = address >> kRegionBits;
    return region < regions_.size() && regions_[region] != 0 ? FindInRegion(address) : Block{};
  }
  Block Get(uint32_t id) const;

  template <typename Visit>
  void ForEach(Visit visit) const {
    for (const Run& run : runs_) {
      for (uint32_t i = 0; i < run.count; ++i) {
        visit(Block{run.first + i, run.begin + i * run.size, run.size});
      }
    }
  }

 private:
  static constexpr int kAddressBits = 47;
  static constexpr int kRegionBits = 28;
  static constexpr int kGranuleBits = 13;
  static constexpr size_t kGranulesInRegion = size_t{1} << (kRegionBits - kGranuleBits);
  static constexpr size_t kBlocksPerShortcut = 8;

  struct Run {
    uintptr_t begin;
    size_t size;
    uint32_t count;
    uint32_t first;
    uintptr_t end() const { return begin + size * count; }
  };

  size_t GranuleOf(uintptr_t address) const {
    return (regions_[address >> kRegionBits] - 1) * kGranulesInRegion +
           (address >> kGranuleBits) % kGranulesInRegion;
  }
  Block FindInRegion(uintptr_t address) const;

  MappedVector<Run> runs_;
  size_t indexed_ = 0;                // Runs before this one are in order.
  MappedVector<uint32_t> regions_;    // Which part of `granules_` is the region's, from 1.
  MappedVector<uint32_t> granules_;   // The first run that reaches into each, from 1.
  MappedVector<uint32_t> shortcuts_;  // The run of every so many blocks.
  uint32_t end_ = 1;
};

}  // namespace tfleak

#endif  // TFLEAK_INTERPOSE_KEEPERS_HEAP_H_
