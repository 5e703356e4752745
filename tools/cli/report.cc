#include <unistd.h>

#include <map>

#include "report/render/folded.h"
#include "report/render/html.h"
#include "report/render/json.h"
#include "report/render/pprof.h"
#include "report/render/terminal.h"
#include "report/render/text.h"
#include "tools/cli/commands.h"
#include "tools/cli/console.h"

namespace tfleak {
namespace {

std::string Render(const Report& report, const ReportOptions& options) {
  if (options.format == "json") return RenderJson(report);
  if (options.format == "html") return RenderHtml(report);
  if (options.format == "pprof") return RenderPprof(report);
  if (options.format == "folded") return RenderFolded(report);
  const std::map<std::string, std::optional<GroupBy>> groupings = {
      {"", std::nullopt},           {"kernel", GroupBy::kKernel}, {"dataset", GroupBy::kDataset},
      {"line", GroupBy::kLine},     {"stack", GroupBy::kStack},   {"module", GroupBy::kModule},
      {"keeper", GroupBy::kKeeper}, {"peak", GroupBy::kPeak}};
  return RenderText(report, {options.output.empty() && UseColor(STDOUT_FILENO),
                             groupings.at(options.by), options.explain});
}

}  // namespace

int ReportCommand(const ReportOptions& options) {
  if (options.format == "pprof" && options.output.empty() && isatty(STDOUT_FILENO) != 0) {
    return Fail(absl::InvalidArgumentError("--format pprof is binary; add -o profile.pb.gz"));
  }
  const absl::StatusOr<Report> report = Analyze(options.folder, options.analyze);
  if (!report.ok()) return Fail(report.status());
  // These two formats have no place for warnings.
  if (options.format == "pprof" || options.format == "folded") NoteWarnings(*report);
  return Emit(Render(*report, options), options.output);
}

}  // namespace tfleak
