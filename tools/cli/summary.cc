#include <unistd.h>

#include <cstdio>

#include "report/render/terminal.h"
#include "report/render/text.h"
#include "tools/cli/commands.h"
#include "tools/cli/console.h"

namespace tfleak {

int SummaryCommand(const SummaryOptions& options) {
  const absl::StatusOr<Report> report = Analyze(options.folder, options.analyze);
  if (!report.ok()) return Fail(report.status());
  fputs(RenderSummary(*report, {UseColor(STDERR_FILENO)}).c_str(), stderr);
  return kExitSuccess;
}

}  // namespace tfleak
