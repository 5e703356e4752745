#include "interpose/hooks/python/api.h"

#include "interpose/system/system.h"

namespace tfleak::py {
namespace {

bool bound;

}  // namespace

Api api;

bool BindApi() {
  bool all = true;
  const auto bind = [&](auto& pointer, const char* name) {
    all = Bind(pointer, RTLD_DEFAULT, name) && all;
  };
  bind(api.add_pending_call, "Py_AddPendingCall");
  bind(api.as_long, "PyLong_AsLong");
  bind(api.as_utf8, "PyUnicode_AsUTF8");
  bind(api.at_exit, "Py_AtExit");
  bind(api.attribute, "PyObject_GetAttrString");
  bind(api.build, "Py_BuildValue");
  bind(api.call, "PyObject_CallFunction");
  bind(api.call_method, "PyObject_CallMethod");
  bind(api.clear_error, "PyErr_Clear");
  bind(api.compare, "PyUnicode_CompareWithASCIIString");
  bind(api.contains, "PySequence_Contains");
  bind(api.current_frame, "PyEval_GetFrame");
  bind(api.handled_exception, "PyErr_GetExcInfo");
  bind(api.import, "PyImport_ImportModule");
  bind(api.item, "PyDict_GetItemString");
  bind(api.keyboard_interrupt, "PyExc_KeyboardInterrupt");
  bind(api.list_item, "PyList_GetItem");
  bind(api.modules, "PyImport_GetModuleDict");
  bind(api.new_exception, "PyErr_NewException");
  bind(api.new_function, "PyCFunction_NewEx");
  bind(api.none, "_Py_NoneStruct");
  bind(api.parse, "PyArg_ParseTuple");
  bind(api.raise, "PyErr_SetObject");
  bind(api.release, "Py_DecRef");
  bind(api.restore_gil, "PyGILState_Release");
  bind(api.set_trace, "PyEval_SetTrace");
  bind(api.system_attribute, "PySys_GetObject");
  bind(api.system_exit, "PyExc_SystemExit");
  bind(api.take_gil, "PyGILState_Ensure");
  bind(api.tuple_item, "PyTuple_GetItem");
  return bound = all;
}

bool IsBound() { return bound; }

bool Succeeded(Object* result) {
  if (result == nullptr) api.clear_error();
  api.release(result);
  return result != nullptr;
}

Object* Borrow(Object* object, const char* name) {
  Object* value = object == nullptr ? nullptr : api.attribute(object, name);
  return Succeeded(value) && value != api.none ? value : nullptr;
}

}  // namespace tfleak::py
