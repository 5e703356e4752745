#include "report/compare/diff.h"

#include <unistd.h>

#include "report/compare/json.h"
#include "report/compare/text.h"
#include "report/render/terminal.h"
#include "tools/cli/commands.h"
#include "tools/cli/console.h"

namespace tfleak {

int DiffCommand(const DiffOptions& options) {
  const absl::StatusOr<Report> before = Analyze(options.before);
  if (!before.ok()) return Fail(before.status());
  const absl::StatusOr<Report> after = Analyze(options.after);
  if (!after.ok()) return Fail(after.status());
  NoteWarnings(*before);
  NoteWarnings(*after);
  const DiffResult diff = Diff(*before, *after);
  return Emit(options.format == "json" ? DiffJson(diff) : DiffText(diff, UseColor(STDOUT_FILENO)));
}

}  // namespace tfleak
