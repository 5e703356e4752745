#include "interpose/recording/sample_table.h"

#include <sys/mman.h>

#include <algorithm>
#include <iterator>

#include "capture/hot_path.h"
#include "capture/mapped.h"

namespace tfleak {
namespace {

constexpr int kFirstBits = 12;
constexpr uint8_t kStuck = UINT8_MAX;  // A counter that has overflowed stays there.

uint64_t BitOf(size_t index) { return uint64_t{1} << index % 64; }

// Returns whether it was clear.
bool SetBit(uint64_t* words, size_t index) {
  const bool was_clear = (words[index / 64] & BitOf(index)) == 0;
  words[index / 64] |= BitOf(index);
  return was_clear;
}

// Open addressing with linear probing.
template <typename Slot>
struct Slots {
  explicit Slots(uintptr_t packed)
      : slots(reinterpret_cast<Slot*>(packed & ~uintptr_t{63})),
        bits(static_cast<int>(packed & 63)) {}

  size_t capacity() const { return slots == nullptr ? 0 : size_t{1} << bits; }
  size_t Home(uintptr_t key) const { return (key * 0x9e3779b97f4a7c15) >> (64 - bits); }
  size_t Wrap(size_t index) const { return index & (capacity() - 1); }
  uintptr_t KeyAt(size_t index) const { return slots[index].key.load(std::memory_order_acquire); }

  size_t Probe(uintptr_t key) const {
    size_t at = Home(key);
    for (uintptr_t found; (found = KeyAt(at)) != key && found != 0;) at = Wrap(at + 1);
    return at;
  }

  void Put(size_t index, uintptr_t key, const Sample& sample) const {
    slots[index].sample = sample;
    slots[index].key.store(key, std::memory_order_release);
  }

  Slot* slots;
  int bits;
};

void Advance(std::atomic<uint64_t>& version) {
  version.store(version.load(std::memory_order_relaxed) + 1, std::memory_order_release);
}

}  // namespace

TFLEAK_HOT bool SampleTable::MayHold(uintptr_t key) const {
  // A key is in the large table before it leaves the nursery, so the nursery is asked first.
  if (nursery_[CradleOf(key)].key.load(std::memory_order_acquire) == key) return true;
  const uint64_t version = version_.load(std::memory_order_acquire);
  const Slots<Slot> table(slots_.load(std::memory_order_acquire));
  if (table.slots == nullptr) return false;
  return table.KeyAt(table.Probe(key)) == key || version % 2 != 0 ||
         version != version_.load(std::memory_order_acquire);
}

TFLEAK_HOT bool SampleTable::Insert(uintptr_t key, const Sample& sample) {
  Cradle& cradle = nursery_[CradleOf(key)];
  const uintptr_t elder = cradle.key.load(std::memory_order_relaxed);
  if (elder != 0 && !InsertOld(elder, cradle.sample)) return false;
  cradle.sample = sample;
  cradle.key.store(key, std::memory_order_release);
  ++size_;
  Mark(key);
  return true;
}

TFLEAK_HOT bool SampleTable::Remove(uintptr_t key, Sample& sample) {
  Cradle& cradle = nursery_[CradleOf(key)];
  const uintptr_t young = cradle.key.load(std::memory_order_relaxed);
  if (young == key) {
    sample = cradle.sample;
    cradle.key.store(0, std::memory_order_release);
    cradle.last_key = key;
  } else if ((young == 0 && cradle.last_key == key) || !RemoveOld(key, sample)) {
    return false;
  }
  --size_;
  Unmark(key);
  return true;
}

Sample* SampleTable::Find(uintptr_t key) {
  Cradle& cradle = nursery_[CradleOf(key)];
  if (cradle.key.load(std::memory_order_relaxed) == key) return &cradle.sample;
  if (old_size_ == 0) return nullptr;
  const Slots<Slot> table(slots_.load());
  const size_t at = table.Probe(key);
  return table.KeyAt(at) == 0 ? nullptr : &table.slots[at].sample;
}

bool SampleTable::InsertOld(uintptr_t key, const Sample& sample) {
  if (old_size_ >= Slots<Slot>(slots_.load()).capacity() / 4 * 3 && !Grow()) return false;
  const Slots<Slot> table(slots_.load());
  table.Put(table.Probe(key), key, sample);
  ++old_size_;
  return true;
}

bool SampleTable::RemoveOld(uintptr_t key, Sample& sample) {
  const Slots<Slot> table(slots_.load());
  if (old_size_ == 0) return false;
  size_t hole = table.Probe(key);
  if (table.KeyAt(hole) == 0) return false;
  sample = table.slots[hole].sample;
  Advance(version_);
  for (size_t at = table.Wrap(hole + 1); table.KeyAt(at) != 0; at = table.Wrap(at + 1)) {
    if (table.Wrap(at - table.Home(table.KeyAt(at))) < table.Wrap(at - hole)) continue;
    table.Put(hole, table.KeyAt(at), table.slots[at].sample);
    hole = at;
  }
  table.Put(hole, 0, {});
  Advance(version_);
  --old_size_;
  return true;
}

void SampleTable::ForEach(void (*visit)(void*, uintptr_t, const Sample&), void* context) const {
  for (const Cradle& cradle : nursery_) {
    if (const uintptr_t key = cradle.key.load()) visit(context, key, cradle.sample);
  }
  const Slots<Slot> table(slots_.load());
  for (size_t i = 0; i < table.capacity(); ++i) {
    if (const uintptr_t key = table.KeyAt(i)) visit(context, key, table.slots[i].sample);
  }
}

void SampleTable::Mark(uintptr_t key) {
  const size_t place = CounterOf(key);
  std::atomic<uint64_t>& word = in_use_[place / 64];
  const uint64_t bits = word.load(std::memory_order_relaxed);
  if ((bits & BitOf(place)) == 0) return word.store(bits | BitOf(place), std::memory_order_relaxed);
  if (counters_[place] != kStuck) ++counters_[place];
  SetBit(is_shared_, place / 64);
  if (SetBit(touched_counter_pages_, place / 4096)) AddOwnBytes(4096);
}

void SampleTable::Unmark(uintptr_t key) {
  const size_t place = CounterOf(key);
  if ((is_shared_[place / 64 / 64] & BitOf(place / 64)) != 0 && counters_[place] != 0) {
    if (counters_[place] != kStuck) --counters_[place];
    return;
  }
  std::atomic<uint64_t>& word = in_use_[place / 64];
  word.store(word.load(std::memory_order_relaxed) & ~BitOf(place), std::memory_order_relaxed);
}

bool SampleTable::Grow() {
  const Slots<Slot> old(slots_.load());
  const int bits = std::max(old.bits + 1, kFirstBits);
  void* pages = MapPages(sizeof(Slot) << bits);
  if (pages == nullptr) return false;
  const uintptr_t packed = reinterpret_cast<uintptr_t>(pages) | bits;
  const Slots<Slot> table(packed);
  for (size_t i = 0; i < old.capacity(); ++i) {
    if (const uintptr_t key = old.KeyAt(i)) table.Put(table.Probe(key), key, old.slots[i].sample);
  }
  Advance(version_);
  slots_.store(packed);
  // A reader may still be in the old slots, so they stay mapped and only give up their memory.
  if (old.slots != nullptr) madvise(old.slots, old.capacity() * sizeof(Slot), MADV_DONTNEED);
  Advance(version_);
  AddOwnBytes(static_cast<int64_t>((table.capacity() - old.capacity()) * sizeof(Slot)));
  return true;
}

void SampleTable::Reset() {
  madvise(counters_, sizeof counters_, MADV_DONTNEED);
  madvise(in_use_, sizeof in_use_, MADV_DONTNEED);
  madvise(nursery_, sizeof nursery_, MADV_DONTNEED);
  for (uint64_t& pages : touched_counter_pages_) {
    AddOwnBytes(int64_t{-4096} * __builtin_popcountll(pages));
    pages = 0;
  }
  std::fill(std::begin(is_shared_), std::end(is_shared_), 0);
  slots_.store(0);
  version_.store(0);
  size_ = old_size_ = 0;
}

}  // namespace tfleak
