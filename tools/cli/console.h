// What the commands share to talk to the user. Only Emit writes to standard output.

#ifndef TFLEAK_TOOLS_CLI_CONSOLE_H_
#define TFLEAK_TOOLS_CLI_CONSOLE_H_

#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "report/analyze.h"

namespace tfleak {

// One line on standard error, "tfleak: " and the escaped `message`.
void Note(std::string_view message);

// Notes the message of `status`, and returns the exit status for bad input.
int Fail(const absl::Status& status);

// Writes `result` to the file `path`, or with no path to standard output. Returns the exit status.
// It refuses to overwrite any file of a capture.
int Emit(std::string_view result, const std::string& path = "");

// Tells how long work is going. On a terminal it keeps one line up to date and erases it at the
// end; elsewhere it writes a line now and then. It is silent during the first second.
class Progress {
 public:
  Progress();
  ~Progress();
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;

  void Show(std::string_view state);

 private:
  const bool terminal_;
  absl::Time next_;
  bool on_screen_ = false;
};

// Notes each warning of `report` and its processes once.
void NoteWarnings(const Report& report);

// AnalyzeFolder, showing its progress.
absl::StatusOr<Report> Analyze(const std::string& folder, AnalyzeOptions options = {});

}  // namespace tfleak

#endif  // TFLEAK_TOOLS_CLI_CONSOLE_H_
