#include "interpose/hooks/python/frames.h"

#include <string_view>

#include "capture/python_files.h"
#include "interpose/probes/python/code.h"
#include "interpose/probes/python/runtime.h"
#include "interpose/system/raw_memory.h"
#include "interpose/system/system.h"

namespace tfleak::py {
namespace {

using Name = Text<512>;

Name NameIn(Object* frame, const char* attribute) {
  char buffer[512];
  Object* text = Borrow(Borrow(frame, "f_code"), attribute);
  if (text == nullptr) return {};
  return Name().Set(Utf8Of(*python.layout, AddressOf(text), buffer, sizeof buffer));
}

Name FileOf(Object* frame) { return NameIn(frame, "co_filename"); }
Name FunctionOf(Object* frame) { return NameIn(frame, "co_name"); }

bool IsUsers(Object* frame) { return OwnerOf(FileOf(frame).view()) <= FileOwner::kPackage; }

int NumberIn(Object* frame, const char* attribute) {
  Object* number = api.attribute(frame, attribute);
  const int value =
      number == nullptr || number == api.none ? -1 : static_cast<int>(api.as_long(number));
  Succeeded(number);
  return value;
}

bool RunsTasks(Object* frame) {
  const Name file = FileOf(frame);
  const FileOwner owner = OwnerOf(file.view());
  return owner == FileOwner::kHost ||
         (owner == FileOwner::kFramework &&
          (Contains(file.view(), "/threading.py") || Contains(file.view(), "/multiprocessing/") ||
           Contains(file.view(), "/concurrent/futures/")));
}

}  // namespace

int InstructionOf(Object* frame) { return NumberIn(frame, "f_lasti") / 2; }

int LineOf(Object* frame) { return NumberIn(frame, "f_lineno"); }

bool IsUnwinding(Object* frame, Object* value) {
  if (python.layout->minor != 12) return value == nullptr;
  // 3.12 passes None for an exception too, so the instruction must tell.
  constexpr uint8_t kReturnValue = 83;
  constexpr uint8_t kReturnConst = 121;
  constexpr uint8_t kYieldValue = 150;
  Object* code = Borrow(Borrow(frame, "f_code"), "co_code");
  if (code == nullptr) return false;
  const auto opcode =
      Load<uint8_t>(AddressOf(code) + kBytesData + uintptr_t{2} * InstructionOf(frame));
  return opcode != kReturnValue && opcode != kReturnConst && opcode != kYieldValue;
}

Object* OutermostOfTask(Object* frame) {
  Object* outermost = frame;
  Object* outermost_of_user = nullptr;
  for (; frame != nullptr; outermost = frame, frame = CallerOf(frame)) {
    if (IsUsers(frame)) outermost_of_user = frame;
    if (!RunsTasks(frame)) continue;
    if (outermost_of_user != nullptr) return outermost_of_user;
    // In a forked worker, the frames beyond this one are the parent's and never run again.
    if (StartsWith(FunctionOf(frame).view(), "_bootstrap")) break;
  }
  return outermost;
}

Object* HandlerOf(Object* frame) {
  Object* handler = nullptr;
  for (; frame != nullptr; frame = CallerOf(frame)) {
    if (handler != nullptr && DispatchesRequests(FileOf(frame).view())) break;
    if (IsUsers(frame) && !DispatchesRequests(FileOf(frame).view())) handler = frame;
  }
  return handler;
}

bool IsEndingJoin(Object* frame) {
  if (python.layout->minor > 9 || FunctionOf(frame).view() != "_wait_for_tstate_lock") return false;
  Object* locals = Borrow(frame, "f_locals");
  Object* ident = Borrow(locals == nullptr ? nullptr : api.item(locals, "self"), "_ident");
  Object* running = Borrow(api.item(api.modules(), "threading"), "_active");
  return ident != nullptr && running != nullptr && api.contains(running, ident) == 0;
}

bool ScriptIsOver(Object* frame) {
  Name function;
  for (; frame != nullptr; frame = CallerOf(frame)) {
    function = FunctionOf(frame);
    if (!RunsTasks(frame)) continue;
    if (function.view() == "_shutdown" || function.view() == "_exit_function") return true;
    if (function.view() == "_bootstrap") return false;
  }
  return function.view() != "<module>" && function.view() != "_run_module_as_main";
}

bool MentionsTraining(Object* frame) {
  bool found = false;
  for (const char* function : {"fit", "train"}) {
    Object* name = api.build("s", function);
    bool named = false;
    bool running = false;
    for (Object* at = frame; name != nullptr && at != nullptr; at = CallerOf(at)) {
      Object* names = IsUsers(at) ? Borrow(Borrow(at, "f_code"), "co_names") : nullptr;
      named |= names != nullptr && api.contains(names, name) == 1;
      running |= FunctionOf(at).view() == function;
    }
    found |= Succeeded(name) && named && !running;
  }
  return found;
}

}  // namespace tfleak::py
