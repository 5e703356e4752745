#include "interpose/hooks/stop_run.h"

#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <iterator>

#include "capture/variables.h"
#include "interpose/system/process_tree.h"

namespace tfleak {
namespace {

constexpr size_t kMostAncestors = 32;
constexpr size_t kMostDescendants = 1024;

// How the names of the processes that start ranks begin.
constexpr std::string_view kLaunchers[] = {"mpiexec", "mpirun", "orte",      "prte",
                                           "hydra_",  "srun",   "slurmstepd"};

bool IsLauncher(const ProcessStatus& process) {
  return std::any_of(std::begin(kLaunchers), std::end(kLaunchers),
                     [&](std::string_view name) { return StartsWith(process.name.view(), name); });
}

// Go's runtime catches the stop signal too, along with every other.
bool Listens(const ProcessStatus& process) {
  return process.Catches(kStopSignal) && !process.Catches(SIGSTKFLT);
}

// multiprocessing's fork server and resource tracker outlast Ctrl-C, and end with their last user.
bool IsHelper(const ProcessStatus& process) {
  char buffer[512];
  const auto path = Text<32>().Set("/proc/", static_cast<uint64_t>(process.pid), "/cmdline");
  return process.Ignores(SIGINT) &&
         Contains(ReadFile(path.c_str(), buffer, sizeof buffer), "from multiprocessing.");
}

// The ancestors to tell, nearest first: up to the first that listens, which passes the stop on.
struct Ancestors {
  pid_t others[kMostAncestors];
  size_t other_count = 0;
  pid_t listener = 0;
};

Ancestors FindAncestors(const Settings& settings) {
  Ancestors found{};
  ProcessStatus process = StatusOf(getpid());
  while (process.pid != settings.top_pid && found.listener == 0) {
    process = StatusOf(process.parent);
    // A process that has left the run's tree, or runs on another host, stops alone.
    if (process.pid == 0 || IsLauncher(process) || found.other_count == kMostAncestors) return {};
    if (IsHelper(process)) continue;
    (Listens(process) ? found.listener : found.others[found.other_count++]) = process.pid;
  }
  return found;
}

// Opens the note by which `tfleak run` knows that a SIGINT was ours. Under a plain preload nobody
// would read or remove it.
int64_t OpenStopNote(const Settings& settings) {
  if (Variable(kCommandPidVariable).empty()) return -1;
  Text<PATH_MAX> path;
  path.Set(settings.folder.view(), "/", settings.root.view(), kStopNoteExtension);
  return syscall(SYS_openat, AT_FDCWD, path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC,
                 0600);
}

void TellDescendantsOf(pid_t ancestor, int64_t note) {
  pid_t pids[kMostDescendants];
  const size_t count = ListDescendants(ancestor, pids, std::size(pids));
  for (size_t i = 0; i < count; ++i) {
    const ProcessStatus process = StatusOf(pids[i]);
    if (!Listens(process) || IsHelper(process) || pids[i] == getpid()) continue;
    kill(pids[i], kStopSignal);
    const auto line = Text<16>().Set(static_cast<uint64_t>(pids[i]), "\n");
    if (note >= 0) syscall(SYS_write, note, line.c_str(), line.view().size());
  }
}

}  // namespace

bool HasAncestorsToTell(const Settings& settings) {
  const Ancestors ancestors = FindAncestors(settings);
  return ancestors.listener != 0 || ancestors.other_count != 0;
}

bool TellAncestors(const Settings& settings) {
  const Ancestors ancestors = FindAncestors(settings);
  if (ancestors.listener != 0) kill(ancestors.listener, kStopSignal);
  if (ancestors.other_count == 0) return false;
  // A shell neither passes the stop on to its other children nor waits for them.
  const int64_t note = ancestors.listener == 0 ? OpenStopNote(settings) : -1;
  TellDescendantsOf(ancestors.others[ancestors.other_count - 1], note);
  if (note >= 0) syscall(SYS_close, note);
  for (size_t i = ancestors.other_count; i-- > 0;) kill(ancestors.others[i], SIGINT);
  return true;
}

void TellDescendants() { TellDescendantsOf(getpid(), -1); }

void InterruptSelf(const Settings& settings) {
  TellAncestors(settings);
  if (const int64_t note = OpenStopNote(settings); note >= 0) syscall(SYS_close, note);
  kill(getpid(), SIGINT);
}

}  // namespace tfleak
