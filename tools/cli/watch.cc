#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "absl/time/clock.h"
#include "report/compare/processes.h"
#include "report/render/terminal.h"
#include "report/render/text.h"
#include "tools/cli/commands.h"
#include "tools/cli/console.h"

namespace tfleak {
namespace {

constexpr char kClearScreen[] = "\x1b[H\x1b[2J";
// For a job that was started just now to begin its capture.
constexpr absl::Duration kTimeToAppear = absl::Seconds(3);
// Analysis takes at most a fifth of a core from the job.
constexpr int kRestPerWork = 4;

bool IsRunning(const Report& report) {
  return std::any_of(
      report.processes.begin(), report.processes.end(),
      [](const ProcessReport& process) { return process.ended == Ending::kRunning; });
}

// Sleeps, and returns false if one of the blocked `signals` comes first.
bool Rest(absl::Duration duration, const sigset_t& signals) {
  const timespec timeout = absl::ToTimespec(duration);
  return sigtimedwait(&signals, nullptr, &timeout) < 0;
}

}  // namespace

int WatchCommand(const WatchOptions& options) {
  sigset_t ctrl_c;
  sigemptyset(&ctrl_c);
  sigaddset(&ctrl_c, SIGINT);
  sigprocmask(SIG_BLOCK, &ctrl_c, nullptr);
  const bool redraw = isatty(STDOUT_FILENO) != 0 && !options.once;
  const absl::Time deadline = absl::Now() + kTimeToAppear;
  for (;;) {
    const absl::Time start = absl::Now();
    const absl::StatusOr<Report> report = AnalyzeFolder(options.folder, options.analyze);
    if (!report.ok()) {
      if (options.once || start > deadline || !Rest(absl::Milliseconds(250), ctrl_c)) {
        return Fail(report.status());
      }
      continue;
    }
    const std::string frame = RenderWatch(*report, {UseColor(STDOUT_FILENO)});
    const int written = Emit(redraw ? kClearScreen + frame : frame + "\n");
    if (written != kExitSuccess || options.once || !IsRunning(LastRun(*report))) return written;
    const absl::Duration work = absl::Now() - start;
    if (!Rest(std::max(absl::Seconds(options.interval_seconds), kRestPerWork * work), ctrl_c)) {
      return kExitSuccess;
    }
  }
}

}  // namespace tfleak
