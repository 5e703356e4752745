// Finds the loops around an instruction, from the jumps in its code object. The object must be
// alive and checked. Plain loads: no GIL, no reference counts, no allocation.

#ifndef TFLEAK_INTERPOSE_PROBES_PYTHON_CODE_LOOPS_H_
#define TFLEAK_INTERPOSE_PROBES_PYTHON_CODE_LOOPS_H_

#include <cstddef>
#include <cstdint>

#include "interpose/probes/python/layout.h"

namespace tfleak {

struct CodeLoop {
  int begin;  // The first instruction, which in a `for` fetches the next item.
  int end;
  int header;  // An instruction on the line of the `for` or `while`.
  bool is_for;
};

struct EnclosingLoops {
  static constexpr size_t kMost = 8;
  CodeLoop loops[kMost];  // Outermost first.
  size_t count;
};

EnclosingLoops LoopsAround(const PythonLayout& layout, uintptr_t code, int instruction);

// A number that sorts a code object's instructions as one pass of a loop would run them. From 3.12
// that is not their position, because the compiler moves exception handlers behind all other code.
uint64_t RunningOrder(const PythonLayout& layout, uintptr_t code, int instruction);

}  // namespace tfleak

#endif  // TFLEAK_INTERPOSE_PROBES_PYTHON_CODE_LOOPS_H_
