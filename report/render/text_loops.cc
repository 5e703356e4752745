#include "report/render/text_loops.h"

#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "report/render/phrases.h"
#include "report/render/terminal.h"
#include "report/render/text_diagnosis.h"
#include "report/units.h"

namespace tfleak {
namespace {

std::string FiguresOf(const Evidence& evidence) {
  std::vector<std::string> figures = {Passes(evidence.passes)};
  for (const EvidenceFigure& figure : kEvidenceFigures) {
    if (evidence.*figure.bytes != 0)
      figures.push_back(absl::StrCat(figure.name, " ", FormatBytes(evidence.*figure.bytes)));
  }
  return absl::StrJoin(figures, ", ");
}

}  // namespace

std::string LoopTable(const ProcessReport& process) {
  if (process.loops.size() < 2) return "";
  std::vector<std::vector<std::string>> rows = {{"passes", "per pass", "verdict", "loop"}};
  for (const LoopReport& loop : process.loops) {
    std::string depth;
    for (std::optional<size_t> outer = loop.parent; outer; outer = process.loops[*outer].parent)
      depth += "> ";
    const Judgement& worst = loop.worst();
    rows.push_back({FormatCount(loop.iterations.count), FormatBytes(worst.steady_rate.value),
                    Name(worst.verdict) + (worst.device.empty() ? "" : " on " + worst.device),
                    depth + LoopName(loop.iterations).substr(4)});
  }
  return Table(rows, 2);
}

std::string Explanation(const ProcessReport& process, bool color) {
  std::string text;
  for (const LoopReport& loop : process.loops) {
    for (const Judgement& judgement : loop.memories) {
      text +=
          (text.empty() ? "" : "\n") +
          Wrap(absl::StrCat(judgement.device.empty() ? "The host" : judgement.device, " in ",
                            LoopName(loop.iterations), ": ", Name(judgement.verdict),
                            &judgement == process.judgement() ? ", which speaks for the job" : ""));
      text += Field("Evidence", FiguresOf(judgement.evidence), color);
      text += Field("Rule", absl::StrCat(Name(judgement.rule), ": ", judgement.reason), color);
      for (const Finding& finding : judgement.findings)
        text += Field(&finding == judgement.findings.data() ? "Groups" : "", FindingBrief(finding),
                      color);
    }
  }
  return text;
}

}  // namespace tfleak
