// Reading memory whose layout we only believe that we know. All of it is async-signal-safe.

#ifndef TFLEAK_INTERPOSE_SYSTEM_RAW_MEMORY_H_
#define TFLEAK_INTERPOSE_SYSTEM_RAW_MEMORY_H_

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string_view>

#include "capture/hot_path.h"
#include "interpose/system/thread_state.h"

namespace tfleak {

inline constexpr uintptr_t kPageBytes = 4096;

inline uintptr_t AddressOf(const void* pointer) { return reinterpret_cast<uintptr_t>(pointer); }
template <typename T>
uintptr_t AddressOf(T* const* pointer) {
  return reinterpret_cast<uintptr_t>(pointer);
}

// Unchecked.
template <typename T = uintptr_t>
T Load(uintptr_t address) {
  T value;
  // NOLINTNEXTLINE(bugprone-sizeof-expression): T may be a pointer.
  std::memcpy(static_cast<void*>(&value), reinterpret_cast<const void*>(address), sizeof value);
  return value;
}

// Asks the kernel, once for each page. May change errno.
bool IsReadable(uintptr_t address, size_t size = sizeof(uintptr_t));

// The word at `address`, or 0 if it cannot be read.
uintptr_t TryLoad(uintptr_t address);

// The zero-terminated text at `address`. Empty if it cannot be read, is longer than a page, or
// holds a control character.
std::string_view TryLoadText(uintptr_t address);

// The calling thread's own stack.
struct StackBounds {
  uintptr_t low;
  uintptr_t high;
  bool Contains(uintptr_t address) const { return address >= low && address < high; }
};
TFLEAK_RARE void FindThreadStack();
inline StackBounds ThreadStack() {
  if (TFLEAK_RARELY(this_thread.stack_high == 0)) FindThreadStack();
  return {this_thread.stack_low, this_thread.stack_high};
}

// The room left on it; 0 on any other stack, such as a coroutine's or a signal handler's.
inline size_t StackRoom() {
  const uintptr_t here = AddressOf(__builtin_frame_address(0));
  const StackBounds stack = ThreadStack();
  return stack.Contains(here) ? here - stack.low : 0;
}

}  // namespace tfleak

#endif  // TFLEAK_INTERPOSE_SYSTEM_RAW_MEMORY_H_
