// Prints a row of interpose/probes/python/layout.cc as the headers of one CPython have it. It is C,
// because the internal headers are not valid C++.

#define Py_BUILD_CORE 1
#include <Python.h>
#include <frameobject.h>
#include <stddef.h>
#if PY_MINOR_VERSION >= 14
#include <internal/pycore_interpframe_structs.h>
#elif PY_MINOR_VERSION >= 11
#include <internal/pycore_frame.h>
#endif

#define THREAD(field) offsetof(PyThreadState, field)
#define CODE(field) offsetof(PyCodeObject, field)
#if PY_MINOR_VERSION >= 11
#define FRAME(field) offsetof(_PyInterpreterFrame, field)
#else
#define FRAME(field) offsetof(PyFrameObject, field)
#endif

_Static_assert(offsetof(PyObject, ob_type) == 8 && offsetof(PyVarObject, ob_size) == 16 &&
                   offsetof(PyBytesObject, ob_sval) == 32 && offsetof(PyASCIIObject, state) == 32 &&
                   offsetof(PyTypeObject, tp_iternext) == 224,
               "the offsets that layout.h takes to be the same in every version");
#if PY_MINOR_VERSION == 7
_Static_assert(THREAD(overflowed) == 36, "kThreadOverflowed");
#else
_Static_assert(offsetof(PyTypeObject, tp_vectorcall_offset) == 56, "kTypeVectorcallOffset");
#endif

int main(void) {
  const long row[] = {
    PY_MINOR_VERSION,
#if PY_MINOR_VERSION >= 13
    THREAD(current_frame), -1, FRAME(previous), FRAME(f_executable), FRAME(instr_ptr),
#elif PY_MINOR_VERSION >= 11
    THREAD(cframe), offsetof(_PyCFrame, current_frame), FRAME(previous), FRAME(f_code),
    FRAME(prev_instr),
#else
    THREAD(frame), -1, FRAME(f_back), FRAME(f_code), FRAME(f_lasti),
#endif
#if PY_MINOR_VERSION >= 11
    FRAME(localsplus), FRAME(localsplus), FRAME(owner),
#else
    FRAME(f_localsplus), FRAME(f_valuestack), -1,
#endif
    CODE(co_filename), CODE(co_name), CODE(co_firstlineno),
#if PY_MINOR_VERSION >= 11
    CODE(co_linetable), CODE(co_code_adaptive), CODE(co_stacksize), CODE(co_nlocalsplus),
#elif PY_MINOR_VERSION == 10
    CODE(co_linetable), CODE(co_code), CODE(co_stacksize), -1,
#else
    CODE(co_lnotab), CODE(co_code), CODE(co_stacksize), -1,
#endif
    CODE(co_flags),
#if PY_MINOR_VERSION >= 11
    CODE(co_exceptiontable),
#else
    -1,
#endif
    sizeof(PyASCIIObject), sizeof(PyCompactUnicodeObject)};
  for (size_t i = 0; i < sizeof row / sizeof *row; ++i) printf("%ld\n", row[i]);
}
