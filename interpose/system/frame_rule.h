// How to get from one native frame to its caller, learnt from libunwind.
//
// libunwind takes microseconds for a frame, takes the loader's lock and keeps a pipe open. So it is
// asked once for each return address, and runs as a private copy that is cut off from all three.

#ifndef TFLEAK_INTERPOSE_SYSTEM_FRAME_RULE_H_
#define TFLEAK_INTERPOSE_SYSTEM_FRAME_RULE_H_

#include <cstdint>

#include "interpose/system/loaded_module.h"

namespace tfleak {

struct Registers {
  uintptr_t ip;
  uintptr_t sp;
  uintptr_t bp;
};

// Those of the calling function.
__attribute__((always_inline)) inline Registers CurrentRegisters() {
  Registers registers{};
  asm volatile("mov %%rbp, %2\n mov %%rsp, %1\n lea 0(%%rip), %0"
               : "=a"(registers.ip), "=c"(registers.sp), "=d"(registers.bp));
  return registers;
}

// The frame's top (its CFA) is where the caller's sp was. The return address lies just below it.
// With kAboveSp, `words` is at least 1 and at least `bp_words`, so both loads lie inside the frame.
struct FrameRule {
  enum Kind : uint32_t {
    kUnknown,
    kLast,       // There is no way on.
    kAboveSp,    // The top is `words` above sp.
    kAboveBp,    // The top is two words above bp.
    kRealigned,  // The top is stored `words` below bp, which points at the caller's bp.
    kAskAlways,  // The frame is a signal's, or otherwise odd.
  };
  Kind kind : 3;
  uint32_t bp_words : 8;  // The caller's bp lies this far below the top; 0 if bp is unchanged.
  uint32_t words : 21;
};

// Call once, outside malloc. Returns whether native stacks will work.
bool LoadLibunwind(const char* path);

// Moves `registers`, which are in `module` on the calling thread's stack, to the caller, unless the
// rule is kLast. Returns kUnknown, and does not move, if the stack has too little room to ask.
// Does not allocate, lock or fault. One thread at a time.
FrameRule StepWithLibunwind(const LoadedModule& module, Registers& registers);

}  // namespace tfleak

#endif  // TFLEAK_INTERPOSE_SYSTEM_FRAME_RULE_H_
