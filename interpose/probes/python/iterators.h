// How far a running `for` loop has come, read from its iterator on the frame's value stack. This
// shows the passes of an outer loop that makes no call of its own. Every read is checked, because
// slots above the top of the stack hold dead objects. Does not allocate.

#ifndef TFLEAK_INTERPOSE_PROBES_PYTHON_ITERATORS_H_
#define TFLEAK_INTERPOSE_PROBES_PYTHON_ITERATORS_H_

#include <cstdint>

#include "interpose/recording/python_stacks.h"
#include "interpose/system/thread_state.h"

namespace tfleak {

// The slot of the iterator of the frame's `ordinal`-th enclosing `for`, from 0. -1 if not found.
int FindIteratorSlot(const PythonStacks::LiveFrame& frame, int ordinal);

// Progress goes up by one with each item. There is a reading only for range, list, tuple and
// enumerate. `trusted` is an iterator that was read before and needs no check.
LoopPosition::Reading ReadProgress(const PythonStacks::LiveFrame& frame, int slot,
                                   uintptr_t trusted);

// Whether an iterator that gave a reading has no more items.
bool IsAtLastItem(uintptr_t iterator);

}  // namespace tfleak

#endif  // TFLEAK_INTERPOSE_PROBES_PYTHON_ITERATORS_H_
