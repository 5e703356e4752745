// When a process records, and what it does at its start, at a fork and at its end.

#ifndef TFLEAK_INTERPOSE_HOOKS_LIFETIME_H_
#define TFLEAK_INTERPOSE_HOOKS_LIFETIME_H_

#include "capture/records.h"

namespace tfleak {

// Does nothing the second time. Calls malloc and the loader.
void StartRecording();

// Completes the capture and, in the topmost process, has the viewer print the summary. Does nothing
// the second time, or in a vfork child. Async-signal-safe.
void FinishRecording(EndRecord end);

// Notes an exec that is about to happen, or with EndKind::kNone that it failed. Safe after vfork.
void NoteExec(EndKind kind);

}  // namespace tfleak

#endif  // TFLEAK_INTERPOSE_HOOKS_LIFETIME_H_
