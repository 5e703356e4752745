#include "interpose/probes/python/runtime.h"

#include "interpose/system/system.h"

namespace tfleak {

PythonRuntime python{};  // Without the braces a constructor would run, perhaps after FindPython.

bool FindPython() {
  const char* (*get_version)() = nullptr;
  if (!Bind(get_version, RTLD_DEFAULT, "Py_GetVersion") ||
      !Bind(python.is_initialized, RTLD_DEFAULT, "Py_IsInitialized")) {
    return false;
  }
  std::string_view numbers = python.version = Before(get_version(), ' ');
  const uint64_t major = TakeNumber(numbers);
  const auto minor = static_cast<int>(TakeNumber(numbers));
  // The objects of a free-threaded build have a longer header, and before 3.13 so do those of a
  // build that traces references.
  const void* sign = nullptr;
  const bool long_headers =
      Bind(sign, RTLD_DEFAULT, minor < 13 ? "_Py_ForgetReference" : "_Py_DecRefShared");
  const bool readable =
      major == 3 && !long_headers &&
      Bind(python.this_thread_state, RTLD_DEFAULT, "PyGILState_GetThisThreadState") &&
      Bind(python.code_type, RTLD_DEFAULT, "PyCode_Type") &&
      Bind(python.string_type, RTLD_DEFAULT, "PyUnicode_Type") &&
      Bind(python.bytes_type, RTLD_DEFAULT, "PyBytes_Type");
  python.layout = readable ? FindPythonLayout(minor) : nullptr;
  Bind(python.main_interpreter, RTLD_DEFAULT, "PyInterpreterState_Main");
  Bind(python.newest_interpreter, RTLD_DEFAULT, "PyInterpreterState_Head");
  Bind(python.interpreter_of, RTLD_DEFAULT, "PyThreadState_GetInterpreter");
  Bind(python.range_iterator_type, RTLD_DEFAULT, "PyRangeIter_Type");
  Bind(python.list_iterator_type, RTLD_DEFAULT, "PyListIter_Type");
  Bind(python.tuple_iterator_type, RTLD_DEFAULT, "PyTupleIter_Type");
  Bind(python.enumerate_type, RTLD_DEFAULT, "PyEnum_Type");
  return true;
}

bool HasSubinterpreter() {
  return python.main_interpreter != nullptr && python.newest_interpreter != nullptr &&
         python.newest_interpreter() != python.main_interpreter();
}

bool MayBeInSubinterpreter() {
  // Only from 3.12 does a thread's own state follow it from one interpreter to another.
  constexpr int kFirstToFollow = 12;
  if (!HasSubinterpreter()) return false;
  if (python.layout == nullptr || python.layout->minor < kFirstToFollow) return true;
  void* const thread = python.this_thread_state();
  return thread != nullptr && python.interpreter_of(thread) != python.main_interpreter();
}

}  // namespace tfleak
