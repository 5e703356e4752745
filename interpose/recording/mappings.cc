#include "interpose/recording/mappings.h"

#include <algorithm>

#include "interpose/system/system.h"
#include "interpose/system/thread_state.h"

namespace tfleak {
namespace {

constexpr int kLooksWhileNew = 2;
constexpr uintptr_t kLargeMapping = 2 << 20;
constexpr int kLongestPause = 15;
// A mapping of more than this many windows (4 GiB) is measured in some of them and scaled.
constexpr uintptr_t kMostWindows = 256;

}  // namespace

void Mappings::Add(uintptr_t begin, size_t size, uint32_t context, bool is_file) {
  Remove(begin, size);
  if (mappings_.size() - gaps_ < kMost && context != 0 && size != 0)
    Place({begin, begin + size, 0, context, 0, is_file});
}

// The range holds nothing but gaps. They move to its end, so that none lies inside a mapping.
void Mappings::Place(const Mapping& mapping) {
  const uintptr_t begin = mapping.begin;
  const uintptr_t end = mapping.end;
  size_t at = FirstBelow(end);
  for (; at < mappings_.size() && mappings_[at].begin >= begin; ++at) mappings_[at] = {end, end};
  const auto is_gap = [&](size_t i) { return i < mappings_.size() && mappings_[i].context == 0; };
  if (is_gap(at - 1) || is_gap(at)) {
    mappings_[is_gap(at - 1) ? at - 1 : at] = mapping;
    --gaps_;
  } else if (mappings_.Push({})) {
    std::copy_backward(mappings_.begin() + at, mappings_.end() - 1, mappings_.end());
    mappings_[at] = mapping;
  }
  if (new_.size() < kMost && (new_.empty() || new_.back() != begin)) new_.Push(begin);
}

Mappings::Mapping* Mappings::Find(uintptr_t address) const {
  const size_t i = FirstBelow(address + 1);
  return i < mappings_.size() && mappings_[i].end > address ? &mappings_[i] : nullptr;
}

size_t Mappings::FirstBelow(uintptr_t end) const {
  return std::partition_point(mappings_.begin(), mappings_.end(),
                              [&](const Mapping& mapping) { return mapping.begin >= end; }) -
         mappings_.begin();
}

uint32_t Mappings::Remove(uintptr_t begin, size_t size) {
  const uintptr_t end = begin + size;
  uint32_t context = 0;
  Mapping above{};
  Mapping below{};
  for (size_t i = FirstBelow(end); i < mappings_.size() && mappings_[i].end > begin; ++i) {
    Mapping& mapping = mappings_[i];
    if (mapping.context == 0) continue;
    SetResident(mapping, 0);
    context = mapping.context;
    if (mapping.end > end) above = {end, mapping.end, 0, context, 0, mapping.is_file};
    if (mapping.begin < begin) below = {mapping.begin, begin, 0, context, 0, mapping.is_file};
    mapping = {mapping.begin, mapping.begin};
    ++gaps_;
  }
  for (const Mapping& rest : {below, above}) {
    if (rest.context != 0) Place(rest);
  }
  if (gaps_ > mappings_.size() / 2 + 16) {
    mappings_.RemoveIf([](const Mapping& mapping) { return mapping.context == 0; });
    gaps_ = 0;
  }
  return context;
}

void Mappings::RemoveAt(uintptr_t address) {
  if (const Mapping* mapping = Find(address)) Remove(mapping->begin, mapping->end - mapping->begin);
}

uint32_t Mappings::ContextAt(uintptr_t address) const {
  const Mapping* mapping = Find(address);
  return mapping == nullptr ? 0 : mapping->context;
}

void Mappings::Relabel(uintptr_t address, uint32_t context) {
  Mapping* mapping = Find(address);
  if (mapping == nullptr || context == 0) return;
  const uint64_t resident = mapping->resident;
  SetResident(*mapping, 0);
  mapping->context = context;
  SetResident(*mapping, resident);
}

void Mappings::MeasureNew(uint64_t deadline) {
  bool has_time = true;
  new_.RemoveIf([&](uintptr_t begin) {
    if (!has_time) return false;
    Mapping* mapping = Find(begin);
    if (mapping == nullptr || mapping->looks >= kLooksWhileNew) return true;
    Update(*mapping);
    if (mapping->end - mapping->begin >= kLargeMapping && mapping->looks == 0 &&
        std::find(large_.begin(), large_.end(), begin) == large_.end()) {
      large_.Push(begin);
    }
    has_time = MonotonicNanos() <= deadline;
    return ++mapping->looks == kLooksWhileNew;
  });
}

void Mappings::MeasureLarge(uint64_t deadline) {
  for (size_t left = large_.size(); left > 0; --left) {
    next_large_ = (next_large_ + 1) % large_.size();
    Mapping* mapping = Find(large_[next_large_]);
    if (mapping == nullptr || mapping->begin != large_[next_large_]) {
      large_[next_large_] = large_.back();
      large_.Resize(large_.size() - 1);
    } else if (mapping->paused++ >= mapping->pause) {
      mapping->paused = 0;
      mapping->pause = Update(*mapping) ? 0 : std::min(mapping->pause * 2 + 1, kLongestPause);
      if (MonotonicNanos() > deadline) return;
    }
  }
}

void Mappings::MeasureInTurn(uint64_t deadline) {
  turns_owed_ = std::min(turns_owed_, mappings_.size());
  while (turns_owed_ > 0) {
    --turns_owed_;
    next_ = (next_ + 1) % mappings_.size();
    if (mappings_[next_].context == 0) continue;
    Update(mappings_[next_]);
    if (MonotonicNanos() > deadline) return;
  }
}

// Returns whether the resident size has changed.
bool Mappings::Update(Mapping& mapping) {
  constexpr uintptr_t kWindow = Residency::kWindow;
  if (mapping.is_file && mapping.looks >= kLooksWhileNew) return false;
  const uintptr_t begin = PageDown(mapping.begin);
  const uintptr_t end = PageUp(mapping.end);
  const uintptr_t scale = (end - begin) / kWindow / kMostWindows + 1;
  uint64_t resident = 0;
  for (uintptr_t at = begin; at < end; at += kWindow * scale)
    resident += residency_.BytesIn(at, std::min(kWindow, end - at));
  const uint64_t before = mapping.resident;
  SetResident(mapping, resident * scale);
  return mapping.resident != before;
}

void Mappings::SetResident(Mapping& mapping, uint64_t resident) {
  if (resident == mapping.resident) return;
  history_.Died(mapping.context, mapping.birth, {mapping.resident, 0}, this_thread.collecting);
  history_.Born(mapping.context, {resident, 0});
  resident_bytes_ += resident - mapping.resident;
  if (mapping.is_file) file_bytes_ += resident - mapping.resident;
  mapping.resident = resident;
  mapping.birth = history_.clock();
}

}  // namespace tfleak
