#include "interpose/hooks/python/callbacks.h"

#include <algorithm>
#include <utility>

#include "interpose/hooks/arrow.h"
#include "interpose/hooks/between_passes.h"
#include "interpose/hooks/lifetime.h"
#include "interpose/hooks/python/api.h"
#include "interpose/hooks/python/pymalloc.h"
#include "interpose/hooks/python/stop.h"
#include "interpose/hooks/tensorflow/install.h"
#include "interpose/keepers/search.h"
#include "interpose/probes/python/runtime.h"
#include "interpose/recording/pending_calls.h"
#include "interpose/recording/recorder.h"
#include "interpose/system/raw_memory.h"
#include "interpose/system/system.h"

namespace tfleak {
namespace {

using py::api;
using py::kPositionalArguments;
using py::Method;
using py::Object;
using py::Succeeded;

constexpr int kOldestGeneration = 2;
// From this minor version, `gc` and `atexit` keep their state in the interpreter, so any copy of
// them will do.
constexpr int kFirstWithSharedState = 10;

// In Python 3.8, where `_PyRuntime` says that the interpreter has begun to shut down.
constexpr uintptr_t kRuntimeFinishing = 600;

const void* runtime_of_3_8;
bool must_import;
bool watching;
Object* gc_module;
Object* collection_callback;
Object* exit_callback;

// The time is left out of the loop's, or it would decide which of two loops ran longest.
void Collect() {
  uint64_t& last_step = this_thread.loop.nanos;
  const uint64_t step_before = last_step;
  const uint64_t began = MonotonicNanos();
  Succeeded(api.call_method(gc_module, "collect", nullptr));
  if (step_before != 0) last_step = std::max(last_step, step_before + MonotonicNanos() - began);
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

Object* OnExit(Object*, Object*) {
  // After Ctrl-C, Python ends by a signal and so runs no handler of the C library.
  if (api.system_attribute("last_type") == *api.keyboard_interrupt) {
    api.at_exit([] { FinishRecording({EndKind::kInterrupted, 0}); });
  }
  SearchForKeepers(SearchOccasion::kScriptEnd);
  // The interpreter's own collection comes next, before it tears the modules down.
  if (const RecorderLock recorder; recorder) recorder->ScriptEnded();
  return api.build("");
}

// Calls a method of the holder with the function.
void ChangeCallback(Object* function, Object* (*get_holder)(), const char* method) {
  Object* holder = function == nullptr ? nullptr : get_holder();
  if (holder != nullptr) Succeeded(api.call_method(holder, method, "O", function));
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
      RequestPendingWork(kImportModules);
      return;
    }
  }
  must_import = false;
  FinishSetup(kImportModules);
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

Object* CollectionCallbacks() { return api.attribute(gc_module, "callbacks"); }
Object* AtexitModule() { return BuiltinModule("atexit"); }

void InstallCallbacks(bool urgent) {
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
  FinishSetup(kInstallCallbacks);
  if (gc_module == nullptr) gc_module = BuiltinModule("gc");
  if (gc_module == nullptr) return api.clear_error();
  if (collection_callback == nullptr) collection_callback = NewCollectionCallback();
  ChangeCallback(collection_callback, CollectionCallbacks, "append");
  if (exit_callback == nullptr) exit_callback = api.new_function(&on_exit, nullptr, nullptr);
  ChangeCallback(exit_callback, AtexitModule, "register");
}

// The latest `atexit` function runs first. Those of IPython and pyplot empty their containers, so
// once the job is seen to grow, the search at its end goes before them.
void RunFirstAtExit() {
  if (const RecorderLock recorder; !recorder || recorder->InImporter()) return;
  FinishSetup(kRunFirstAtExit);
  ChangeCallback(exit_callback, AtexitModule, "unregister");
  ChangeCallback(exit_callback, AtexitModule, "register");
}

int RunPendingWork(void*) {
  const unsigned work = TakePendingWork();
  if (!python.running() || MayBeInSubinterpreter()) return 0;
  if ((work & kStartFileThread) != 0) StartFileThread();
  if ((work & kHookArrow) != 0) {
    FinishSetup(kHookArrow);
    HookArrow();
  }
  if (must_import) ImportModules();
  if ((work & kListenForStop) != 0 && ListenForStop()) FinishSetup(kListenForStop);
  const bool urgent = (work & (kCollectGarbage | kSearchKeepers)) != 0;
  if (!watching && (urgent || (work & kInstallCallbacks) != 0)) InstallCallbacks(urgent);
  if ((work & (kInstallCallbacks | kLookForTensorFlow)) != 0) LookForTensorFlow();
  if (TensorFlowIsSettled()) FinishSetup(kLookForTensorFlow);
  if ((work & kSearchKeepers) != 0) SearchForKeepers(SearchOccasion::kPendingCall);
  if ((work & kRunFirstAtExit) != 0 && watching) RunFirstAtExit();
  if ((work & kCollectGarbage) != 0 && gc_module != nullptr) Collect();
  return 0;
}

bool QueuePendingWork() {
  // A call in a subinterpreter's queue may never run, and no other would be queued after it.
  if (MayBeInSubinterpreter()) return false;
  // While its `atexit` functions run, 3.8 answers a pending call by printing a SystemError.
  if (runtime_of_3_8 != nullptr && Load<int>(AddressOf(runtime_of_3_8) + kRuntimeFinishing) == 1)
    return false;
  return api.add_pending_call(RunPendingWork, nullptr) == 0;
}

}  // namespace

void PreparePythonCallbacks(bool listen_for_stop) {
  if (python.layout == nullptr || !py::BindApi()) return;
  // In an interpreter that is long under way, the callbacks' installer imports them when it is
  // safe.
  must_import = python.layout->minor < kFirstWithSharedState && !python.running();
  if (python.layout->minor == 8) Bind(runtime_of_3_8, RTLD_DEFAULT, "_PyRuntime");
  EnablePendingCalls(QueuePendingWork, kInstallCallbacks | kLookForTensorFlow | kRunFirstAtExit |
                                           (must_import ? kImportModules : 0U) |
                                           (listen_for_stop ? kListenForStop : 0U));
}

void InstallPythonCallbacks() {
  if (!watching) InstallCallbacks(true);
}

void RemovePythonCallbacks() {
  UnwrapPymalloc();
  if (!std::exchange(watching, false)) return;
  ChangeCallback(collection_callback, CollectionCallbacks, "remove");
  ChangeCallback(exit_callback, AtexitModule, "unregister");
}

}  // namespace tfleak
