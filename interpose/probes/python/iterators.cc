#include "interpose/probes/python/iterators.h"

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

uintptr_t ValueAt(const PythonStacks::LiveFrame& frame, int slot) {
  const PythonLayout& layout = *python.layout;
  const uintptr_t field = frame.frame + layout.frame_values;
  const uintptr_t values =
      layout.has_inline_frames()
          ? field + uintptr_t{8} * Load<int>(frame.code + layout.code_local_count)
          : Load(field);
  return Load(values + uintptr_t{8} * slot) & ~uintptr_t{3};
}

bool Is(uintptr_t object, const void* type) {
  return Load(object + kObjectType) == AddressOf(type);
}

}  // namespace

int FindIteratorSlot(const PythonStacks::LiveFrame& frame, int ordinal) {
  // Below the iterators lie only the `__exit__` methods of `with` blocks, and exceptions.
  const int size = Load<int>(frame.code + python.layout->code_stack_size);
  for (int slot = 0; slot < size; ++slot) {
    const uintptr_t type = TryLoad(ValueAt(frame, slot) + kObjectType);
    if (type != 0 && TryLoad(type + kTypeNext) != 0 && ordinal-- == 0) return slot;
  }
  return -1;
}

LoopPosition::Reading ReadProgress(const PythonStacks::LiveFrame& frame, int slot,
                                   uintptr_t trusted) {
  const uintptr_t iterator = ValueAt(frame, slot);
  if (iterator == 0 || (iterator != trusted && !IsReadable(iterator, kIteratorBytes))) return {};
  const bool range = Is(iterator, python.range_iterator_type);
  if (range && python.layout->minor >= 12) return {iterator, -Load<int64_t>(iterator + kRangeLeft)};
  if (range || Is(iterator, python.list_iterator_type) ||
      Is(iterator, python.tuple_iterator_type) || Is(iterator, python.enumerate_type)) {
    return {iterator, Load<int64_t>(iterator + kIndex)};
  }
  return {};
}

bool IsAtLastItem(uintptr_t iterator) {
  if (Is(iterator, python.enumerate_type)) return false;
  if (!Is(iterator, python.range_iterator_type)) {
    return Load(iterator + kIndex) == TryLoad(Load(iterator + kSequence) + kObjectSize);
  }
  return python.layout->minor >= 12 ? Load(iterator + kRangeLeft) == 0
                                    : Load(iterator + kIndex) == Load(iterator + kRangeLength);
}

}  // namespace tfleak
