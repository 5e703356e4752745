#include "interpose/recording/mappings.h"

#include <sys/mman.h>

#include <algorithm>
#include <utility>

#include "interpose/system/raw_memory.h"
#include "interpose/system/system.h"
#include "interpose/system/thread_state.h"

namespace tfleak {
namespace {

constexpr int kLooksWhileNew = 2;
// A mapping of more than this many windows (4 GiB) is measured in some of them and scaled.
constexpr uintptr_t kMostWindows = 256;

uintptr_t PageDown(uintptr_t address) { return address & ~(kPageBytes - 1); }
uintptr_t PageUp(uintptr_t address) { return PageDown(address + kPageBytes - 1); }

}  // namespace

void Mappings::Add(uintptr_t begin, size_t size, uint32_t context) {
  Remove(begin, size);
  if (mappings_.size() >= kMost || context == 0) return;
  mappings_.Insert(FirstBelow(begin + size), {begin, begin + size, 0, context, 0, 0});
  any_new_ = true;
}

size_t Mappings::FirstBelow(uintptr_t end) const {
  return std::partition_point(mappings_.begin(), mappings_.end(),
                              [&](const Mapping& mapping) { return mapping.begin >= end; }) -
         mappings_.begin();
}

uint32_t Mappings::Remove(uintptr_t begin, size_t size) {
  const uintptr_t end = begin + size;
  uint32_t context = 0;
  for (size_t i = FirstBelow(end); i < mappings_.size() && mappings_[i].end > begin;) {
    SetResident(mappings_[i], 0);
    const Mapping old = mappings_[i];
    context = old.context;
    any_new_ |= old.end > end || old.begin < begin;
    std::copy(mappings_.begin() + i + 1, mappings_.end(), mappings_.begin() + i);
    mappings_.Resize(mappings_.size() - 1);
    if (old.end > end) mappings_.Insert(i++, {end, old.end, 0, context, 0, 0});
    if (old.begin < begin) mappings_.Insert(i++, {old.begin, begin, 0, context, 0, 0});
  }
  return context;
}

void Mappings::RemoveAt(uintptr_t address) {
  const size_t i = FirstBelow(address + 1);
  if (i < mappings_.size() && mappings_[i].end > address) {
    Remove(mappings_[i].begin, mappings_[i].end - mappings_[i].begin);
  }
}

void Mappings::MeasureNew(uint64_t deadline) {
  if (!std::exchange(any_new_, false)) return;
  for (size_t i = mappings_.size(); i-- > 0;) {
    if (mappings_[i].looks >= kLooksWhileNew) continue;
    any_new_ = true;
    if (MonotonicNanos() > deadline) return;
    ++mappings_[i].looks;
    Update(mappings_[i]);
  }
}

void Mappings::MeasureInTurn(uint64_t deadline) {
  for (size_t left = mappings_.size(); left > 0 && MonotonicNanos() <= deadline; --left) {
    next_ = (next_ + 1) % mappings_.size();
    Update(mappings_[next_]);
  }
}

void Mappings::Update(Mapping& mapping) {
  constexpr uintptr_t kWindow = sizeof pages_ * kPageBytes;
  const uintptr_t begin = PageDown(mapping.begin);
  const uintptr_t end = PageUp(mapping.end);
  const uintptr_t scale = (end - begin) / kWindow / kMostWindows + 1;
  uint64_t resident = 0;
  for (uintptr_t at = begin; at < end; at += kWindow * scale) {
    const uintptr_t size = std::min(kWindow, end - at);
    if (mincore(reinterpret_cast<void*>(at), size, pages_) != 0) continue;
    resident += std::count_if(pages_, pages_ + size / kPageBytes,
                              [](unsigned char page) { return (page & 1) != 0; });
  }
  SetResident(mapping, resident * scale * kPageBytes);
}

void Mappings::SetResident(Mapping& mapping, uint64_t resident) {
  if (resident == mapping.resident) return;
  history_.Died(mapping.context, mapping.birth, {mapping.resident, 0}, this_thread.collecting);
  history_.Born(mapping.context, {resident, 0});
  mapping.resident = resident;
  mapping.birth = history_.clock();
}

}  // namespace tfleak
