#include "interpose/keepers/heap.h"

#include <algorithm>

namespace tfleak {

void Heap::Add(uintptr_t begin, size_t size, size_t count) {
  if (size != 0 && count != 0 && (begin + size * count) >> kAddressBits == 0) {
    runs_.Push({begin, size, static_cast<uint32_t>(count), 0});
  }
}

void Heap::Index() {
  if (indexed_ == runs_.size()) return;
  const auto is_before = [](const Run& a, const Run& b) { return a.begin < b.begin; };
  if (!std::is_sorted(runs_.begin(), runs_.end(), is_before)) {
    std::sort(runs_.begin(), runs_.end(), is_before);
  }
  constexpr uint32_t kMostBlocks = 1U << 31;  // The numbers above are for roots.
  uintptr_t covered = 0;
  size_t kept = 0;
  end_ = 1;
  for (Run run : runs_) {
    if (run.begin < covered || run.count >= kMostBlocks - end_) continue;
    covered = run.end();
    run.first = end_;
    end_ += run.count;
    runs_[kept++] = run;
  }
  runs_.Resize(indexed_ = kept);

  shortcuts_.Resize(0);
  for (uint32_t i = 0; i < runs_.size(); ++i) {
    while (shortcuts_.size() * kBlocksPerShortcut < runs_[i].first + runs_[i].count) {
      if (!shortcuts_.Push(i)) return;
    }
  }
  std::fill(granules_.begin(), granules_.end(), 0);
  if (!regions_.Resize(size_t{1} << (kAddressBits - kRegionBits))) return;
  for (uint32_t i = 0; i < runs_.size(); ++i) {
    constexpr uintptr_t kGranule = uintptr_t{1} << kGranuleBits;
    for (uintptr_t at = runs_[i].begin & ~(kGranule - 1); at < runs_[i].end(); at += kGranule) {
      if (uint32_t& region = regions_[at >> kRegionBits]; region == 0) {
        if (!granules_.Resize(granules_.size() + kGranulesInRegion)) return;
        region = granules_.size() / kGranulesInRegion;
      }
      if (uint32_t& first = granules_[GranuleOf(at)]; first == 0) first = i + 1;
    }
  }
}

Block Heap::FindInRegion(uintptr_t address) const {
  constexpr size_t kMostRunsInGranule = (size_t{1} << kGranuleBits) / 16 + 1;
  const uint32_t first = granules_[GranuleOf(address)];
  if (first == 0) return {};
  const auto begins_before = [&](const Run& run) { return run.begin <= address; };
  const Run* run = &runs_[first - 1];
  if (address >= run->end()) {
    const size_t count = std::min(kMostRunsInGranule, indexed_ - first);
    size_t reach = 1;
    while (reach < count && begins_before(run[reach])) reach *= 4;
    run = std::partition_point(run + 1, run + 1 + std::min(reach, count), begins_before) - 1;
  }
  if (address < run->begin || address >= run->end()) return {};
  const size_t index = run->count == 1 ? 0 : (address - run->begin) / run->size;
  return {static_cast<uint32_t>(run->first + index), run->begin + index * run->size, run->size};
}

Block Heap::Get(uint32_t id) const {
  const Run* run = &runs_[shortcuts_[id / kBlocksPerShortcut]];
  while (id - run->first >= run->count) ++run;
  return {id, run->begin + (id - run->first) * run->size, run->size};
}

}  // namespace tfleak
