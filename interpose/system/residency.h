// Asks the kernel which pages are in memory. Does not call malloc. Not thread safe.

#ifndef TFLEAK_INTERPOSE_SYSTEM_RESIDENCY_H_
#define TFLEAK_INTERPOSE_SYSTEM_RESIDENCY_H_

#include <sys/mman.h>

#include <cstddef>
#include <cstdint>

#include "interpose/system/raw_memory.h"

namespace tfleak {

class Residency {
 public:
  static constexpr size_t kWindow = 16 << 20;

  // Of whole pages, one window at most and one page at least. 0 if some are not mapped.
  size_t BytesIn(uintptr_t begin, size_t size) {
    const size_t words = (size / kPageBytes + 7) / 8;
    pages_[words - 1] = 0;
    if (mincore(reinterpret_cast<void*>(begin), size, reinterpret_cast<unsigned char*>(pages_)) !=
        0)
      return 0;
    // The multiplication adds up the lowest bits of the eight bytes, in the highest.
    constexpr uint64_t kLowestBits = 0x0101010101010101;
    size_t resident = 0;
    for (size_t i = 0; i < words; ++i) resident += (pages_[i] & kLowestBits) * kLowestBits >> 56;
    return resident * kPageBytes;
  }

 private:
  uint64_t pages_[kWindow / kPageBytes / 8] = {};  // A byte for each page.
};

inline uintptr_t PageDown(uintptr_t address) { return address & ~(kPageBytes - 1); }
inline uintptr_t PageUp(uintptr_t address) { return PageDown(address + kPageBytes - 1); }

}  // namespace tfleak

#endif  // TFLEAK_INTERPOSE_SYSTEM_RESIDENCY_H_
