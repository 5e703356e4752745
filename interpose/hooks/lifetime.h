// When a process records, and what it does at its start, at a fork and at its end.

#ifndef TFLEAK_INTERPOSE_HOOKS_LIFETIME_H_
#define TFLEAK_INTERPOSE_HOOKS_LIFETIME_H_

#include "capture/records.h"
#include "interpose/recording/settings.h"

namespace tfleak {

// Begins the recording that the environment asks for. Does nothing the second time, or once
// BeginRecording has been called. Calls malloc and the loader.
void StartRecording();

// Begins a recording with these settings, in a process of any age. It reads and sets no variable,
// and leaves the allocator as it is. Returns false if one is running. Calls malloc and the loader.
bool BeginRecording(const Settings& wanted);

// Completes and unlocks the capture, and returns whether there is one. The hooks then pass every
// call through, until BeginRecording. The recording's tables stay mapped, since other threads may
// still be reading them.
bool EndRecording(EndRecord end);

// Completes the capture and, in the topmost process, has the viewer print the summary. Does nothing
// the second time, or in a vfork child. Async-signal-safe, unless it `may_flush` C's streams.
void FinishRecording(EndRecord end, bool may_flush = false);

// Notes an exec that is about to happen, or with EndKind::kNone that it failed. Safe after vfork.
void NoteExec(EndKind kind);

}  // namespace tfleak

#endif  // TFLEAK_INTERPOSE_HOOKS_LIFETIME_H_
