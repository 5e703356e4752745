#include "report/compare/text.h"

#include <algorithm>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "report/render/phrases.h"
#include "report/render/terminal.h"
#include "report/units.h"

namespace tfleak {
namespace {

constexpr size_t kMostFindings = 5;
constexpr size_t kMostPassed = 5;

std::string Amount(const Finding& finding) {
  return finding.kind == Verdict::kLeak ? FormatBytes(finding.rate.value) + " per iteration"
                                        : FormatSize(finding.live_bytes);
}

// "tensors-kept at train.py:23, MatMul, kept by outputs", with `aside` before the keeper.
std::string Identity(const Finding& finding, const std::string& aside = "") {
  std::string text = finding.cause;
  if (finding.location) absl::StrAppend(&text, " at ", BaseNameAndLine(*finding.location));
  if (finding.kernel) absl::StrAppend(&text, ", ", finding.kernel->op);
  if (finding.dataset) absl::StrAppend(&text, ", ", StagePhrase(*finding.dataset));
  if (!finding.kernel && finding.cause == "unknown" && !finding.native_stack.empty()) {
    absl::StrAppend(&text, ", ", KeepStart(finding.native_stack.front().function, 40));
  }
  text += aside;
  if (finding.kept_by && !finding.kept_by->keeper.name.empty())
    absl::StrAppend(&text, ", kept by ", finding.kept_by->keeper.name);
  if (!finding.device.empty()) absl::StrAppend(&text, ", on ", finding.device);
  return text;
}

std::string Brief(const Finding& finding) {
  return absl::StrCat(Identity(finding), ": ", Amount(finding));
}

std::string PathLine(const Finding& finding) {
  if (!finding.kept_by || finding.kept_by->keeper.path.empty()) return "";
  return Wrap(PathPhrase(finding.kept_by->keeper, 0, finding.kept_by->keeper.path.size()), "    ");
}

std::string VariantRow(const std::string& name, const Measurements& measured, double Spread::*part,
                       const std::string& verdict) {
  return std::string(absl::StripTrailingAsciiWhitespace(absl::StrFormat(
             "%-10s%9s%12s%13s%15s  %s", name, FormatBytes(measured.peak_rss_bytes.*part),
             FormatBytes(measured.rss_growth_bytes.*part),
             FormatBytes(measured.live_growth_bytes.*part),
             FormatSeconds(measured.seconds_per_iteration.*part), verdict))) +
         "\n";
}

std::string VariantNote(const VariantResult& variant, const Experiment& experiment) {
  std::string note;
  if (variant.status != VariantStatus::kFinished) {
    note = absl::StrCat(variant.status == VariantStatus::kFailed ? " " : " was ",
                        Name(variant.status), variant.detail.empty() ? "" : ": ", variant.detail);
    if (variant.measurements && variant.iterations < experiment.iterations) {
      absl::StrAppend(&note, "; its figures cover less of the job");
    }
  } else if (variant.effect == Effect::kUnknown && !variant.detail.empty()) {
    note = " cannot be judged: " + variant.detail;
  } else if (variant.effect == Effect::kWorsens) {
    note = " makes it worse";
  }
  if (note.empty()) return "";
  return Wrap(absl::StrCat(variant.name, note, note.back() == '.' ? "" : "."));
}

std::string SideLine(const char* label, const DiffSide& side) {
  std::string text = Name(side.verdict);
  if (side.verdict == Verdict::kLeak) {
    absl::StrAppend(&text, " of ", FormatBytes(side.steady_rate.value), " ", PerPass(side.loop));
  }
  absl::StrAppend(&text, ", ", FormatCount(side.loop.count), " iterations",
                  side.has_older_runs ? " (the last run in its folder)" : "");
  return Wrap(text, label);
}

std::string ChangeLine(const FindingChange& entry) {
  if (!entry.before) return entry.after ? Brief(*entry.after) : "";
  if (!entry.after) return Brief(*entry.before);
  const Finding& before = *entry.before;
  const Finding& after = *entry.after;
  const std::string was = BaseNameAndLine(before.location.value_or(Location()));
  const bool moved = before.location && after.location && was != BaseNameAndLine(*after.location);
  std::string text = Identity(after, moved ? " (was " + was + ")" : "");
  absl::StrAppend(&text, ": ", Amount(before), ", now ", Amount(after));
  if (before.kind != after.kind) absl::StrAppend(&text, " (", Name(after.kind), ")");
  return text;
}

std::string MemoryText(const CheckedMemory& memory, bool with_run) {
  std::string text = Wrap(absl::StrCat(
      with_run ? "run " + memory.run + ", " : "", ProcessLabel(memory.process),
      memory.device.empty() ? "" : ", " + memory.device, " (", Name(memory.verdict), ")"));
  text += Wrap(memory.reason, "  ");
  for (size_t i = 0; i < std::min(memory.findings.size(), kMostFindings); ++i) {
    text += Wrap(Brief(memory.findings[i]), "  - ");
    if (i == 0) text += PathLine(memory.findings[i]);
    if (i == 0 && memory.outcome == Outcome::kFail && !memory.findings[i].advice.empty()) {
      text += Wrap(memory.findings[i].advice, "    ");
    }
  }
  for (const Finding& finding : memory.suppressed) text += Wrap(Brief(finding), "  suppressed: ");
  return text;
}

}  // namespace

std::string ExperimentText(const Experiment& experiment, bool color) {
  std::string rows;
  std::string notes;
  for (const VariantResult& variant : experiment.variants) {
    notes += VariantNote(variant, experiment);
    if (!variant.measurements || !variant.verdict) continue;
    const Measurements& measured = *variant.measurements;
    if (measured.device_growth_bytes.median >= kLeastLeak) {
      notes += Wrap(absl::StrCat("Under ", variant.name, ", devices grew by ",
                                 FormatBytes(measured.device_growth_bytes.median), "."));
    }
    rows += VariantRow(variant.name, measured, &Spread::median, Name(*variant.verdict));
    if (variant.runs == 1) continue;
    rows += VariantRow("  min", measured, &Spread::low, "");
    rows += VariantRow("  max", measured, &Spread::high, absl::StrCat("(", variant.runs, " runs)"));
  }

  std::string text = KeepStart(ShellCommand(experiment.command), kColumns) + "\n";
  if (!rows.empty()) {
    text += experiment.source == IterationSource::kTime
                ? "No loop was found, so whole runs are compared.\n"
                : "Compared over the same " + FormatCount(experiment.iterations) + " iterations.\n";
    absl::StrAppend(&text, "\n",
                    Paint("variant    peak RSS  RSS growth  live growth  per iteration  verdict",
                          Style::kBold, color),
                    "\n", rows);
  }
  if (!notes.empty()) absl::StrAppend(&text, "\n", notes);
  for (const Statement& statement : experiment.conclusion) {
    absl::StrAppend(&text, "\n", Wrap(statement.text));
    if (statement.code.empty()) continue;
    absl::StrAppend(&text, "  ", Paint(Printable(statement.code), Style::kGreen, color), "\n");
  }
  return text;
}

std::string DiffText(const DiffResult& diff, bool color) {
  struct Heading {
    const char* text;
    Style style;
  };
  constexpr Heading kHeadings[] = {
      {"New", Style::kRed},
      {"Larger", Style::kRed},
      {"Unchanged", Style::kYellow},
      {"Smaller", Style::kYellow},
      {"Not seen, but the second run could have missed it", Style::kBold},
      {"Cured", Style::kGreen}};
  std::string text = SideLine("Before: ", diff.before) + SideLine("After:  ", diff.after);
  if (!diff.same_loop) {
    text +=
        "\n" + Wrap("The runs cannot be compared: the second does not have " +
                    LoopName(diff.before.loop) + ". --loop FILE:LINE chooses one that both have.");
  }
  if (diff.changes.empty()) text += "\nNeither run has a finding.\n";
  for (size_t i = 0; i < diff.changes.size(); ++i) {
    const FindingChange& entry = diff.changes[i];
    if (i == 0 || entry.change != diff.changes[i - 1].change) {
      const Heading& heading = kHeadings[static_cast<int>(entry.change)];
      absl::StrAppend(&text, "\n", Paint(heading.text, heading.style, color), "\n");
    }
    text += Wrap(ChangeLine(entry), "  - ");
    if (entry.after && entry.change != Change::kCured) text += PathLine(*entry.after);
  }
  if (diff.before.verdict == Verdict::kInconclusive && !diff.changes.empty()) {
    text += "\nThe first run is inconclusive, so this growth may have been there already.\n";
  }
  return text;
}

std::string CheckText(const CheckResult& check, bool color) {
  constexpr Style kStyles[] = {Style::kRed, Style::kYellow, Style::kGreen};
  std::string text = Paint(absl::AsciiStrToUpper(Name(check.outcome)),
                           kStyles[static_cast<int>(check.outcome)], color) +
                     "\n";
  const bool several_runs =
      std::any_of(check.checked.begin(), check.checked.end(),
                  [&](const CheckedMemory& memory) { return memory.run != check.checked[0].run; });
  size_t passed = 0;
  for (const CheckedMemory& memory : check.checked) {
    if (memory.outcome == Outcome::kPass && ++passed > kMostPassed) continue;
    text += MemoryText(memory, several_runs);
  }
  if (passed > kMostPassed) absl::StrAppend(&text, passed - kMostPassed, " more passed.\n");
  if (!check.helpers.empty()) {
    absl::StrAppend(&text, "Helper processes with no loop, not judged: ", check.helpers.size(),
                    "\n");
  }
  if (several_runs) text += "The folder holds several runs; --last-run judges only the last.\n";
  for (const std::string& rule : check.unused_suppressions) {
    text += Wrap(rule, "Unused suppression: ");
  }
  for (const std::string& warning : check.warnings) text += Wrap(warning, "Not checked: ");
  return text;
}

}  // namespace tfleak
