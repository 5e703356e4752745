#include "capture/mapped.h"

#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>

namespace tfleak {
namespace {

std::atomic<bool> out_of_memory{false};
std::atomic<int64_t> own_bytes{0};

void* Checked(int64_t address) {
  if (address != -1) return reinterpret_cast<void*>(address);
  out_of_memory.store(true, std::memory_order_relaxed);
  return nullptr;
}

}  // namespace

void* MapPages(size_t bytes) {
  void* pages = Checked(syscall(SYS_mmap, nullptr, bytes, PROT_READ | PROT_WRITE,
                                MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  // A huge page would make more resident than OwnBytes() knows of.
  if (pages != nullptr) madvise(pages, bytes, MADV_NOHUGEPAGE);
  return pages;
}

void* RemapPages(void* pages, size_t old_bytes, size_t new_bytes) {
  return Checked(syscall(SYS_mremap, pages, old_bytes, new_bytes, MREMAP_MAYMOVE));
}

void UnmapPages(void* pages, size_t bytes) {
  if (pages != nullptr) syscall(SYS_munmap, pages, bytes);
}

bool OutOfMemory() { return out_of_memory.load(std::memory_order_relaxed); }

void AddOwnBytes(int64_t bytes) { own_bytes.fetch_add(bytes, std::memory_order_relaxed); }

uint64_t OwnBytes() { return own_bytes.load(std::memory_order_relaxed); }

void MappedIndex::Set(uint64_t key, uint32_t value) {
  if (size_ >= capacity_ / 4 * 3 && !Grow()) return;
  Slot& slot = slots_[Probe(key)];
  if (slot.key == 0) ++size_;
  slot = {key, value};
}

void MappedIndex::Erase(uint64_t key) {
  if (size_ == 0) return;
  size_t hole = Probe(key);
  if (slots_[hole].key == 0) return;
  const size_t mask = capacity_ - 1;
  for (size_t at = (hole + 1) & mask; slots_[at].key != 0; at = (at + 1) & mask) {
    if (((at - Home(slots_[at].key)) & mask) < ((at - hole) & mask)) continue;
    slots_[hole] = slots_[at];
    hole = at;
  }
  slots_[hole] = {};
  --size_;
}

void MappedIndex::Clear() {
  UnmapPages(slots_, capacity_ * sizeof(Slot));
  AddOwnBytes(-static_cast<int64_t>(capacity_ * sizeof(Slot)));
  slots_ = nullptr;
  capacity_ = size_ = 0;
}

bool MappedIndex::Grow() {
  const size_t capacity = std::max<size_t>(1024, capacity_ * 2);
  auto* slots = static_cast<Slot*>(MapPages(capacity * sizeof(Slot)));
  if (slots == nullptr) return false;
  std::swap(slots, slots_);
  const size_t old_capacity = capacity_;
  capacity_ = capacity;
  shift_ = __builtin_clzll(capacity) + 1;
  for (size_t i = 0; i < old_capacity; ++i) {
    if (slots[i].key != 0) slots_[Probe(slots[i].key)] = slots[i];
  }
  UnmapPages(slots, old_capacity * sizeof(Slot));
  AddOwnBytes(static_cast<int64_t>((capacity - old_capacity) * sizeof(Slot)));
  return true;
}

}  // namespace tfleak
