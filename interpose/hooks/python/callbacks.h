// The little that the recorder asks of the interpreter itself. It runs as a pending call: on the
// main thread, with the GIL, between two instructions, just like a signal handler.

#ifndef TFLEAK_INTERPOSE_HOOKS_PYTHON_CALLBACKS_H_
#define TFLEAK_INTERPOSE_HOOKS_PYTHON_CALLBACKS_H_

namespace tfleak {

enum Errand : unsigned {
  // Adds a callback to `gc` and one to `atexit`, once, and looks for TensorFlow.
  kLookAround = 1,
  kCollect = 2,
  kCollectIfEnabled = 4,
  // Ends the recording and raises SystemExit.
  kStopJob = 8,
  kImport = 16,
  kSearchKeepers = 32,
};

// Call once after FindPython, outside malloc. `may_collect` false leaves out the last collection.
void PrepareErrands(bool may_collect);

// Safe inside malloc. Does nothing, and returns false, off the main thread or with no interpreter.
bool RequestErrands(unsigned errands);

// Has `gc` and `atexit` imported, once, if this Python needs that. Safe inside malloc; call it
// early and often.
void RequestImports();

// Whether kLookAround has added the callbacks.
bool WatchesCollections();

}  // namespace tfleak

#endif  // TFLEAK_INTERPOSE_HOOKS_PYTHON_CALLBACKS_H_
