// Questions about the calling thread's Python frame objects. They need the GIL. No reference is
// kept: a frame lives as long as it runs, and a reference would keep its files open for longer.

#ifndef TFLEAK_INTERPOSE_HOOKS_PYTHON_FRAMES_H_
#define TFLEAK_INTERPOSE_HOOKS_PYTHON_FRAMES_H_

#include <cstddef>

#include "interpose/hooks/python/api.h"

namespace tfleak::py {

// Null for the outermost frame.
inline Object* CallerOf(Object* frame) { return Borrow(frame, "f_back"); }

// In 16-bit words.
int InstructionOf(Object* frame);
int LineOf(Object* frame);

// At a trace function's event for a return, whose argument is `value`: whether an exception is what
// ends the frame.
bool IsUnwinding(Object* frame, Object* value);

// The outermost frame of the task that `frame` belongs to. The task is the thread's whole stack, or
// the part that a thread, a worker process, a pool or a test runner has called.
Object* OutermostOfTask(Object* frame);

// The outermost of the innermost run of frames that are the user's or the frameworks', up to the
// server or pool that has called them.
Object* HandlerOf(Object* frame);

// Whether `frame` is joining a thread that has ended. Before 3.9.8, an exception there leaves the
// thread's lock taken, and Python waits for it for ever as it exits.
bool IsEndingJoin(Object* frame);

// Whether the main thread, which runs `frame`, is past its script and only waits or cleans up.
bool ScriptIsOver(Object* frame);

// Whether the user's code, in `frame` or its callers, names a training function that is not
// running.
bool MentionsTraining(Object* frame);

}  // namespace tfleak::py

#endif  // TFLEAK_INTERPOSE_HOOKS_PYTHON_FRAMES_H_
