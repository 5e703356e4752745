// The functions of CPython that the hooks call, found by name at run time. All but PyEval_SetTrace
// and PyUnicode_AsUTF8 are in its stable interface. They need the GIL, unless Python's
// documentation says otherwise.

#ifndef TFLEAK_INTERPOSE_HOOKS_PYTHON_API_H_
#define TFLEAK_INTERPOSE_HOOKS_PYTHON_API_H_

#include <sys/types.h>

#include <cstddef>

namespace tfleak::py {

struct Object;

struct Method {
  const char* name;
  Object* (*function)(Object* self, Object* arguments);
  int flags;
  const char* documentation;
};

inline constexpr int kPositionalArguments = 1;

using TraceFunction = int (*)(Object* argument, Object* frame, int event, Object* value);

struct Api {
  int (*add_pending_call)(int (*function)(void*), void* argument);
  int (*at_exit)(void (*function)());
  int (*take_gil)();
  void (*restore_gil)(int state);
  Object* (*import)(const char* name);
  Object* (*modules)();
  Object* (*attribute)(Object* object, const char* name);
  Object* (*system_attribute)(const char* name);
  Object* (*call)(Object* function, const char* format, ...);
  Object* (*call_method)(Object* object, const char* name, const char* format, ...);
  Object* (*new_function)(Method* method, Object* self, Object* module);
  Object* (*new_exception)(const char* name, Object* bases, Object* dictionary);
  Object* (*build)(const char* format, ...);
  int (*parse)(Object* arguments, const char* format, ...);
  int (*compare)(Object* string, const char* ascii);
  Object* (*item)(Object* dictionary, const char* key);
  Object* (*tuple_item)(Object* tuple, ssize_t index);
  Object* (*list_item)(Object* list, ssize_t index);
  const char* (*as_utf8)(Object* string);
  int (*contains)(Object* sequence, Object* value);
  long (*as_long)(Object* number);  // NOLINT(google-runtime-int): Python's signature.
  void (*release)(Object* object);
  void (*clear_error)();
  void (*raise)(Object* type, Object* value);
  void (*handled_exception)(Object** type, Object** value, Object** traceback);
  Object* (*current_frame)();
  void (*set_trace)(TraceFunction function, Object* argument);
  Object* none;
  Object** system_exit;
  Object** keyboard_interrupt;
};

// NOLINTNEXTLINE(bugprone-dynamic-static-initializers): it is zero-filled.
extern Api api;

// Fills in `api`. Call outside malloc. Returns whether all of it was found, as IsBound then does.
bool BindApi();
bool IsBound();

// Takes a call's result. Returns whether there was one, and leaves no exception behind.
bool Succeeded(Object* result);

// An attribute that something else keeps alive. Null if there is none, or if it is None.
Object* Borrow(Object* object, const char* name);

}  // namespace tfleak::py

#endif  // TFLEAK_INTERPOSE_HOOKS_PYTHON_API_H_
