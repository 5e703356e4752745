// The CPython in this process, found by name at run time.

#ifndef TFLEAK_INTERPOSE_PROBES_PYTHON_RUNTIME_H_
#define TFLEAK_INTERPOSE_PROBES_PYTHON_RUNTIME_H_

#include <cstdint>
#include <string_view>

#include "interpose/probes/python/layout.h"

namespace tfleak {

struct PythonRuntime {
  std::string_view version;    // "3.12.1"; empty if there is no CPython.
  const PythonLayout* layout;  // Null if its frames cannot be read.
  int (*is_initialized)();
  void* (*this_thread_state)();
  void* (*main_interpreter)();
  void* (*newest_interpreter)();
  void* (*interpreter_of)(void* thread_state);  // From 3.9.
  const void* code_type;
  const void* string_type;
  const void* bytes_type;
  const void* range_iterator_type;
  const void* list_iterator_type;
  const void* tuple_iterator_type;
  const void* enumerate_type;

  bool running() const { return !version.empty() && is_initialized() != 0; }
};

// NOLINTNEXTLINE(bugprone-dynamic-static-initializers): it is zero-filled.
extern PythonRuntime python;

// Fills in `python` and returns whether there is one. Call outside malloc, before recording starts.
bool FindPython();

// Neither needs the GIL, and both are safe inside malloc.
bool HasSubinterpreter();
// Whether this thread's calls into Python may reach a subinterpreter. Callbacks would then go to
// the wrong one, and before 3.12 PyGILState_Ensure would wait for a GIL that the thread already
// holds.
bool MayBeInSubinterpreter();

}  // namespace tfleak

#endif  // TFLEAK_INTERPOSE_PROBES_PYTHON_RUNTIME_H_
