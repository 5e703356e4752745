#include "tools/cli/job.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "tools/cli/signal_witness.h"

namespace tfleak {
namespace {

constexpr int kInterruptions[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT};
constexpr absl::Duration kTimeToEnd = absl::Seconds(3);
// Slurm and systemd signal a job's processes one by one.
constexpr absl::Duration kTimeToReachWitness = absl::Milliseconds(10);

// Lets `signal` take its course in this process.
void Suffer(int signal) {
  sigset_t only;
  sigemptyset(&only);
  sigaddset(&only, signal);
  raise(signal);
  sigprocmask(SIG_UNBLOCK, &only, nullptr);
  sigprocmask(SIG_BLOCK, &only, nullptr);
}

std::optional<JobEnd> Reap(pid_t pid) {
  int status = 0;
  if (waitpid(pid, &status, WNOHANG) != pid) return std::nullopt;
  if (WIFSIGNALED(status)) return JobEnd{pid, 0, WTERMSIG(status)};
  return JobEnd{pid, WEXITSTATUS(status), 0};
}

// Returns only if it fails.
void Execute(const Job& job) {
  for (const auto& [name, value] : job.environment) {
    value ? setenv(name.c_str(), value->c_str(), 1) : unsetenv(name.c_str());
  }
  if (!job.pid_variable.empty()) {
    setenv(job.pid_variable.c_str(), std::to_string(getpid()).c_str(), 1);
  }
  for (const auto& [theirs, ours] : job.streams) dup2(ours, theirs);
  std::vector<char*> arguments;
  arguments.reserve(job.command.size() + 1);
  for (const std::string& word : job.command) arguments.push_back(const_cast<char*>(word.c_str()));
  arguments.push_back(nullptr);
  execvp(arguments[0], arguments.data());
}

}  // namespace

std::string Describe(const JobEnd& end) {
  if (end.signal == 0) return absl::StrCat("exit status ", end.exit_status);
  return absl::StrCat("signal ", end.signal, " (", strsignal(end.signal), ")");
}

// An inherited SIG_IGN for SIGCHLD would discard the job's status.
Supervisor::Supervisor() : original_child_handler_(signal(SIGCHLD, SIG_DFL)) {
  sigfillset(&handled_);
  sigdelset(&handled_, SIGTTIN);
  sigdelset(&handled_, SIGTTOU);
  struct sigaction hang_up = {};
  sigaction(SIGHUP, nullptr, &hang_up);
  if (hang_up.sa_handler == SIG_IGN) sigdelset(&handled_, SIGHUP);  // Under nohup.
  sigprocmask(SIG_BLOCK, &handled_, &original_mask_);
}

absl::StatusOr<pid_t> Supervisor::Start(const Job& job, bool own_group) {
  const std::string failure = absl::StrCat("cannot run ", job.command.front());
  int error_pipe[2];
  if (pipe2(error_pipe, O_CLOEXEC) != 0) return absl::ErrnoToStatus(errno, failure);
  const pid_t pid = fork();
  int error = errno;
  if (pid == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (own_group) setpgid(0, 0);
    signal(SIGCHLD, original_child_handler_);
    sigprocmask(SIG_SETMASK, &original_mask_, nullptr);
    Execute(job);
    error = errno;
    _exit(write(error_pipe[1], &error, sizeof error) > 0 ? 0 : 1);
  }
  close(error_pipe[1]);
  const bool started = pid > 0 && read(error_pipe[0], &error, sizeof error) == 0;
  close(error_pipe[0]);
  if (started) return pid;
  if (pid > 0) waitpid(pid, nullptr, 0);
  return absl::ErrnoToStatus(error, failure);
}

absl::StatusOr<JobEnd> Supervisor::RunInForeground(const Job& job) {
  const absl::StatusOr<pid_t> pid = Start(job, /*own_group=*/false);
  if (!pid.ok()) return pid.status();
  const SignalWitness witness;
  for (;;) {
    const int signal = sigwaitinfo(&handled_, nullptr);
    if (signal > 0 && signal != SIGCHLD) {
      absl::SleepFor(kTimeToReachWitness);
      const bool to_group = witness.Saw(signal);
      // The witness holds an ordinary signal once, however often it came.
      if (to_group && signal < SIGRTMIN) TakePendingSignal(signal);
      if (!to_group || getpgid(*pid) != getpgrp()) kill(*pid, signal);
      if (signal == SIGTSTP) Suffer(signal);
    }
    if (const std::optional<JobEnd> end = Reap(*pid)) {
      // What was meant for this job must not hit the next.
      const timespec now = {};
      while (sigtimedwait(&handled_, nullptr, &now) > 0) continue;
      return *end;
    }
  }
}

absl::StatusOr<JobEnd> Supervisor::RunInBackground(const Job& job,
                                                   const std::function<void(pid_t)>& tick) {
  const absl::StatusOr<pid_t> pid = Start(job, /*own_group=*/true);
  if (!pid.ok()) return pid.status();
  absl::Time deadline = absl::InfiniteFuture();
  for (;;) {
    const timespec second = {1, 0};
    const int signal = sigtimedwait(&handled_, nullptr, &second);
    if (std::find(std::begin(kInterruptions), std::end(kInterruptions), signal) !=
        std::end(kInterruptions)) {
      deadline = absl::Now() + (interruption_ == 0 ? kTimeToEnd : absl::ZeroDuration());
      interruption_ = signal;
    }
    // SIGPIPE is about our own output.
    if (signal > 0 && signal != SIGCHLD && signal != SIGPIPE) killpg(*pid, signal);
    if (signal == SIGTSTP) Suffer(signal);
    const std::optional<JobEnd> end = Reap(*pid);
    if (interruption_ != 0 && (end || absl::Now() >= deadline)) killpg(*pid, SIGKILL);
    if (end) return *end;
    if (signal < 0) tick(*pid);
  }
}

int Supervisor::Interruption() {
  for (const int signal : kInterruptions) {
    if (interruption_ == 0 && TakePendingSignal(signal)) interruption_ = signal;
  }
  return interruption_;
}

void DieBy(int signal) {
  fflush(nullptr);
  prctl(PR_SET_DUMPABLE, 0);
  std::signal(signal, SIG_DFL);
  Suffer(signal);
  _exit(128 + signal);  // The first process of a container is immune to its own signals.
}

}  // namespace tfleak
