#include "report/compare/diff.h"

#include <unistd.h>

#include "report/compare/json.h"
#include "report/compare/processes.h"
#include "report/compare/text.h"
#include "report/render/terminal.h"
#include "tools/cli/commands.h"
#include "tools/cli/console.h"

namespace tfleak {

int DiffCommand(const DiffOptions& options) {
  const absl::StatusOr<Report> before = Analyze(options.before, options.analyze);
  if (!before.ok()) return Fail(before.status());
  // An edit may move the chosen loop to another line.
  AnalyzeOptions same = options.analyze;
  if (const Iterations loop = MainProcess(LastRun(*before)).iterations;
      !same.loop.empty() && loop.count > 0) {
    same.same_loop = loop;
    same.loop.clear();
  }
  const absl::StatusOr<Report> after = Analyze(options.after, same);
  if (!after.ok()) return Fail(after.status());
  NoteWarnings(*before);
  NoteWarnings(*after);
  const DiffResult diff = Diff(*before, *after);
  return Emit(options.format == "json" ? DiffJson(diff) : DiffText(diff, UseColor(STDOUT_FILENO)));
}

}  // namespace tfleak
