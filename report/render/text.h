// Reports for a terminal or a bug report. They are safe to print and fit 80 columns, except that
// a command is never shortened.

#ifndef TFLEAK_REPORT_RENDER_TEXT_H_
#define TFLEAK_REPORT_RENDER_TEXT_H_

#include <optional>
#include <string>

#include "report/model.h"

namespace tfleak {

enum class GroupBy { kKernel, kDataset, kLine, kStack, kModule, kKeeper, kPeak };

struct TextOptions {
  bool color = false;  // See UseColor in terminal.h.
  // RenderText shows this one table in full, in place of the trend, findings and short tables.
  std::optional<GroupBy> by;
  bool explain = false;  // Likewise for the rule and the evidence behind each verdict.
};

// One screen for the end of a job: the worst process of the newest run, a line for each of the
// next few, and the command that gives the full report of `report.folder`.
std::string RenderSummary(const Report& report, const TextOptions& options = {});

// The full report, run by run. It does not depend on where the capture lies.
std::string RenderText(const Report& report, const TextOptions& options = {});

// One frame of `tfleak watch`: the trend and top findings of the newest run. Moves no cursor.
std::string RenderWatch(const Report& report, const TextOptions& options = {});

}  // namespace tfleak

#endif  // TFLEAK_REPORT_RENDER_TEXT_H_
