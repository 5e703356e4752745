#include "interpose/hooks/summary.h"

#include <spawn.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <csignal>
#include <initializer_list>
#include <iterator>

#include "interpose/system/system.h"

namespace tfleak {
namespace {

std::atomic<pid_t> viewer_pid;
std::atomic<int64_t> waiting_thread;

void Handle(std::initializer_list<int> signals, void (*handler)(int)) {
  struct sigaction action {};
  action.sa_handler = handler;
  action.sa_flags = SA_RESTART | SA_ONSTACK;
  for (const int signal : signals) sigaction(signal, &action, nullptr);
}

// Without the wait the process would be gone by now. Its timers still run, and so do its other
// threads, among destroyed objects.
void TakeOverSignals() {
  waiting_thread = syscall(SYS_gettid);
  Handle({SIGALRM, SIGVTALRM, SIGPROF, SIGUSR1, SIGUSR2, SIGCHLD}, [](int) {});
  Handle({SIGINT, SIGTERM, SIGHUP, SIGQUIT}, [](int) {
    if (const pid_t viewer = viewer_pid) kill(viewer, SIGKILL);
  });
  Handle({SIGSEGV, SIGBUS, SIGABRT, SIGILL, SIGFPE}, [](int number) {
    while (syscall(SYS_gettid) != waiting_thread) syscall(SYS_pause);
    signal(number, SIG_DFL);
  });
}

}  // namespace

void PrintSummary(const char* viewer, const Settings& settings) {
  // A folder that has vanished has had its warning.
  if (!HasStandardError() || access(settings.folder.c_str(), F_OK) != 0) return;
  TakeOverSignals();
  const char* arguments[] = {
      viewer, "summary", settings.folder.c_str(), "--root", settings.root.c_str(), nullptr};
  char* environment[8] = {};
  size_t count = 0;
  for (char** entry = environ;
       entry != nullptr && *entry != nullptr && count + 1 < std::size(environment); ++entry) {
    for (const char* kept : {"NO_COLOR=", "TERM=", "LANG=", "LC_ALL=", "PATH="}) {
      if (StartsWith(*entry, kept)) environment[count++] = *entry;
    }
  }
  pid_t child = 0;
  if (posix_spawn(&child, viewer, nullptr, nullptr, const_cast<char**>(arguments), environment) !=
      0) {
    return Warn("the capture is in ", settings.folder.view(),
                "; `tfleak report` on that folder shows it");
  }
  viewer_pid = child;
  while (syscall(SYS_wait4, child, nullptr, 0, nullptr) < 0 && errno == EINTR) {
  }
  viewer_pid = 0;
}

}  // namespace tfleak
