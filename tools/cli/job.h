// Starts the user's command and waits for it.

#ifndef TFLEAK_TOOLS_CLI_JOB_H_
#define TFLEAK_TOOLS_CLI_JOB_H_

#include <sys/types.h>

#include <csignal>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"

namespace tfleak {

// Changes to this process's environment. No value removes the variable.
using Environment = std::map<std::string, std::optional<std::string>>;

struct Job {
  std::vector<std::string> command;
  Environment environment;
  std::string pid_variable;    // If not empty, it is set to the job's own pid.
  std::map<int, int> streams;  // The job's descriptor, and the one of ours that it becomes.
};

struct JobEnd {
  pid_t pid = 0;
  int exit_status = 0;
  int signal = 0;  // The one that killed it, or 0.
};

// "exit status 1", "signal 9 (Killed)".
std::string Describe(const JobEnd& end);

// From its construction on, this process takes signals only through it; jobs start with the
// original mask. A job never outlives this process. Starting one fails with NotFound if there is
// no such command.
class Supervisor {
 public:
  Supervisor();

  // Runs `job` as if this process were not there: it shares the terminal and the process group, and
  // gets each signal once, whether that was sent to the group or to this process.
  absl::StatusOr<JobEnd> RunInForeground(const Job& job);

  // Runs `job` in a process group of its own, calling `tick` each second. An interruption is passed
  // to the whole group, which is killed if it has not ended after a few seconds.
  absl::StatusOr<JobEnd> RunInBackground(const Job& job, const std::function<void(pid_t)>& tick);

  // The signal (Ctrl-C, SIGTERM and the like) that interrupted background work, or 0.
  int Interruption();

 private:
  absl::StatusOr<pid_t> Start(const Job& job, bool own_group);

  sigset_t handled_;
  sigset_t original_mask_;
  sighandler_t original_child_handler_;
  int interruption_ = 0;
};

// Ends this process by `signal`, without a core dump, so that its parent sees that death.
[[noreturn]] void DieBy(int signal);

}  // namespace tfleak

#endif  // TFLEAK_TOOLS_CLI_JOB_H_
