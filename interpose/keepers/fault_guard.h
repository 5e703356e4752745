// Lets the search survive a bad read. Only for the searching process, which has one thread.

#ifndef TFLEAK_INTERPOSE_KEEPERS_FAULT_GUARD_H_
#define TFLEAK_INTERPOSE_KEEPERS_FAULT_GUARD_H_

#include <csetjmp>
#include <cstdint>

namespace tfleak {

struct FaultGuard {
  // The handler of SIGSEGV and SIGBUS counts the fault, and jumps here unless it is null.
  static inline sigjmp_buf* landing = nullptr;
  static inline uint32_t faults = 0;
};

// Runs `work`, and abandons it if it faults. It must leave nothing half done that matters.
template <typename Work>
__attribute__((noinline)) void Guarded(const Work& work) {
  sigjmp_buf here;
  sigjmp_buf* const outer = FaultGuard::landing;
  if (sigsetjmp(here, 0) == 0) {
    FaultGuard::landing = &here;
    asm volatile("" ::: "memory");
    work();
    asm volatile("" ::: "memory");
  }
  FaultGuard::landing = outer;
}

}  // namespace tfleak

#endif  // TFLEAK_INTERPOSE_KEEPERS_FAULT_GUARD_H_
