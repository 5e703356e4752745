#include "report/render/text.h"

#include <algorithm>
#include <set>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/time/time.h"
#include "report/render/phrases.h"
#include "report/render/terminal.h"
#include "report/render/text_diagnosis.h"
#include "report/render/text_loops.h"
#include "report/render/text_plot.h"
#include "report/render/text_stack.h"
#include "report/render/text_tables.h"
#include "report/units.h"

namespace tfleak {
namespace {

constexpr int kScreenLines = 24;
constexpr int kPlotHeight = 8;
constexpr size_t kShortTable = 5;
constexpr size_t kLongTable = 100;
constexpr size_t kFindingsInFull = 5;
constexpr size_t kBriefLines = 3;

struct Grouping {
  GroupBy by;
  const char* title;
  std::vector<GroupRow> ProcessReport::*rows;
};

constexpr Grouping kGroupings[] = {
    {GroupBy::kKeeper, "Growth by keeper", &ProcessReport::by_keeper},
    {GroupBy::kLine, "Growth by line", &ProcessReport::by_line},
    {GroupBy::kKernel, "Growth by kernel", &ProcessReport::by_kernel},
    {GroupBy::kDataset, "Growth by tf.data stage", &ProcessReport::by_dataset},
    {GroupBy::kModule, "Growth by module", &ProcessReport::by_module}};

std::string Section(const std::string& title, const std::string& body, bool color) {
  return body.empty() ? "" : absl::StrCat("\n", Paint(Wrap(title), Style::kBold, color), body);
}

std::string Bullets(const std::vector<std::string>& items) {
  std::string text;
  for (const std::string& item : items) text += Wrap(item, "  - ");
  return text;
}

bool SeveralHosts(const Report& report) {
  std::set<std::string> hosts;
  for (const ProcessReport& process : report.processes) {
    hosts.insert(process.id.host);
    for (const ProcessId& other : process.alike) hosts.insert(other.host);
  }
  return hosts.size() > 1;
}

// The index after the last process of the run that starts at `first`.
size_t RunEnd(const Report& report, size_t first) {
  size_t end = first;
  while (end < report.processes.size() &&
         report.processes[end].run == report.processes[first].run) {
    ++end;
  }
  return end;
}

// A line for each process of a run but its worst.
std::string OtherProcesses(const Report& report, size_t first, size_t limit, bool color) {
  const size_t others = RunEnd(report, first) - first - 1;
  std::vector<std::vector<std::string>> rows;
  for (size_t i = 0; i < std::min(others, limit); ++i) {
    const ProcessReport& process = report.processes[first + 1 + i];
    std::string label = ProcessLabel(process.id, SeveralHosts(report));
    if (!process.alike.empty()) absl::StrAppend(&label, " and ", process.alike.size(), " alike");
    std::string verdict = Name(process.verdict);
    if (process.verdict == Verdict::kLeak) {
      absl::StrAppend(&verdict, ", ", FormatBytes(process.headline_rate().value), "/pass");
    }
    if (!process.device.empty()) {
      absl::StrAppend(&verdict, " on ", process.device);
    }
    const Finding* main = MainFinding(process);
    rows.push_back(
        {label, verdict, main && main->location ? BaseNameAndLine(*main->location) : ""});
  }
  if (others > limit) rows.push_back({absl::StrCat("and ", others - limit, " more")});
  return Section("Other processes", Table(rows, 0), color);
}

// The same for the first run, in one line.
std::string CountOfOtherProcesses(const Report& report, bool color) {
  size_t count = 0;
  size_t leaking = 0;
  for (size_t i = 1, end = RunEnd(report, 0); i < end; ++i) {
    const size_t processes = 1 + report.processes[i].alike.size();
    count += processes;
    if (report.processes[i].verdict == Verdict::kLeak) leaking += processes;
  }
  if (count == 0) return "";
  return Field("Others",
               absl::StrCat(count, count == 1 ? " more process" : " more processes",
                            leaking > 0 ? absl::StrCat(", ", leaking, " with a leak.") : "."),
               color);
}

std::string Findings(const ProcessReport& process, bool color) {
  std::string text;
  std::vector<std::string> smaller;
  for (size_t i = 0; i < process.findings.size(); ++i) {
    const Finding& finding = process.findings[i];
    const std::string stacks = FoldedStacks(finding.python_stack, finding.native_stack, color);
    if (&finding == MainFinding(process)) {
      text += Section("Finding 1, as above (stacks are innermost first)",
                      Field("Growth", GrowthPhrase(finding), color) + stacks, color);
    } else if (i < kFindingsInFull) {
      const char* kind = finding.kind == Verdict::kLeak ? "steady growth" : Name(finding.kind);
      text += Section(
          absl::StrCat("Finding ", i + 1, ": ", kind),
          Field("Growth", GrowthPhrase(finding), color) + FindingFields(finding, color) + stacks,
          color);
    } else {
      smaller.push_back(FindingBrief(finding));
    }
  }
  return text + Section("Smaller findings", Bullets(smaller), color);
}

std::string Recording(const ProcessReport& process, bool color) {
  std::vector<std::string> parts;
  if (!process.python_version.empty()) parts.push_back("Python " + process.python_version);
  if (!process.tensorflow_version.empty()) {
    parts.push_back("TensorFlow " + process.tensorflow_version);
  }
  if (!process.allocator.empty()) parts.push_back("allocator " + process.allocator);
  parts.push_back(process.sample_bytes == 0 ? "every block recorded"
                                            : "a sample every " + FormatSize(process.sample_bytes));
  const std::string alike = absl::StrJoin(
      process.alike, "; ", [](std::string* out, const ProcessId& id) { *out += ProcessLabel(id); });
  return Field("Setup", absl::StrJoin(parts, ", "), color) + Field("Alike", alike, color);
}

std::string Peaks(const ProcessReport& process, size_t limit, bool color) {
  std::string text;
  for (const Snapshot& peak : process.peaks) {
    text += Section(absl::StrCat("At the peak of ", peak.device.empty() ? "the host" : peak.device,
                                 ": ", FormatSize(peak.live_bytes), " live, ",
                                 FormatSeconds(peak.seconds), " after the start"),
                    PartsTable(peak.parts, limit), color);
  }
  return text;
}

std::string PostMortem(const ProcessReport& process, bool color) {
  std::string text;
  if (process.out_of_memory) {
    std::vector<Finding> parts;
    std::copy_if(process.findings.begin(), process.findings.end(), std::back_inserter(parts),
                 [&](const Finding& finding) {
                   return finding.device == process.out_of_memory->failure.device;
                 });
    text = Section("What filled the memory", PartsTable(parts, kLongTable), color);
  }
  if (process.when_killed)
    text = Section("What filled the memory when the job was killed",
                   PartsTable(process.when_killed->parts, kLongTable), color);
  std::vector<std::string> failures;
  failures.reserve(process.survived_failures.size());
  for (const Failure& failure : process.survived_failures)
    failures.push_back(FailurePhrase(failure));
  return text +
         Section("Requests that failed, after which the job went on", Bullets(failures), color);
}

std::string Details(const ProcessReport& process, bool color) {
  std::string text = PostMortem(process, color) + Section("Loops", LoopTable(process), color);
  text += Section("Growth since the loop began", TrendPlot(process.timeline, kPlotHeight), color);
  text += Section("Where the growth of RSS went", RssTable(process.timeline), color);
  text += Findings(process, color);
  for (const Grouping& grouping : kGroupings) {
    text += Section(grouping.title, GroupTable(process.*grouping.rows, grouping.by, kShortTable),
                    color);
  }
  for (const Pipeline& pipeline : process.pipelines) {
    text += Section("tf.data pipeline, source first", PipelineTable(pipeline), color);
  }
  for (const Device& device : process.devices) {
    absl::StrAppend(&text, "\n", Paint(Wrap("Device " + DevicePhrase(device)), Style::kBold, color),
                    GroupTable(device.by_line, GroupBy::kLine, kShortTable),
                    GroupTable(device.by_kernel, GroupBy::kKernel, kShortTable));
  }
  return text + Section("Recording", Recording(process, color), color);
}

std::string ChosenTable(const ProcessReport& process, GroupBy by, bool color) {
  if (by == GroupBy::kPeak) return Peaks(process, kLongTable, color);
  std::string title = "Growth by stack, innermost frame first";
  std::string table = by == GroupBy::kStack ? StackTable(process, kLongTable / 5, color) : "";
  for (const Grouping& grouping : kGroupings) {
    if (grouping.by != by) continue;
    title = grouping.title;
    table = GroupTable(process.*grouping.rows, by, kLongTable);
  }
  return Section(title, table.empty() ? "  None.\n" : table, color);
}

// What else the first screen must not hide, in a line or two each.
std::string Notes(const Report& report, bool color) {
  const ProcessReport& process = report.processes.front();
  std::string text;
  const size_t next = MainFinding(process) != nullptr ? 1 : 0;
  if (next < process.findings.size()) {
    const size_t more = process.findings.size() - next - 1;
    text += Field(next == 0 ? "Growing" : "Next",
                  FindingBrief(process.findings[next]) +
                      (more > 0 ? absl::StrCat(", and ", more, " more") : ""),
                  color);
  }
  std::vector<std::string> warnings = process.warnings;
  warnings.insert(warnings.end(), report.warnings.begin(), report.warnings.end());
  if (!warnings.empty()) {
    const size_t more = warnings.size() - 1;
    text += Field("Warning",
                  warnings[0] + (more > 0 ? absl::StrCat(" (", more, " more in the report)") : ""),
                  color);
  }
  return text;
}

std::string FullReportHint(const std::string& folder, bool color) {
  const std::string command = CommandToReport(folder);
  const std::string label = "Full report:";
  const bool fits = DisplayWidth(label + command) < kColumns;
  return absl::StrCat("\n", label, fits ? " " : "\n", Paint(command, Style::kBold, color), "\n");
}

bool FitsScreen(const std::string& text) {
  return std::count(text.begin(), text.end(), '\n') <= kScreenLines;
}

std::string RunTitle(const ProcessReport& process, size_t number, size_t count) {
  const std::string start =
      absl::FormatTime("%Y-%m-%d %H:%M:%S UTC", absl::FromUnixSeconds(process.start_unix_seconds),
                       absl::UTCTimeZone());
  return KeepStart(
      absl::StrCat("Run ", number, " of ", count, ", started ", start, ", id ", process.run),
      kColumns);
}

}  // namespace

std::string RenderSummary(const Report& report, const TextOptions& options) {
  const ProcessReport& worst = report.processes.front();
  const std::string hint = FullReportHint(report.folder, options.color);
  std::string text;
  // To fit the screen, other processes give way first, and then the details.
  for (const Detail detail : {Detail::kFull, Detail::kNoKeeperPath, Detail::kAnswersOnly}) {
    const std::string top = ProcessTitle(worst, "tfleak: ", SeveralHosts(report)) +
                            Diagnosis(worst, options.color, detail) + Notes(report, options.color);
    for (size_t others = kScreenLines / 3; others > 0; --others) {
      text = absl::StrCat(top, OtherProcesses(report, 0, others, options.color), hint);
      if (FitsScreen(text)) return text;
    }
    text = absl::StrCat(top, CountOfOtherProcesses(report, options.color), hint);
    if (FitsScreen(text)) break;
  }
  return text;
}

std::string RenderText(const Report& report, const TextOptions& options) {
  const bool color = options.color;
  const bool several_hosts = SeveralHosts(report);
  std::vector<size_t> runs;
  for (size_t i = 0; i < report.processes.size(); i = RunEnd(report, i)) runs.push_back(i);
  std::string text;
  for (size_t run = 0; run < runs.size(); ++run) {
    const size_t first = runs[run];
    if (run > 0) absl::StrAppend(&text, "\n", std::string(kColumns, '='), "\n");
    if (runs.size() > 1) {
      const std::string title = RunTitle(report.processes[first], run + 1, runs.size());
      absl::StrAppend(&text, Paint(title, Style::kBold, color), "\n");
    }
    for (size_t i = first, end = RunEnd(report, first); i < end; ++i) {
      const ProcessReport& process = report.processes[i];
      if (i > first) absl::StrAppend(&text, "\n", std::string(kColumns, '-'), "\n");
      text += ProcessTitle(process, "", several_hosts) + Diagnosis(process, color);
      text += Section("Warnings", Bullets(process.warnings), color);
      if (i == first) text += OtherProcesses(report, first, kLongTable, color);
      if (options.explain)
        text += Section("The rule and the evidence behind each verdict",
                        Explanation(process, color), color);
      if (options.explain && !options.by) continue;
      text += options.by ? ChosenTable(process, *options.by, color) : Details(process, color);
    }
  }
  text += Section("Warnings about the capture folder", Bullets(report.warnings), color);
  if (options.by || options.explain) return text;
  return text +
         "\nFor more, add --by keeper|line|kernel|dataset|stack|module|peak, --explain,\nor "
         "--format html -o FILE.\n";
}

std::string RenderWatch(const Report& report, const TextOptions& options) {
  const bool color = options.color;
  const ProcessReport& worst = report.processes.front();
  std::string text = ProcessTitle(worst, "", SeveralHosts(report)) + VerdictLine(worst, color);
  text += TrendPlot(worst.timeline, kPlotHeight);
  text += Field("Loop", LoopPhrase(worst.iterations), color);
  text += Field("Memory", MemoryPhrase(worst), color);
  for (size_t i = 0; i < std::min(kBriefLines, worst.findings.size()); ++i) {
    text += Field(i == 0 ? "Top" : "", FindingBrief(worst.findings[i]), color);
    if (const std::optional<KeptBy>& kept_by = worst.findings[i].kept_by; i == 0 && kept_by)
      text += KeeperFields(*kept_by, color);
  }
  return text + OtherProcesses(report, 0, kBriefLines, color);
}

}  // namespace tfleak
