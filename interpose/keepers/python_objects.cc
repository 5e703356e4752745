#include "interpose/keepers/python_objects.h"

#include "interpose/probes/python/code.h"
#include "interpose/probes/python/runtime.h"
#include "interpose/system/system.h"

namespace tfleak {
namespace {

// clang-format off
constexpr ObjectLayout kObjectLayouts[] = {
    //       tuple  frame    frame   code   generator  function  function  function  shared  lru   lru
    // minor items  globals  locals  names  frame      code      defaults  closure   keys    dict  limit
    {7,      24,    48,      360,    64,    -1,        16,       32,       48,       -1,     72,   96},
    {8,      24,    48,      360,    72,    -1,        16,       32,       48,       -1,     72,   96},
    {9,      24,    48,      360,    72,    -1,        16,       32,       48,       -1,     72,   96},
    {10,     24,    48,      352,    72,    -1,        48,       56,       72,       -1,     72,   96},
    {11,     24,    8,       72,     96,    80,        48,       56,       72,       872,    72,   96},
    {12,     24,    24,      72,     96,    72,        48,       56,       72,       880,    72,   96},
    {13,     24,    24,      72,     96,    72,        48,       56,       72,       880,    72,   96},
    {14,     32,    24,      80,     96,    72,        48,       56,       72,       880,    72,   96},
};
// clang-format on

// Before 3.11 a frame has the plain variables, the cells and the free variables, in that order.
// These are the places of their names, from code_local_names.
constexpr int kOldNameTuples[] = {0, 16, 8};

}  // namespace

PythonApi python_api{};

bool BindPythonApi() {
  PythonApi& api = python_api;
  if (api.layout != nullptr || python.layout == nullptr) return api.layout != nullptr;
  const auto bind = [](auto& pointer, const char* name) {
    return Bind(pointer, RTLD_DEFAULT, name);
  };
  const bool bound =
      bind(api.take_gil, "PyGILState_Ensure") && bind(api.release_gil, "PyGILState_Release") &&
      bind(api.modules, "PyImport_GetModuleDict") && bind(api.next_item, "PyDict_Next") &&
      bind(api.integer_value, "PyLong_AsLongLongAndOverflow") &&
      bind(api.first_interpreter, "PyInterpreterState_Head") &&
      bind(api.next_interpreter, "PyInterpreterState_Next") &&
      bind(api.first_thread, "PyInterpreterState_ThreadHead") &&
      bind(api.next_thread, "PyThreadState_Next") && bind(api.type_type, "PyType_Type") &&
      bind(api.module_type, "PyModule_Type") && bind(api.function_type, "PyFunction_Type") &&
      bind(api.cell_type, "PyCell_Type") && bind(api.frame_type, "PyFrame_Type") &&
      bind(api.weak_reference_type, "_PyWeakref_RefType");
  bind(api.disable_collector, "PyGC_Disable");
  if (bind(api.context_value, "PyContextVar_Get"))
    bind(api.context_variable_type, "PyContextVar_Type");
  for (const ObjectLayout& layout : kObjectLayouts) {
    if (bound && layout.minor == python.layout->minor) api.layout = &layout;
  }
  return api.layout != nullptr;
}

bool IsInstance(uintptr_t object, const void* type) {
  uintptr_t base = TypeOf(object);
  while (base != 0 && base != AddressOf(type)) base = BaseOfType(base);
  return base != 0;
}

bool IsInstanceOfNamed(uintptr_t object, std::string_view type_name) {
  uintptr_t base = TypeOf(object);
  while (base != 0 && NameOfType(base) != type_name) base = BaseOfType(base);
  return base != 0;
}

std::string_view NameOfType(uintptr_t type) { return Load<const char*>(type + 24); }

std::string_view TextOf(uintptr_t string) {
  static char buffer[1024];
  if (string == 0 || !Has(string, kStringType)) return {};
  return Utf8Of(*python.layout, string, buffer, sizeof buffer);
}

uintptr_t AttributesOf(uintptr_t object) {
  constexpr uintptr_t kTypeDictOffset = 288;
  constexpr uintptr_t kManagedDictBefore = 24;
  uintptr_t dict = 0;
  if (python_api.layout->minor >= 11 && Has(object, kManagedDict)) {
    dict = Load(object - kManagedDictBefore);
  } else if (const auto offset = Load<ptrdiff_t>(TypeOf(object) + kTypeDictOffset); offset > 0) {
    dict = Load(object + offset);
  }
  return dict != 0 && dict % 2 == 0 && Has(dict, kDictType) ? dict : 0;
}

InlineAttributes::InlineAttributes(uintptr_t object) {
  const ObjectLayout& layout = *python_api.layout;
  if (layout.type_shared_keys < 0 || !Has(object, kManagedDict)) return;
  if (layout.minor == 11) values_ = Load(object - 32);
  if (layout.minor == 12 && Load(object - 24) % 2 != 0) values_ = Load(object - 24) + 1;
  if (layout.minor >= 13 && Has(object, kInlineValues)) {
    values_ = object + BasicSizeOfType(TypeOf(object)) + 8;
  }
  const uintptr_t keys = Load(TypeOf(object) + layout.type_shared_keys);
  if (values_ == 0 || keys == 0) return;
  entries_ = keys + 32 + (uintptr_t{1} << Load<uint8_t>(keys + 9));
  size_ = Load(keys + 24);
}

uintptr_t ItemOf(uintptr_t dict, std::string_view key) {
  uintptr_t one = 0;
  uintptr_t value = 0;
  for (ptrdiff_t at = 0; dict != 0 && python_api.next_item(dict, &at, &one, &value) != 0;) {
    if (TextOf(one) == key) return value;
  }
  return 0;
}

PythonFrame PythonFrame::Inside(uintptr_t object) {
  const int in_generator = python_api.layout->generator_frame;
  if (Is(object, python_api.frame_type)) {
    return PythonFrame(in_generator < 0 ? object : Load(object + 24));
  }
  const std::string_view type = NameOfType(TypeOf(object));
  const bool is_generator = type == "generator" || type == "coroutine" || type == "async_generator";
  return PythonFrame(is_generator && in_generator >= 0 ? object + in_generator : 0);
}

PythonFrame PythonFrame::InnermostOf(uintptr_t thread) {
  const PythonLayout& layout = *python.layout;
  const uintptr_t frame = Load(thread + layout.thread_frame);
  return PythonFrame(frame != 0 && layout.cframe_frame >= 0 ? Load(frame + layout.cframe_frame)
                                                            : frame);
}

PythonFrame PythonFrame::caller() const {
  return PythonFrame(Load(frame_ + python.layout->frame_caller));
}

uintptr_t PythonFrame::code() const {
  constexpr uint8_t kFirstEntryOwner = 3;
  const PythonLayout& layout = *python.layout;
  if (layout.minor >= 12 && Load<uint8_t>(frame_ + layout.frame_owner) >= kFirstEntryOwner)
    return 0;
  const uintptr_t code = Load(frame_ + layout.frame_code) & ~uintptr_t{3};
  return code != 0 && Is(code, python.code_type) ? code : 0;
}

uintptr_t PythonFrame::globals() const { return Load(frame_ + python_api.layout->frame_globals); }
uintptr_t PythonFrame::file() const { return Load(code() + python.layout->code_file); }
uintptr_t PythonFrame::function() const { return Load(code() + python.layout->code_name); }
size_t PythonFrame::variable_count() const { return VariableCount(code()); }

size_t PythonFrame::slot_count() const {
  return variable_count() + Load<uint32_t>(code() + python.layout->code_stack_size);
}

uintptr_t PythonFrame::Slot(size_t index) const {
  // From 3.14 the low bits tell a borrowed reference, and 3 a bare integer.
  const uintptr_t word = Load(frame_ + python_api.layout->frame_locals + 8 * index);
  return word % 4 == 3 ? 0 : word & ~uintptr_t{3};
}

size_t PythonFrame::VariableCount(uintptr_t code) {
  const uintptr_t names = code + python_api.layout->code_local_names;
  if (python.layout->has_inline_frames()) return SizeOf(Load(names));
  size_t count = 0;
  for (const int offset : kOldNameTuples) count += SizeOf(Load(names + offset));
  return count;
}

uintptr_t PythonFrame::NameOfVariable(uintptr_t code, size_t index) {
  for (const int offset : kOldNameTuples) {
    const uintptr_t names = Load(code + python_api.layout->code_local_names + offset);
    if (index < SizeOf(names)) return TupleItem(names, index);
    index -= SizeOf(names);
  }
  return 0;
}

uintptr_t PythonFrame::NameInClosure(uintptr_t function, size_t index) {
  const uintptr_t code = Load(function + python_api.layout->function_code);
  const size_t cells = SizeOf(Load(function + python_api.layout->function_closure));
  return NameOfVariable(code, VariableCount(code) - cells + index);
}

}  // namespace tfleak
