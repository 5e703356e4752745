#include "interpose/hooks/python/stop.h"

#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdio>
#include <optional>
#include <utility>

#include "interpose/hooks/python/api.h"
#include "interpose/hooks/python/frames.h"
#include "interpose/hooks/stop_run.h"
#include "interpose/keepers/search.h"
#include "interpose/probes/python/code.h"
#include "interpose/probes/python/runtime.h"
#include "interpose/recording/recorder.h"
#include "interpose/system/process_tree.h"
#include "interpose/system/raw_memory.h"

namespace tfleak {
namespace {

using py::api;
using py::Object;
using py::Succeeded;

constexpr int kLineEvent = 2;
constexpr int kReturnEvent = 3;
// A loop's jump back lies within this many words of its end.
constexpr int kJumpWords = 4;

enum class Stage : uint8_t {
  kNone,
  kAwaitingHeader,  // Of the loop in `frame`.
  kAwaitingReturn,  // Of the request's handler in `frame`.
  kAwaitingLine,    // Any, after a mark or a join.
  kUnwinding,       // `frame` is the innermost that the exception has not yet left.
};

struct ThreadStop {
  Object* frame;
  Object* outermost;     // Of the task that is unwinding.
  Object* exception;     // A reference of our own.
  Object* users_tracer;  // A debugger's or coverage's, to be put back.
  int begin;
  int end;
  int line;
  uint8_t idle_lines;  // Run in a row with no exception being handled.
  Stage stage;
  bool suspends;  // The frame is a generator's, and so returns without ending.
  bool ran_line;  // Since the stop was raised. Until then, nothing can have caught it.
};

__thread ThreadStop here __attribute__((tls_model("initial-exec")));

// These change only with the GIL held.
struct {
  int threads;        // Whose stage is not kNone.
  bool raised;        // On any thread.
  bool main_is_done;  // The main thread has had the stop, and needs no second one.
  bool must_tell_main;
  bool told_ancestors;
} process;

Object* stop_type;

int Trace(Object* argument, Object* frame, int event, Object* value);

void SetStage(Stage stage) {
  if (here.stage == Stage::kNone) {
    ++process.threads;
    here.users_tracer = api.call(api.system_attribute("gettrace"), nullptr);
    if (here.users_tracer == nullptr) api.clear_error();
  }
  here.stage = stage;
  api.set_trace(Trace, nullptr);
}

void StopTracing() {
  Object* tracer = here.users_tracer;
  Object* exception = here.exception;
  here = {};
  api.set_trace(nullptr, nullptr);
  if (tracer != nullptr && tracer != api.none)
    Succeeded(api.call(api.system_attribute("settrace"), "(O)", tracer));
  api.release(tracer);
  api.release(exception);
  // The main thread is told last, since its end would cut a daemon thread's clean-up short.
  if (--process.threads == 0 && std::exchange(process.must_tell_main, false))
    syscall(SYS_tgkill, getpid(), getpid(), kStopSignal);
}

// Does what must come before the job's variables are released.
void NoteStop() {
  if (std::exchange(process.raised, true)) return;
  if (const RecorderLock recorder; recorder) recorder->Stopped();
  SearchForKeepers(SearchOccasion::kScriptEnd);
}

Object* OnUncaughtInThread(Object* next_hook, Object* arguments) {
  Object* details = nullptr;
  if (api.parse(arguments, "O", &details) == 0) return nullptr;
  return py::Borrow(details, "exc_type") == stop_type ? api.build("")
                                                      : api.call(next_hook, "(O)", details);
}

Object* OnUncaught(Object* next_hook, Object* arguments) {
  Object* type = nullptr;
  Object* exception = nullptr;
  Object* traceback = nullptr;
  if (api.parse(arguments, "OOO", &type, &exception, &traceback) == 0) return nullptr;
  if (type != stop_type) return api.call(next_hook, "OOO", type, exception, traceback);
  api.raise(*api.system_exit, py::Borrow(exception, "code"));
  return nullptr;
}

void WrapExceptionHook(const char* module_name, py::Method& method) {
  Object* module = api.item(api.modules(), module_name);
  Object* next_hook = py::Borrow(module, "excepthook");
  if (next_hook == nullptr) return;
  Object* hook = api.new_function(&method, next_hook, nullptr);
  if (hook != nullptr) Succeeded(api.call_method(module, "__setattr__", "sO", "excepthook", hook));
  Succeeded(hook);
}

// `threading` is silent about SystemExit itself, but prints a traceback for a subclass. From 3.14
// the main thread does so for any KeyboardInterrupt, and then dies of SIGINT.
void SilenceStop() {
  static py::Method in_thread = {"tfleak_excepthook", OnUncaughtInThread, py::kPositionalArguments,
                                 nullptr};
  static py::Method in_main = {"tfleak_excepthook", OnUncaught, py::kPositionalArguments, nullptr};
  if (!OnMainThread()) {
    WrapExceptionHook("threading", in_thread);
  } else if (python.layout->minor >= 14) {
    WrapExceptionHook("sys", in_main);
  }
}

void Raise(Object* frame) {
  NoteStop();
  process.main_is_done |= OnMainThread();
  here.frame = frame;
  here.outermost = py::OutermostOfTask(frame);
  if (stop_type == nullptr) {
    Object* bases = api.build("(OO)", *api.system_exit, *api.keyboard_interrupt);
    stop_type = bases == nullptr ? nullptr : api.new_exception("tfleak.Stop", bases, nullptr);
    Succeeded(bases);
  }
  SilenceStop();
  Recorder* recorder = CurrentRecorder();
  const bool has_parent = recorder != nullptr && HasAncestorsToTell(recorder->settings());
  Object* kind = stop_type != nullptr ? stop_type : *api.system_exit;
  here.exception = api.call(kind, "i", has_parent ? kInterruptedStatus : 0);
  here.stage = Stage::kUnwinding;
  if (here.exception != nullptr) api.raise(kind, here.exception);
}

void Unwound(bool ends_process) {
  process.must_tell_main |= !OnMainThread();
  StopTracing();
  if (!OnMainThread()) return;
  TellDescendants();
  // A pool's worker may live on, and hand the exception to its parent as a result.
  Recorder* recorder = CurrentRecorder();
  if (!ends_process && recorder != nullptr && !std::exchange(process.told_ancestors, true))
    TellAncestors(recorder->settings());
}

void Caught() {
  StopTracing();
  if (const RecorderLock recorder; recorder) recorder->StopWasCaught();
}

// An `except`, a `finally` or an `__exit__` is running.
bool IsHandlingException() {
  Object* parts[3] = {};
  api.handled_exception(&parts[0], &parts[1], &parts[2]);
  const bool handling = parts[1] != nullptr && parts[1] != api.none;
  for (Object* part : parts) api.release(part);
  return handling;
}

// Usually the job drops what it has caught, and our reference is the last. If it keeps it, lines
// run with no handler active. One such line proves nothing, as a handler's first comes before it
// begins.
bool WasCaught() {
  constexpr int kMostNestedHandlers = 24;
  here.idle_lines = IsHandlingException() ? 0 : here.idle_lines + 1;
  return here.exception == nullptr || Load<uint32_t>(AddressOf(here.exception)) == 1 ||
         here.idle_lines > kMostNestedHandlers;
}

void FollowException(Object* frame, int event, Object* value) {
  here.ran_line |= event == kLineEvent;
  if (event == kLineEvent && WasCaught()) return Caught();
  if (event != kReturnEvent) return;
  if (frame != here.outermost) {
    here.frame = py::CallerOf(frame);
    here.idle_lines = 0;
  } else if (!here.ran_line || py::IsUnwinding(frame, value)) {
    Unwound(py::CallerOf(frame) == nullptr);
  } else {
    Caught();
  }
}

bool IsAtHeader(Object* frame) {
  const int at = py::InstructionOf(frame);
  // Where a loop is all on one line, some versions report the jump and not its target.
  return at <= here.begin ||
         (at >= here.end - kJumpWords && at < here.end && py::LineOf(frame) == here.line);
}

int Trace(Object* /*argument*/, Object* frame, int event, Object* value) {
  if (here.stage == Stage::kNone) api.set_trace(nullptr, nullptr);  // In a forked child.
  const bool raise =
      event == kLineEvent &&
      ((here.stage == Stage::kAwaitingLine && !py::IsEndingJoin(frame)) ||
       (here.stage == Stage::kAwaitingHeader && frame == here.frame && IsAtHeader(frame)));
  if (raise) {
    Raise(frame);
    return -1;
  }
  if (frame != here.frame) return 0;
  if (here.stage == Stage::kUnwinding) {
    FollowException(frame, event, value);
  } else if (event == kReturnEvent && here.stage == Stage::kAwaitingReturn) {
    NoteStop();
    process.must_tell_main = true;
    StopTracing();
  } else if (event == kReturnEvent && !here.suspends) {
    StopTracing();  // The loop has ended by itself.
  }
  return 0;
}

Object* OnStopSignal(Object* /*self*/, Object* /*arguments*/) {
  Object* frame = api.current_frame();
  // A process in the last pass of its own count stops soon, and in a better place.
  if (process.main_is_done || process.threads != 0 || frame == nullptr) return api.build("");
  if (py::ScriptIsOver(frame)) {
    // An exception would end the wait for threads that may still be saving something.
    process.raised = process.main_is_done = true;
    TellDescendants();
    return api.build("");
  }
  if (py::IsEndingJoin(frame)) {
    SetStage(Stage::kAwaitingLine);
    return api.build("");
  }
  SetStage(Stage::kUnwinding);
  Raise(frame);
  return nullptr;
}

// What the recorder knows of the counted loop.
struct Target {
  LoopRecord loop;
  std::optional<RunningLoops::Place> place;
  size_t frames_inside;
  bool suspends;
  int line;
  bool may_be_loading;  // It was not named, and has changed no variable.
  bool has_loop_after;
};

std::optional<Target> FindTarget(bool is_writing) {
  const RecorderLock recorder;
  const uint32_t id = recorder ? recorder->stop_rule().counted() : 0;
  if (id == 0) return std::nullopt;
  if (is_writing) {
    recorder->stop_rule().Exclude(id);
    return std::nullopt;
  }
  Target target{recorder->writer().loops()[id - 1]};
  PythonStacks& stacks = recorder->python_stacks();
  stacks.Current();
  target.place = recorder->running_loops().Find(target.loop);
  if (!target.place) return target;
  const uintptr_t code = stacks.frame(target.place->depth).code;
  target.frames_inside = stacks.depth() - 1 - target.place->depth;
  target.suspends = CanSuspend(*python.layout, code);
  target.line = LineOf(*python.layout, code, target.place->code.header);
  target.may_be_loading = recorder->settings().loop_line == 0 && !recorder->stop_rule().Trains(id);
  target.has_loop_after =
      target.may_be_loading && recorder->running_loops().HasLoopAfter(*target.place);
  return target;
}

void WarnOfLoadingLoop(const LoopRecord& loop) {
  const RecorderLock recorder;
  if (!recorder) return;
  const Text<256> name = recorder->running_loops().Describe(loop);
  Text<600> text;
  text.Set("The loop that was counted, at ", name.view(),
           ", changes no variable and more work follows it, so it may only be loading data. "
           "--loop FILE:LINE chooses the loop to count.");
  recorder->Note(NoteKind::kBlindSpot, text.view());
}

void Arm(const Target& target) {
  Object* frame = api.current_frame();
  if (target.place) {
    for (size_t i = 0; i < target.frames_inside; ++i) frame = py::CallerOf(frame);
    if (target.has_loop_after || (target.may_be_loading && py::MentionsTraining(frame)))
      WarnOfLoadingLoop(target.loop);
    here.begin = target.place->code.begin;
    here.end = target.place->code.end;
    here.line = target.line;
    here.suspends = target.suspends;
    here.frame = frame;
    SetStage(Stage::kAwaitingHeader);
  } else if (target.loop.kind == LoopKind::kRequest) {
    here.frame = py::HandlerOf(frame);
    SetStage(Stage::kAwaitingReturn);
  } else {
    SetStage(Stage::kAwaitingLine);
  }
}

void StopNativeProgram() {
  if (std::exchange(process.raised, true)) return;
  process.told_ancestors = true;
  Recorder* stopped = nullptr;
  if (const RecorderLock recorder; recorder) {
    recorder->Stopped();
    recorder->Flush();
    stopped = recorder.get();
  }
  std::fflush(nullptr);
  if (stopped != nullptr) InterruptSelf(stopped->settings());
}

}  // namespace

void StopCountedLoop(bool spare_open_files) {
  if (here.stage == Stage::kUnwinding) return;
  const std::optional<Target> target = FindTarget(spare_open_files && IsWritingFile());
  if (!target) return;
  if (!py::IsBound() || !python.running() || python.this_thread_state() == nullptr)
    return StopNativeProgram();
  if (MayBeInSubinterpreter()) {
    if (const RecorderLock recorder; recorder)
      recorder->Note(NoteKind::kWarning, "--stop-after waits until the job's subinterpreters end.");
    return;
  }
  const int gil = api.take_gil();
  Arm(*target);
  api.restore_gil(gil);
}

bool ListenForStop() {
  constexpr int kMostTries = 1000;  // An embedded interpreter may never import the module.
  static py::Method method = {"tfleak_on_stop", OnStopSignal, py::kPositionalArguments, nullptr};
  static int tries;
  Object* module = api.item(api.modules(), "_signal");
  if (module == nullptr || py::Borrow(module, "ItimerError") == nullptr)
    return ++tries > kMostTries;
  struct sigaction action {};
  if (sigaction(kStopSignal, nullptr, &action) != 0 || action.sa_handler != SIG_DFL) return true;
  Object* handler = api.new_function(&method, nullptr, nullptr);
  if (handler != nullptr) Succeeded(api.call_method(module, "signal", "iO", kStopSignal, handler));
  Succeeded(handler);
  return true;
}

void PassStopOnAtExit(EndRecord end, const Settings& settings, bool may_flush) {
  // Any other status is a failure of the job's own, which its parent must see.
  const bool clean =
      end.kind == EndKind::kExit && (end.value == 0 || end.value == kInterruptedStatus);
  if (!process.raised || process.told_ancestors || !clean) return;
  if (may_flush) std::fflush(nullptr);
  if (!TellAncestors(settings)) return;
  std::signal(SIGINT, SIG_DFL);
  raise(SIGINT);
}

void ForgetStop() {
  here = {};
  process = {};
}

}  // namespace tfleak
