#include "report/compare/check.h"

#include <unistd.h>

#include <cerrno>
#include <fstream>

#include "report/compare/json.h"
#include "report/compare/processes.h"
#include "report/compare/text.h"
#include "report/render/terminal.h"
#include "tools/cli/commands.h"
#include "tools/cli/console.h"

namespace tfleak {
namespace {

absl::StatusOr<std::vector<Suppression>> ReadSuppressions(const std::vector<std::string>& paths) {
  std::vector<Suppression> all;
  for (const std::string& path : paths) {
    std::ifstream file(path, std::ios::binary);
    std::string text(kMaxSuppressionsBytes + 1, '\0');
    file.read(text.data(), static_cast<std::streamsize>(text.size()));
    if (!file && !file.eof()) {
      return absl::ErrnoToStatus(errno, "cannot read the suppressions file " + path);
    }
    text.resize(file.gcount());
    const absl::StatusOr<std::vector<Suppression>> rules = ParseSuppressions(text, path);
    if (!rules.ok()) return rules.status();
    all.insert(all.end(), rules->begin(), rules->end());
  }
  return all;
}

}  // namespace

int CheckCommand(const CheckOptions& options) {
  const absl::StatusOr<std::vector<Suppression>> rules =
      ReadSuppressions(options.suppression_files);
  if (!rules.ok()) return Fail(rules.status());
  AnalyzeOptions every_process = options.analyze;
  every_process.fold_alike = false;
  absl::StatusOr<Report> report = Analyze(options.folder, every_process);
  if (!report.ok()) return Fail(report.status());
  if (options.last_run) report = LastRun(*std::move(report));
  NoteWarnings(*report);

  const CheckResult check = Check(*report, options.max_growth, *rules);
  const int written =
      Emit(options.format == "json" ? CheckJson(check) : CheckText(check, UseColor(STDOUT_FILENO)));
  if (written != kExitSuccess || check.outcome == Outcome::kPass) return written;
  return check.outcome == Outcome::kFail ? kExitOverLimit : kExitUndecided;
}

}  // namespace tfleak
