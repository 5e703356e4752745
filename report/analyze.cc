#include "report/analyze.h"

#include <algorithm>
#include <csignal>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "capture/folder.h"
#include "capture/reader.h"
#include "report/analysis/diagnose.h"
#include "report/analysis/runs.h"
#include "report/analysis/spans.h"
#include "report/render/wording.h"
#include "symbolize/symbolizer.h"

namespace tfleak {
namespace {

std::string SignalName(int signal) {
  constexpr std::pair<int, const char*> kNames[] = {{0, ""},
                                                    {SIGHUP, "SIGHUP"},
                                                    {SIGINT, "SIGINT"},
                                                    {SIGILL, "SIGILL"},
                                                    {SIGABRT, "SIGABRT"},
                                                    {SIGBUS, "SIGBUS"},
                                                    {SIGFPE, "SIGFPE"},
                                                    {SIGKILL, "SIGKILL"},
                                                    {SIGSEGV, "SIGSEGV"},
                                                    {SIGPIPE, "SIGPIPE"},
                                                    {SIGTERM, "SIGTERM"}};
  for (const auto& [number, name] : kNames) {
    if (number == signal) return name;
  }
  return absl::StrCat("signal ", signal);
}

void DescribeEnd(const std::string& folder, const Capture& capture, ProcessReport& report) {
  const EndRecord end = capture.end;
  const int signal = NotedFatalSignal(folder, capture.header.root, capture.header.pid);
  report.ended = capture.running ? Ending::kRunning : Ending::kExit;
  if (capture.running) return;
  if (end.kind == EndKind::kExit) {
    report.ended_detail = absl::StrCat("exit status ", end.value);
  } else if (end.kind == EndKind::kStopped) {
    report.ended_detail = end.value == 0 ? "stopped with the rest of its run"
                                         : absl::StrCat("stopped after ", end.value, " iterations");
  } else if (end.kind == EndKind::kDetached) {
    report.ended = Ending::kRunning;
    report.ended_detail = "detached";
  } else if (end.kind == EndKind::kExec) {
    report.ended_detail = "ran another program";
  } else {
    report.ended = Ending::kKilled;
    report.ended_detail = SignalName(end.kind == EndKind::kInterrupted ? SIGINT : signal);
  }
}

void Identify(const Capture& capture, ProcessReport& report) {
  const HeaderRecord& header = capture.header;
  report.id = {std::string(header.host), header.pid, std::string(header.rank)};
  report.parent_pid = header.parent_pid;
  report.run = header.run;
  report.start_unix_seconds = static_cast<int64_t>(header.start_unix_nanos / 1000000000);
  report.command = absl::StrSplit(std::string(header.command), '\0');
  if (report.command.back().empty()) report.command.pop_back();
  report.allocator = header.allocator;
  report.python_version = header.python_version;
  report.sample_bytes = static_cast<int64_t>(header.sample_bytes);
  for (const NoteRecord& note : capture.notes) {
    const std::string text(capture.strings[note.text]);
    if (text.empty()) continue;
    if (note.kind == NoteKind::kTensorFlowVersion) report.tensorflow_version = text;
    if (note.kind == NoteKind::kNoKeepers) report.why_no_keepers = text;
    if (note.kind == NoteKind::kRank) report.id.rank = text;
    if (note.kind == NoteKind::kWarning || note.kind == NoteKind::kBlindSpot ||
        note.kind == NoteKind::kCollectorOff || note.kind == NoteKind::kAttached)
      report.warnings.push_back(text);
  }
  if (!capture.damage.empty())
    report.warnings.push_back(absl::StrCat("The capture is partial: ", capture.damage, "."));
}

// The recorder notes any other reason itself.
std::string WhyNoSearchEnded(const Capture& capture) {
  if (!HasNote(capture, NoteKind::kSearchBegun) || capture.end.kind != EndKind::kNone) return "";
  return capture.running ? "The first search for keepers has not ended yet."
                         : "The process was killed before its first search for keepers had ended, "
                           "which takes longer on busy cores. Let it exit, as a Pool's workers do "
                           "after close() and join(), or run it for longer.";
}

std::string BlindSpotOf(const Capture& capture) {
  const auto last =
      std::find_if(capture.notes.rbegin(), capture.notes.rend(),
                   [](const NoteRecord& note) { return note.kind == NoteKind::kBlindSpot; });
  return last == capture.notes.rend() ? "" : std::string(capture.strings[last->text]);
}

Launch LaunchOf(const Capture& capture) {
  const uint64_t start = capture.header.start_unix_nanos;
  Launch launch{std::string(capture.header.root), "", start,
                start + (capture.points.empty() ? 0 : capture.points.back().nanos)};
  for (const NoteRecord& note : capture.notes) {
    if (note.kind == NoteKind::kRun && note.text != 0) launch.cluster = capture.strings[note.text];
  }
  // A shell or a launcher that became the real program is no process of its own.
  launch.is_prelude = capture.end.kind == EndKind::kExec &&
                      (capture.header.python_version.empty() || capture.points.size() < 8);
  return launch;
}

}  // namespace

absl::StatusOr<Report> AnalyzeFolder(const std::string& folder, const AnalyzeOptions& options) {
  const absl::StatusOr<std::vector<std::string>> paths = ListCaptures(folder);
  if (!paths.ok()) return paths.status();
  Report report{folder};
  Symbolizer symbolizer(folder, options.file_root);
  std::vector<LaunchedProcess> processes;
  for (size_t i = 0; i < paths->size(); ++i) {
    if (options.progress) options.progress(i, paths->size());
    const absl::StatusOr<Capture> capture = ReadCapture((*paths)[i]);
    if (!capture.ok()) {
      report.warnings.push_back(
          absl::StrCat("cannot read ", (*paths)[i], ": ", capture.status().message()));
      continue;
    }
    if ((!options.root.empty() && capture->header.root != options.root) ||
        (options.pid && capture->header.pid != *options.pid))
      continue;
    const Searches searches((*paths)[i], *capture);
    ProcessReport process =
        Diagnose(*capture, symbolizer, searches, {options.loop, options.same_loop}, options.own);
    if (searches.empty()) process.why_no_keepers = WhyNoSearchEnded(*capture);
    Identify(*capture, process);
    DescribeEnd(folder, *capture, process);
    AddWording(BlindSpotOf(*capture), process);
    processes.push_back({std::move(process), LaunchOf(*capture)});
  }
  if (processes.empty() && !report.warnings.empty()) return absl::DataLossError(report.warnings[0]);
  if (processes.empty()) {
    return absl::NotFoundError(absl::StrCat(
        folder, " holds no capture", options.pid ? absl::StrCat(" of process ", *options.pid) : "",
        options.root.empty() ? "" : " of this job",
        "; `tfleak run -o FOLDER -- python script.py` records one"));
  }
  symbolizer.Save()
      .IgnoreError();  // The folder may be read-only; then the next report looks again.
  report.processes = ArrangeByRun(std::move(processes), options.fold_alike);
  return report;
}

}  // namespace tfleak
