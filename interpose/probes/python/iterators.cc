#include "interpose/probes/python/iterators.h"

#include <algorithm>
#include <atomic>

#include "capture/hot_path.h"
#include "capture/mapped.h"
#include "interpose/probes/python/runtime.h"
#include "interpose/system/raw_memory.h"

namespace tfleak {
namespace {

// All four kinds begin with an index, except that from 3.12 a range has only its start, its step
// and the number of items left.
constexpr uintptr_t kIndex = 16;
constexpr uintptr_t kSequence = 24;
constexpr uintptr_t kRangeLeft = 32;
constexpr uintptr_t kRangeLength = 40;
constexpr size_t kIteratorBytes = 48;

// The value stack begins where the local variables end.
uintptr_t ValueStack(const LiveFrame& frame) {
  const PythonLayout& layout = *python.layout;
  const uintptr_t field = frame.frame + layout.frame_values;
  return layout.has_inline_frames()
             ? field + uintptr_t{8} * Load<int>(frame.code + layout.code_local_count)
             : Load(field);
}

uintptr_t ValueAt(uintptr_t slot_address) { return Load(slot_address) & ~uintptr_t{3}; }

bool Is(uintptr_t object, const void* type) {
  return Load(object + kObjectType) == AddressOf(type);
}

constexpr int kTrustedBits = 9;
// Inverted, so that a search for keepers does not take them for pointers.
std::atomic<uintptr_t> trusted[1 << kTrustedBits];

// Asking takes a system call, and a loop that is begun again and again gets the same few addresses.
// Those often lie at one offset in pymalloc's pools, so the low bits do not tell them apart.
bool CanRead(uintptr_t iterator) {
  std::atomic<uintptr_t>& known = trusted[iterator * 0x9e3779b97f4a7c15 >> (64 - kTrustedBits)];
  if (TFLEAK_USUALLY(known.load(std::memory_order_relaxed) == ~iterator)) return true;
  if (!IsReadable(iterator, kIteratorBytes)) return false;
  known.store(~iterator, std::memory_order_relaxed);
  return true;
}

}  // namespace

int FindIteratorSlot(const LiveFrame& frame, int ordinal) {
  // Below the iterators lie only the `__exit__` methods of `with` blocks, and exceptions.
  const int size = Load<int>(frame.code + python.layout->code_stack_size);
  for (int slot = 0; slot < size; ++slot) {
    const uintptr_t type = TryLoad(ValueAt(AddressOfSlot(frame, slot)) + kObjectType);
    if (type != 0 && TryLoad(type + kTypeNext) != 0 && ordinal-- == 0) return slot;
  }
  return -1;
}

TFLEAK_HOT uintptr_t AddressOfSlot(const LiveFrame& frame, int slot) {
  return ValueStack(frame) + uintptr_t{8} * slot;
}

TFLEAK_HOT LoopPosition::Reading ReadProgress(uintptr_t slot_address) {
  const uintptr_t iterator = ValueAt(slot_address);
  if (iterator == 0 || !CanRead(iterator)) return {};
  const bool range = Is(iterator, python.range_iterator_type);
  if (range && python.layout->minor >= 12) return {iterator, -Load<int64_t>(iterator + kRangeLeft)};
  if (range || Is(iterator, python.list_iterator_type) ||
      Is(iterator, python.tuple_iterator_type) || Is(iterator, python.enumerate_type)) {
    return {iterator, Load<int64_t>(iterator + kIndex)};
  }
  return {};
}

void ForgetIterators() {
  for (std::atomic<uintptr_t>& known : trusted) known.store(0, std::memory_order_relaxed);
}

int64_t ItemsLeft(uintptr_t iterator) {
  if (Is(iterator, python.enumerate_type)) return -1;
  const bool range = Is(iterator, python.range_iterator_type);
  if (range && python.layout->minor >= 12) return Load<int64_t>(iterator + kRangeLeft);
  const uintptr_t length =
      range ? Load(iterator + kRangeLength) : TryLoad(Load(iterator + kSequence) + kObjectSize);
  return std::max<int64_t>(static_cast<int64_t>(length - Load(iterator + kIndex)), -1);
}

uint64_t HashFrame(const LiveFrame& frame, uint64_t hash) {
  constexpr uintptr_t kMostBytes = uintptr_t{8} * 64;
  const uintptr_t locals = frame.frame + python.layout->frame_locals;
  const uintptr_t end = std::min(ValueStack(frame), locals + kMostBytes);
  for (uintptr_t at = locals; at < end; at += 8) hash = Mix(hash, Load(at));
  return Mix(hash, frame.code, frame.instruction);
}

}  // namespace tfleak
