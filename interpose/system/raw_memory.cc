#include "interpose/system/raw_memory.h"

#include <pthread.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

extern "C" void* __libc_stack_end;  // NOLINT(bugprone-reserved-identifier): glibc's.

namespace tfleak {
namespace {

// The kernel copies the signal set in before it looks at the operation, which here is invalid.
bool IsReadablePage(uintptr_t page) {
  return page != 0 && syscall(SYS_rt_sigprocmask, ~0, page, nullptr, 8) == -1 && errno != EFAULT;
}

// pthread_getattr_np calls malloc while it holds a lock that it would need again, so this looks for
// the stack's address, size and guard size in the thread's descriptor, which lies at its top.
StackBounds ReadStackBounds() {
  constexpr uintptr_t kDescriptorBytes = 2048;
  constexpr uintptr_t kMostAboveDescriptor = 16384;
  const uintptr_t self = pthread_self();
  for (uintptr_t field = self; field < self + kDescriptorBytes; field += sizeof(uintptr_t)) {
    const uintptr_t base = Load(field);
    const uintptr_t size = Load(field + 8);
    if (base == 0 && size == AddressOf(__libc_stack_end)) {
      rlimit limit{};
      getrlimit(RLIMIT_STACK, &limit);
      return {size - std::min<uintptr_t>(limit.rlim_cur, 64 << 20), size};
    }
    if (base >= kPageBytes && base < self && size < self && base + size > self + kDescriptorBytes &&
        base + size < self + kMostAboveDescriptor) {
      const uintptr_t guard = Load(field + 16);
      return {base + (guard < size ? guard : 0), self};
    }
  }
  return {1, 1};
}

}  // namespace

bool IsReadable(uintptr_t address, size_t size) {
  if (address + size < address) return false;
  for (uintptr_t page = address & ~(kPageBytes - 1); page < address + size; page += kPageBytes) {
    if (!IsReadablePage(page)) return false;
  }
  return true;
}

uintptr_t TryLoad(uintptr_t address) { return IsReadable(address) ? Load(address) : 0; }

std::string_view TryLoadText(uintptr_t address) {
  for (uintptr_t at = address; at - address < kPageBytes; ++at) {
    if ((at == address || at % kPageBytes == 0) && !IsReadable(at, 1)) break;
    const auto byte = Load<uint8_t>(at);
    if (byte == 0) return {reinterpret_cast<const char*>(address), at - address};
    if (byte < ' ') break;
  }
  return {};
}

void FindThreadStack() {
  const StackBounds bounds = ReadStackBounds();
  this_thread.stack_low = bounds.low;
  this_thread.stack_high = bounds.high;
}

}  // namespace tfleak
