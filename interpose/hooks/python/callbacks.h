// Carries out the work of recording/pending_calls.h, and owns the callbacks in `gc` and `atexit`.

#ifndef TFLEAK_INTERPOSE_HOOKS_PYTHON_CALLBACKS_H_
#define TFLEAK_INTERPOSE_HOOKS_PYTHON_CALLBACKS_H_

namespace tfleak {

// Call once after FindPython, outside malloc.
void PreparePythonCallbacks(bool listen_for_stop);

// For a recording that begins and ends while the job runs. They need the GIL, on any thread.
void InstallPythonCallbacks();
void RemovePythonCallbacks();

}  // namespace tfleak

#endif  // TFLEAK_INTERPOSE_HOOKS_PYTHON_CALLBACKS_H_
