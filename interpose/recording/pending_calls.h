// Work that needs the GIL, queued with Py_AddPendingCall. It runs on the main thread, between two
// instructions, just like a signal handler. Everything here is safe inside malloc.

#ifndef TFLEAK_INTERPOSE_RECORDING_PENDING_CALLS_H_
#define TFLEAK_INTERPOSE_RECORDING_PENDING_CALLS_H_

namespace tfleak {

enum PendingWork : unsigned {
  kImportModules = 1,     // `gc` and `atexit`, for an older Python.
  kInstallCallbacks = 2,  // One in each of those modules.
  kLookForTensorFlow = 4,
  kListenForStop = 8,
  kCollectGarbage = 16,
  kSearchKeepers = 32,
  kStartFileThread = 64,
  kHookArrow = 128,
  kRunFirstAtExit = 256,
};

// `queue` calls Py_AddPendingCall and returns whether that worked. `setup` is the work that
// RequestSetup asks for again and again, until FinishSetup says that it is done.
void EnablePendingCalls(bool (*queue)(), unsigned setup);

// Does nothing, and returns false, off the main thread or with no interpreter.
bool RequestPendingWork(unsigned work);
// The same for that part of `work` which is unfinished setup.
bool RequestSetup(unsigned work);

// Adds to the unfinished setup, from any thread.
void AddSetup(unsigned work);

// For the pending call itself.
unsigned TakePendingWork();
void FinishSetup(unsigned work);

}  // namespace tfleak

#endif  // TFLEAK_INTERPOSE_RECORDING_PENDING_CALLS_H_
