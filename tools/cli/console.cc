#include "tools/cli/console.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <set>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "capture/folder.h"
#include "capture/records.h"
#include "report/render/terminal.h"
#include "tools/cli/commands.h"

namespace tfleak {
namespace {

constexpr char kEraseLine[] = "\r\x1b[K";
constexpr absl::Duration kTerminalPeriod = absl::Milliseconds(100);
constexpr absl::Duration kLogPeriod = absl::Seconds(30);

// The files that make up a capture. A draft is a capture file that a running job is rewriting.
constexpr const char* kCaptureExtensions[] = {".tfleak", ".tfleak.new", ".symbols", ".signal",
                                              ".keepers"};

bool HasCaptureExtension(const std::filesystem::path& path) {
  return std::any_of(std::begin(kCaptureExtensions), std::end(kCaptureExtensions),
                     [&](const char* ending) { return absl::EndsWith(path.string(), ending); });
}

std::string& AnalyzedFolder() {
  static std::string folder;
  return folder;
}

// A hard link shows neither in its name nor in its path where it leads, so the file is also known
// by how it begins, and compared with those of the folder that the command has read.
bool IsPartOfCapture(const std::filesystem::path& path) {
  namespace fs = std::filesystem;
  std::error_code error;
  if (!fs::is_regular_file(path, error)) return false;
  if (HasCaptureExtension(path) || HasCaptureExtension(fs::canonical(path, error))) return true;
  std::string head(kMagic.size(), '\0');
  std::ifstream(path).read(head.data(), static_cast<std::streamsize>(head.size()));
  if (head == kMagic) return true;
  if (AnalyzedFolder().empty() || fs::hard_link_count(path, error) < 2) return false;
  for (const char* extension : kCaptureExtensions) {
    for (const std::string& file :
         ListFiles(AnalyzedFolder(), extension).value_or(std::vector<std::string>())) {
      if (fs::equivalent(file, path, error)) return true;
    }
  }
  return false;
}

}  // namespace

void Note(std::string_view message) { fprintf(stderr, "tfleak: %s\n", Printable(message).c_str()); }

int Fail(const absl::Status& status) {
  Note(std::string(status.message()));
  return kExitBadInput;
}

int Emit(std::string_view result, const std::string& path) {
  if (!path.empty() && IsPartOfCapture(path)) {
    return Fail(absl::FailedPreconditionError(absl::StrCat(
        "will not overwrite ", path, ", which is part of a capture; choose another file")));
  }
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
  AnalyzedFolder() = folder;
  Progress progress;
  options.progress = [&](size_t done, size_t total) {
    progress.Show(absl::StrCat("analysing process ", done + 1, " of ", total));
  };
  return AnalyzeFolder(folder, options);
}

}  // namespace tfleak
