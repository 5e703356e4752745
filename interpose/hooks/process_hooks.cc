// Threads, unloading, and the ways out of a process that run no exit handler.

#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstdarg>

#include "interpose/hooks/lifetime.h"
#include "interpose/hooks/tensorflow/install.h"
#include "interpose/recording/recorder.h"
#include "interpose/system/system.h"

namespace tfleak {
namespace {

struct {
  decltype(&::pthread_create) pthread_create;
  decltype(&::dlclose) dlclose;
  decltype(&::execv) execv;
  decltype(&::execve) execve;
  decltype(&::execvp) execvp;
  decltype(&::execvpe) execvpe;
  decltype(&::fexecve) fexecve;
} next;

// Also called by a hook that runs before it, in another library's constructor.
__attribute__((constructor)) void BindProcessFunctions() {
  Bind(next.dlclose, RTLD_NEXT, "dlclose");
  Bind(next.execv, RTLD_NEXT, "execv");
  Bind(next.execve, RTLD_NEXT, "execve");
  Bind(next.execvp, RTLD_NEXT, "execvp");
  Bind(next.execvpe, RTLD_NEXT, "execvpe");
  Bind(next.fexecve, RTLD_NEXT, "fexecve");
  Bind(next.pthread_create, RTLD_NEXT, "pthread_create");
}

template <typename Function, typename... Arguments>
int Exec(Function& function, Arguments... arguments) {
  if (function == nullptr) BindProcessFunctions();
  NoteExec(EndKind::kExec);
  const int result = function(arguments...);
  NoteExec(EndKind::kNone);
  return result;
}

// glibc's execl and its kin do not go through the exported execv. `exec` gets the arguments, with
// `rest` just past their null.
template <typename Function>
int ExecList(const char* first, va_list& rest, Function exec) {
  va_list counting;
  va_copy(counting, rest);
  size_t count = 1;
  for (const char* word = first; word != nullptr; word = va_arg(counting, char*)) ++count;
  va_end(counting);
  auto** arguments = static_cast<char**>(__builtin_alloca(count * sizeof(char*)));
  arguments[0] = const_cast<char*>(first);
  for (size_t i = 1; i < count; ++i) arguments[i] = va_arg(rest, char*);
  const int result = exec(arguments);
  va_end(rest);
  return result;
}

}  // namespace
}  // namespace tfleak

using tfleak::Exec;
using tfleak::ExecList;
using tfleak::next;

// NOLINTBEGIN(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
extern "C" {

TFLEAK_EXPORT int pthread_create(pthread_t* thread, const pthread_attr_t* attributes,
                                 void* (*function)(void*), void* argument) noexcept {
  if (next.pthread_create == nullptr) {
    tfleak::BindProcessFunctions();
  } else {
    tfleak::LookForTensorFlow();
  }
  return next.pthread_create(thread, attributes, function, argument);
}

TFLEAK_EXPORT int dlclose(void* library) noexcept {
  if (next.dlclose == nullptr) tfleak::BindProcessFunctions();
  if (const tfleak::RecorderLock recorder; recorder) recorder->native_stacks().BeginUnloading();
  const int result = next.dlclose(library);
  if (const tfleak::RecorderLock recorder; recorder) recorder->native_stacks().EndUnloading();
  return result;
}

TFLEAK_EXPORT int execv(const char* path, char* const* arguments) noexcept {
  return Exec(next.execv, path, arguments);
}

TFLEAK_EXPORT int execve(const char* path, char* const* arguments,
                         char* const* variables) noexcept {
  return Exec(next.execve, path, arguments, variables);
}

TFLEAK_EXPORT int execvp(const char* file, char* const* arguments) noexcept {
  return Exec(next.execvp, file, arguments);
}

TFLEAK_EXPORT int execvpe(const char* file, char* const* arguments,
                          char* const* variables) noexcept {
  return Exec(next.execvpe, file, arguments, variables);
}

TFLEAK_EXPORT int fexecve(int file, char* const* arguments, char* const* variables) noexcept {
  return Exec(next.fexecve, file, arguments, variables);
}

TFLEAK_EXPORT int execl(const char* path, const char* first, ...) noexcept {
  va_list rest;
  va_start(rest, first);
  return ExecList(first, rest, [&](char** arguments) { return execv(path, arguments); });
}

TFLEAK_EXPORT int execlp(const char* file, const char* first, ...) noexcept {
  va_list rest;
  va_start(rest, first);
  return ExecList(first, rest, [&](char** arguments) { return execvp(file, arguments); });
}

TFLEAK_EXPORT int execle(const char* path, const char* first, ...) noexcept {
  va_list rest;
  va_start(rest, first);
  return ExecList(first, rest,
                  [&](char** arguments) { return execve(path, arguments, va_arg(rest, char**)); });
}

TFLEAK_EXPORT void _exit(int status) {
  tfleak::FinishRecording({tfleak::EndKind::kExit, status & 255U});
  while (true) syscall(SYS_exit_group, status);
}

TFLEAK_EXPORT void _Exit(int status) noexcept { _exit(status); }
}
// NOLINTEND(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
