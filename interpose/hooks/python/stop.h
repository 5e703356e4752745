// Stops the job for TFLEAK_STOP_AFTER, by raising an exception in the thread of the counted loop.
//
// The recorder sees a pass only at its first call into TensorFlow, when a file may be open already.
// So the last pass runs under a trace function, which raises as the loop comes round to its header,
// and then follows the exception out to see whether the job catches it. The exception is both a
// KeyboardInterrupt, so that the job's handlers for Ctrl-C run, and a SystemExit, so that it ends
// Python quietly. Nothing has a time limit.

#ifndef TFLEAK_INTERPOSE_HOOKS_PYTHON_STOP_H_
#define TFLEAK_INTERPOSE_HOOKS_PYTHON_STOP_H_

#include "capture/records.h"
#include "interpose/recording/settings.h"

namespace tfleak {

// Call on the loop's thread, outside malloc, with or without the GIL, when StopRule says so.
void StopCountedLoop(bool spare_open_files);

// Installs the Python handler by which the stop of another thread or process reaches the main
// thread. Call there, with the GIL. Returns false if it is too early.
bool ListenForStop();

// Call last of all as the process ends. If it was stopped, this tells its parent, and may end it by
// SIGINT as Python does after Ctrl-C. Async-signal-safe, unless it `may_flush` C's streams first.
void PassStopOnAtExit(EndRecord end, const Settings& settings, bool may_flush);

// For a forked child, which has no part in its parent's stop.
void ForgetStop();

}  // namespace tfleak

#endif  // TFLEAK_INTERPOSE_HOOKS_PYTHON_STOP_H_
