#include "tools/cli/console.h"

#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <set>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "report/render/terminal.h"
#include "tools/cli/commands.h"

namespace tfleak {
namespace {

constexpr char kEraseLine[] = "\r\x1b[K";
constexpr absl::Duration kTerminalPeriod = absl::Milliseconds(100);
constexpr absl::Duration kLogPeriod = absl::Seconds(30);

}  // namespace

void Note(std::string_view message) { fprintf(stderr, "tfleak: %s\n", Printable(message).c_str()); }

int Fail(const absl::Status& status) {
  Note(std::string(status.message()));
  return kExitBadInput;
}

int Emit(std::string_view result, const std::string& path) {
  FILE* file = path.empty() ? stdout : fopen(path.c_str(), "wb");
  bool written = file != nullptr && fwrite(result.data(), 1, result.size(), file) == result.size();
  if (file != nullptr) written &= (path.empty() ? fflush(file) : fclose(file)) == 0;
  if (written) return kExitSuccess;
  return Fail(
      absl::ErrnoToStatus(errno, "cannot write " + (path.empty() ? "to standard output" : path)));
}

Progress::Progress()
    : terminal_(isatty(STDERR_FILENO) != 0),
      next_(absl::Now() + absl::Seconds(terminal_ ? 1 : 10)) {}

Progress::~Progress() {
  if (on_screen_) fputs(kEraseLine, stderr);
}

void Progress::Show(std::string_view state) {
  if (absl::Now() < next_) return;
  next_ = absl::Now() + (terminal_ ? kTerminalPeriod : kLogPeriod);
  if (!terminal_) return Note(state);
  fprintf(stderr, "%stfleak: %s", kEraseLine, KeepStart(state, kColumns - 10).c_str());
  on_screen_ = true;
}

void NoteWarnings(const Report& report) {
  std::set<std::string> warnings(report.warnings.begin(), report.warnings.end());
  for (const ProcessReport& process : report.processes) {
    warnings.insert(process.warnings.begin(), process.warnings.end());
  }
  for (const std::string& warning : warnings) Note("warning: " + warning);
}

absl::StatusOr<Report> Analyze(const std::string& folder, AnalyzeOptions options) {
  Progress progress;
  options.progress = [&](size_t done, size_t total) {
    progress.Show(absl::StrCat("analysing process ", done + 1, " of ", total));
  };
  return AnalyzeFolder(folder, options);
}

}  // namespace tfleak
