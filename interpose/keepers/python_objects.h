// Reads CPython's objects in the searching process, which holds a copy of the GIL. Nothing here
// allocates, changes a reference count or runs Python code. A wrong address may fault.

#ifndef TFLEAK_INTERPOSE_KEEPERS_PYTHON_OBJECTS_H_
#define TFLEAK_INTERPOSE_KEEPERS_PYTHON_OBJECTS_H_

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "interpose/system/raw_memory.h"

namespace tfleak {

// What the search reads beyond PythonLayout. Offsets in bytes; -1 where there is no such field.
struct ObjectLayout {
  int minor;
  int tuple_items;
  int frame_globals;
  int frame_locals;
  int code_local_names;  // Before 3.11, those of the free and the cell variables follow.
  int generator_frame;   // Where it is no object of its own.
  int function_code;
  int function_defaults;
  int function_closure;
  int type_shared_keys;  // The names of an instance's attributes while it has no dict.
  int lru_cache_dict;
  int lru_cache_limit;
};

// The part of Python's API that the search calls.
struct PythonApi {
  const ObjectLayout* layout;
  int (*take_gil)();
  void (*release_gil)(int state);
  int (*disable_collector)();  // From 3.10. Only for the searching process.
  uintptr_t (*modules)();
  int (*next_item)(uintptr_t dict, ptrdiff_t* position, uintptr_t* key, uintptr_t* value);
  uintptr_t (*first_interpreter)();
  uintptr_t (*next_interpreter)(uintptr_t interpreter);
  uintptr_t (*first_thread)(uintptr_t interpreter);
  uintptr_t (*next_thread)(uintptr_t thread);
  int64_t (*integer_value)(uintptr_t integer, int* overflow);
  int (*context_value)(uintptr_t variable, uintptr_t otherwise, uintptr_t* value);
  const void* context_variable_type;
  const void* type_type;
  const void* module_type;
  const void* function_type;
  const void* cell_type;
  const void* frame_type;
  const void* weak_reference_type;
};

// NOLINTNEXTLINE(bugprone-dynamic-static-initializers): it is zero-filled.
extern PythonApi python_api;

// Fills in `python_api`, and returns whether this CPython can be searched. Call in the job.
bool BindPythonApi();

// Bits of tp_flags.
enum TypeFlag : uint64_t {
  kInlineValues = 1 << 2,
  kManagedDict = 1 << 4,
  kHeapType = 1 << 9,
  kReadyType = 1 << 12,
  kCollectedType = 1 << 14,
  kIntType = 1 << 24,
  kListType = 1 << 25,
  kTupleType = 1 << 26,
  kBytesType = 1 << 27,
  kStringType = 1 << 28,
  kDictType = 1 << 29,
  kExceptionType = 1 << 30,
  kTypeType = uint64_t{1} << 31,
};

inline uintptr_t TypeOf(uintptr_t object) { return Load(object + 8); }
inline uint64_t FlagsOfType(uintptr_t type) { return Load(type + 168); }
inline uintptr_t BaseOfType(uintptr_t type) { return Load(type + 256); }
inline size_t BasicSizeOfType(uintptr_t type) { return Load(type + 32); }
inline bool Has(uintptr_t object, uint64_t flags) {
  return (FlagsOfType(TypeOf(object)) & flags) != 0;
}
inline bool Is(uintptr_t object, const void* type) { return TypeOf(object) == AddressOf(type); }
inline size_t SizeOf(uintptr_t object) { return Load(object + 16); }
inline uintptr_t TupleItem(uintptr_t tuple, size_t index) {
  return Load(tuple + python_api.layout->tuple_items + 8 * index);
}
// Negative if the object is immortal.
inline int32_t ReferenceCountOf(uintptr_t object) { return Load<int32_t>(object); }

bool IsInstance(uintptr_t object, const void* type);
// Whether its type, or a base of that, has this tp_name.
bool IsInstanceOfNamed(uintptr_t object, std::string_view type_name);
std::string_view NameOfType(uintptr_t type);
inline bool IsSet(uintptr_t object) {
  return IsInstanceOfNamed(object, "set") || IsInstanceOfNamed(object, "frozenset");
}
inline bool IsDeque(uintptr_t object) { return IsInstanceOfNamed(object, "collections.deque"); }
inline bool IsThreadLocal(uintptr_t object) { return IsInstanceOfNamed(object, "_thread._local"); }

// A str in UTF-8, valid until the next call. Empty for anything else.
std::string_view TextOf(uintptr_t string);

// The dict of its attributes, or 0.
uintptr_t AttributesOf(uintptr_t object);
// The value for a key that is a str, or 0.
uintptr_t ItemOf(uintptr_t dict, std::string_view key);

// From 3.11 an instance has only an array of values until someone asks for its dict.
class InlineAttributes {
 public:
  explicit InlineAttributes(uintptr_t object);

  size_t size() const { return size_; }
  uintptr_t name(size_t index) const { return Load(entries_ + 16 * index); }
  uintptr_t value(size_t index) const { return Load(values_ + 8 * index); }

 private:
  size_t size_ = 0;
  uintptr_t entries_ = 0;
  uintptr_t values_ = 0;
};

template <typename Visit>
void ForEachItem(uintptr_t dict, Visit visit) {
  uintptr_t key = 0;
  uintptr_t value = 0;
  for (ptrdiff_t at = 0; python_api.next_item(dict, &at, &key, &value) != 0;) visit(key, value);
}

// Visits what the object tells Python's collector that it refers to.
template <typename Visit>
void ForEachReferent(uintptr_t object, Visit visit) {
  using Visitor = int (*)(uintptr_t, Visit*);
  const auto traverse = Load<int (*)(uintptr_t, Visitor, Visit*)>(TypeOf(object) + 184);
  if (!Has(object, kCollectedType) || traverse == nullptr) return;
  // NumPy allocates types that are not heap types, and traversing one aborts.
  const auto is_collected = Load<int (*)(uintptr_t)>(TypeOf(object) + 328);
  if (is_collected != nullptr && is_collected(object) == 0) return;
  traverse(
      object,
      [](uintptr_t referent, Visit* call) {
        (*call)(referent);
        return 0;
      },
      &visit);
}

// A frame that runs, or that a generator or a traceback keeps.
class PythonFrame {
 public:
  // The frame of a frame object or a generator; for any other object, one that is false.
  static PythonFrame Inside(uintptr_t object);
  static PythonFrame InnermostOf(uintptr_t thread);

  explicit operator bool() const { return frame_ != 0; }
  PythonFrame caller() const;
  uintptr_t code() const;  // 0 for a frame that stands for a call from C.
  uintptr_t globals() const;
  uintptr_t file() const;
  uintptr_t function() const;
  // The slots of the variables come first, then those of the value stack, of which some are stale.
  size_t variable_count() const;
  size_t slot_count() const;
  uintptr_t Slot(size_t index) const;
  uintptr_t NameOfVariable(size_t index) const { return NameOfVariable(code(), index); }

  // The name of a cell in a function's closure.
  static uintptr_t NameInClosure(uintptr_t function, size_t index);

 private:
  explicit PythonFrame(uintptr_t frame) : frame_(frame) {}
  static size_t VariableCount(uintptr_t code);
  static uintptr_t NameOfVariable(uintptr_t code, size_t index);

  uintptr_t frame_;
};

}  // namespace tfleak

#endif  // TFLEAK_INTERPOSE_KEEPERS_PYTHON_OBJECTS_H_
