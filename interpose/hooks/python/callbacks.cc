#include "interpose/hooks/python/callbacks.h"

#include <algorithm>
#include <atomic>

#include "interpose/hooks/lifetime.h"
#include "interpose/hooks/python/pymalloc.h"
#include "interpose/hooks/tensorflow/install.h"
#include "interpose/keepers/search.h"
#include "interpose/probes/python/runtime.h"
#include "interpose/recording/recorder.h"
#include "interpose/system/raw_memory.h"
#include "interpose/system/system.h"

namespace tfleak {
namespace {

struct Object;

struct Method {
  const char* name;
  Object* (*function)(Object* self, Object* arguments);
  int flags;
  const char* documentation;
};

// All of it is in Python's stable interface.
struct {
  int (*add_pending_call)(int (*function)(void*), void* argument);
  int (*at_exit)(void (*function)());
  Object* (*import)(const char* name);
  Object* (*modules)();
  Object* (*attribute)(Object* object, const char* name);
  Object* (*system_attribute)(const char* name);
  Object* (*call_method)(Object* object, const char* name, const char* format, ...);
  Object* (*new_function)(Method* method, Object* self, Object* module);
  Object* (*build)(const char* format, ...);
  int (*parse)(Object* arguments, const char* format, ...);
  int (*compare)(Object* string, const char* ascii);
  Object* (*item)(Object* dictionary, const char* key);
  long (*as_long)(Object* number);  // NOLINT(google-runtime-int): Python's signature.
  void (*release)(Object* object);
  void (*clear_error)();
  void (*raise)(Object* type);
  Object** system_exit;
  Object** keyboard_interrupt;
} api;

constexpr int kPositionalArguments = 1;
constexpr int kOldestGeneration = 2;
// From this minor version, `gc` and `atexit` keep their state in the interpreter, so any copy of
// them will do.
constexpr int kFirstWithSharedState = 10;

bool prepared;
bool may_collect_at_end;
std::atomic<bool> must_import;
std::atomic<bool> watching;
std::atomic<unsigned> requested;
Object* gc_module;

// Takes a call's result. Returns whether there was one, and leaves no exception behind.
bool Succeeded(Object* result) {
  if (result == nullptr) api.clear_error();
  api.release(result);
  return result != nullptr;
}

bool CollectorIsEnabled() {
  Object* answer = api.call_method(gc_module, "isenabled", nullptr);
  const bool enabled = answer != nullptr && api.as_long(answer) == 1;
  return Succeeded(answer) && enabled;
}

// The time is left out of the loop's, or it would decide which of two loops ran longest.
void Collect() {
  uint64_t& last_step = this_thread.loop.nanos;
  const uint64_t step_before = last_step;
  const uint64_t began = MonotonicNanos();
  Succeeded(api.call_method(gc_module, "collect", nullptr));
  if (step_before != 0) last_step = std::max(last_step, step_before + MonotonicNanos() - began);
}

void CollectIfEnabled() {
  if (CollectorIsEnabled()) return Collect();
  if (const RecorderLock recorder; recorder) {
    recorder->Note(NoteKind::kCollectorOff,
                   "Python's collector was disabled, so garbage cannot be told for sure from data "
                   "that the script let go at its end; `tfleak ab --try gc` can.");
  }
}

Object* NoteCollection(Object* phase, Object* details) {
  const bool was_collecting = this_thread.collecting;
  this_thread.collecting = api.compare(phase, "start") == 0;
  if (python.layout->minor == 7 && !was_collecting && !this_thread.collecting) {
    // The call for the start met the recursion limit. Unless that is forgotten, the program gets no
    // RecursionError of its own, and aborts a little deeper.
    static_cast<char*>(python.this_thread_state())[kThreadOverflowed] = 0;
  }
  Object* generation = this_thread.collecting ? nullptr : api.item(details, "generation");
  if (generation != nullptr && api.as_long(generation) == kOldestGeneration) {
    if (const RecorderLock recorder; recorder) recorder->FullCollectionEnded();
  }
  return api.build("");
}

Object* OnCollection(Object*, Object* arguments) {
  Object* phase = nullptr;
  Object* details = nullptr;
  return api.parse(arguments, "UO", &phase, &details) == 0 ? nullptr
                                                           : NoteCollection(phase, details);
}

// A collection may come at the recursion limit, where an ordinary call fails. From 3.8 a function
// has an entry point of its own, which can do without that check.
Object* NewCollectionCallback() {
  static Method method = {"tfleak_on_collection", OnCollection, kPositionalArguments, nullptr};
  Object* function = api.new_function(&method, nullptr, nullptr);
  if (function == nullptr || python.layout->minor < 8) return function;
  const auto entry = +[](Object*, Object** arguments, size_t count, Object*) {
    constexpr size_t kFlag = size_t{1} << 63;
    return (count & ~kFlag) == 2 ? NoteCollection(arguments[0], arguments[1]) : api.build("");
  };
  const uintptr_t offset = Load(Load(AddressOf(function) + kObjectType) + kTypeVectorcallOffset);
  std::memcpy(reinterpret_cast<char*>(function) + offset, static_cast<const void*>(&entry),
              sizeof entry);
  return function;
}

void EndScript() {
  SearchForKeepers(SearchOccasion::kScriptEnd);
  if (const RecorderLock recorder; recorder) recorder->ScriptEnded();
}

Object* OnExit(Object*, Object*) {
  // After Ctrl-C, Python ends by a signal and so runs no handler of the C library.
  if (api.system_attribute("last_type") == *api.keyboard_interrupt) {
    api.at_exit([] { FinishRecording({EndKind::kInterrupted, 0}); });
  }
  EndScript();
  // Otherwise the interpreter's own collection comes next, before it tears the modules down.
  if (may_collect_at_end && !CollectorIsEnabled()) Collect();
  return api.build("");
}

void AddCallback(Object* function, Object* (*get_holder)(), const char* adder) {
  Object* holder = function == nullptr ? nullptr : get_holder();
  if (holder != nullptr) Succeeded(api.call_method(holder, adder, "O", function));
  Succeeded(function);
  Succeeded(holder);
}

// Done as an older interpreter starts: later, the program might be iterating over sys.modules. The
// objects that it makes move the collector's schedule, and so the peak of a job that makes garbage.
void ImportModules() {
  {
    // importlib is not re-entrant, but the body of any module may import.
    const RecorderLock recorder;
    if (!recorder) return;
    if (recorder->RunsImporter()) {
      RequestErrands(kImport);
      return;
    }
  }
  must_import = false;
  Succeeded(api.import("gc"));
  Succeeded(api.import("atexit"));
}

bool IsImported(const char* name) { return api.item(api.modules(), name) != nullptr; }

// The program's own copy if it has one, or else a private one. Null leaves an exception.
Object* BuiltinModule(const char* name) {
  if (python.layout->minor < kFirstWithSharedState || IsImported(name)) return api.import(name);
  Object* importlib = api.import("_frozen_importlib");
  Object* loader = importlib == nullptr ? nullptr : api.attribute(importlib, "BuiltinImporter");
  Object* spec = loader == nullptr ? nullptr : api.call_method(loader, "find_spec", "s", name);
  Object* copy = spec == nullptr ? nullptr : api.call_method(loader, "create_module", "O", spec);
  if (copy != nullptr) Succeeded(api.call_method(loader, "exec_module", "O", copy));
  for (Object* used : {spec, loader, importlib}) api.release(used);
  return copy;
}

void WatchCollections(bool urgent) {
  static Method on_exit = {"tfleak_on_exit", OnExit, kPositionalArguments, nullptr};
  static int looks_since_import;
  {
    // importlib is not re-entrant.
    const RecorderLock recorder;
    looks_since_import = !recorder || recorder->InImporter() ? 0 : looks_since_import + 1;
    if (looks_since_import == 0) return;
  }
  WrapPymalloc();
  // One look may fall between two imports, of which the second brings the modules.
  if (!urgent && looks_since_import == 1 && !(IsImported("gc") && IsImported("atexit"))) return;
  watching = true;
  gc_module = BuiltinModule("gc");
  if (gc_module == nullptr) return api.clear_error();
  AddCallback(
      NewCollectionCallback(), [] { return api.attribute(gc_module, "callbacks"); }, "append");
  AddCallback(
      api.new_function(&on_exit, nullptr, nullptr), [] { return BuiltinModule("atexit"); },
      "register");
}

int RunErrands(void*) {
  const unsigned errands = requested.exchange(0);
  if (!python.running()) return 0;
  if (must_import) ImportModules();
  if (errands == kImport) return 0;
  if (!watching) WatchCollections((errands & ~(kLookAround | kImport)) != 0);
  if ((errands & kLookAround) != 0) LookForTensorFlow();
  if ((errands & kSearchKeepers) != 0) SearchForKeepers(SearchOccasion::kPendingCall);
  if ((errands & kStopJob) != 0) EndScript();
  const bool collect =
      (errands & kCollect) != 0 || ((errands & kStopJob) != 0 && may_collect_at_end);
  if (gc_module != nullptr && collect) {
    Collect();
  } else if (gc_module != nullptr && (errands & kCollectIfEnabled) != 0) {
    CollectIfEnabled();
  }
  if ((errands & kStopJob) == 0) return 0;
  api.raise(*api.system_exit);
  return -1;
}

}  // namespace

void PrepareErrands(bool may_collect) {
  const auto bind = [](auto& pointer, const char* name) {
    return Bind(pointer, RTLD_DEFAULT, name);
  };
  may_collect_at_end = may_collect;
  prepared = python.layout != nullptr && bind(api.add_pending_call, "Py_AddPendingCall") &&
             bind(api.at_exit, "Py_AtExit") && bind(api.import, "PyImport_ImportModule") &&
             bind(api.modules, "PyImport_GetModuleDict") &&
             bind(api.attribute, "PyObject_GetAttrString") &&
             bind(api.system_attribute, "PySys_GetObject") &&
             bind(api.call_method, "PyObject_CallMethod") &&
             bind(api.new_function, "PyCFunction_NewEx") && bind(api.build, "Py_BuildValue") &&
             bind(api.parse, "PyArg_ParseTuple") &&
             bind(api.compare, "PyUnicode_CompareWithASCIIString") &&
             bind(api.item, "PyDict_GetItemString") && bind(api.as_long, "PyLong_AsLong") &&
             bind(api.release, "Py_DecRef") && bind(api.clear_error, "PyErr_Clear") &&
             bind(api.raise, "PyErr_SetNone") && bind(api.system_exit, "PyExc_SystemExit") &&
             bind(api.keyboard_interrupt, "PyExc_KeyboardInterrupt");
  must_import = prepared && python.layout->minor < kFirstWithSharedState;
}

bool RequestErrands(unsigned errands) {
  if (!prepared || !python.running() || !OnMainThread()) return false;
  if (requested.fetch_or(errands) != 0 || api.add_pending_call(RunErrands, nullptr) == 0)
    return true;
  requested = 0;
  return false;
}

void RequestImports() {
  if (must_import) RequestErrands(kImport);
}

bool WatchesCollections() { return watching; }

}  // namespace tfleak
