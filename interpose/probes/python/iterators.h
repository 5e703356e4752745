// How far a running `for` loop has come, read from its iterator on the frame's value stack. This
// shows the passes of an outer loop that makes no call of its own. Every read is checked, because
// slots above the top of the stack hold dead objects. Does not allocate.

#ifndef TFLEAK_INTERPOSE_PROBES_PYTHON_ITERATORS_H_
#define TFLEAK_INTERPOSE_PROBES_PYTHON_ITERATORS_H_

#include <cstdint>

#include "interpose/probes/python/layout.h"
#include "interpose/system/loop_position.h"

namespace tfleak {

// The slot of the iterator of the frame's `ordinal`-th enclosing `for`, from 0. -1 if not found.
int FindIteratorSlot(const LiveFrame& frame, int ordinal);

uintptr_t AddressOfSlot(const LiveFrame& frame, int slot);

// Progress goes up by one with each item. There is a reading only for range, list, tuple and
// enumerate.
LoopPosition::Reading ReadProgress(uintptr_t slot_address);
inline LoopPosition::Reading ReadProgress(const LiveFrame& frame, int slot) {
  return ReadProgress(AddressOfSlot(frame, slot));
}
// An address that held an iterator is read again unchecked. Call this before it may be unmapped.
void ForgetIterators();

// How many more items an iterator that gave a reading has. -1 if that is not known.
int64_t ItemsLeft(uintptr_t iterator);
inline bool IsAtLastItem(uintptr_t iterator) { return ItemsLeft(iterator) == 0; }

// Mixes into `hash` where a frame stands and which objects its variables refer to. None of that
// changes while the frame waits for a call to return, so another hash means another call.
uint64_t HashFrame(const LiveFrame& frame, uint64_t hash);

}  // namespace tfleak

#endif  // TFLEAK_INTERPOSE_PROBES_PYTHON_ITERATORS_H_
