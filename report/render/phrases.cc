#include "report/render/phrases.h"

#include <cmath>

#include "absl/strings/str_cat.h"
#include "report/units.h"

namespace tfleak {
namespace {

std::string IterationCount(int64_t count) {
  return FormatCount(count) + (count == 1 ? " iteration" : " iterations");
}

std::string RatePhrase(const Rate& rate) {
  return absl::StrCat(FormatBytes(rate.value),
                      " per iteration (95% interval: ", FormatBytes(rate.low), " to ",
                      FormatBytes(rate.high), ")");
}

}  // namespace

std::string Headline(const ProcessReport& process) {
  const Finding* main = MainFinding(process);
  const std::string size = main != nullptr ? FormatSize(main->live_bytes) + " of " : "";
  const std::string no_leak = absl::StrCat("Not a leak (", Name(process.verdict), "): ");
  switch (process.verdict) {
    case Verdict::kLeak:
      return "Leak: " + RatePhrase(process.steady_rate);
    case Verdict::kGcCycles:
      return no_leak + size + "garbage waits for Python's cycle collector";
    case Verdict::kAllocatorRetention:
      return no_leak + "the allocator keeps " + size + "freed memory";
    case Verdict::kBounded:
      return no_leak + size + "buffer or cache filled and stopped";
    case Verdict::kInconclusive:
      return "Inconclusive: this run cannot tell whether there is a leak";
    case Verdict::kHealthy:
      return "Healthy: nothing grew beyond ordinary warm-up";
  }
  return "";
}

std::string GrowthPhrase(const Finding& finding) {
  const std::string size = FormatSize(finding.live_bytes);
  if (finding.kind == Verdict::kBounded) return size + ", then it stopped";
  if (finding.kind == Verdict::kGcCycles) {
    return absl::StrCat(RatePhrase(finding.rate), ", up to ", size, " at once");
  }
  return absl::StrCat(RatePhrase(finding.rate), ", ", size, " in all");
}

std::string LoopPhrase(const Iterations& iterations) {
  std::string phrase = IterationCount(iterations.count);
  const std::string each = FormatSeconds(iterations.seconds_each);
  if (iterations.source == IterationSource::kTime) {
    phrase =
        absl::StrCat("No loop was found, so an iteration is a slice of time: ", each, ". ", phrase);
  } else {
    if (iterations.source == IterationSource::kMarks) phrase += " marked by the program";
    if (iterations.location) phrase += " at " + BaseNameAndLine(*iterations.location);
    if (iterations.seconds_each > 0) absl::StrAppend(&phrase, ", ", each, " each");
  }
  if (iterations.warm_up > 0) {
    absl::StrAppend(&phrase, ", ", FormatCount(iterations.warm_up), " of them warm-up");
  }
  return phrase + ".";
}

std::string MemoryPhrase(const ProcessReport& process) {
  std::string phrase = "RSS ";
  if (process.timeline.size() > 1) {
    absl::StrAppend(&phrase, "went from ", FormatSize(process.timeline.front().rss_bytes), " to ",
                    FormatSize(process.timeline.back().rss_bytes), " and ");
  }
  absl::StrAppend(&phrase, "peaked at ", FormatSize(process.peak_rss_bytes), ".");
  if (process.seconds_until_limit && std::isfinite(*process.seconds_until_limit)) {
    absl::StrAppend(&phrase, " At this rate memory runs out in ",
                    FormatSeconds(*process.seconds_until_limit));
    if (process.memory_limit_bytes) {
      absl::StrAppend(&phrase, " (the limit is ", FormatSize(*process.memory_limit_bytes), ")");
    }
    phrase += ".";
  }
  return phrase;
}

std::string SensitivityPhrase(const ProcessReport& process) {
  if (process.verdict != Verdict::kHealthy) return "";
  return absl::StrCat("The smallest leak that this run would have caught is ",
                      FormatBytes(process.smallest_detectable_rate), " per iteration.");
}

std::string ProcessLabel(const ProcessId& id, bool with_host) {
  std::string label;
  if (!id.rank.empty()) label = "rank " + id.rank;
  if (!id.host.empty() && (with_host || !label.empty())) {
    absl::StrAppend(&label, label.empty() ? "" : " on ", id.host);
  }
  return absl::StrCat(label, label.empty() ? "" : ", ", "pid ", id.pid);
}

std::string EndingPhrase(const ProcessReport& process) {
  const std::string& detail = process.ended_detail;
  if (process.ended == Ending::kRunning) return "still running";
  if (process.ended == Ending::kKilled) return detail.empty() ? "killed" : "killed: " + detail;
  return detail.empty() ? "exited" : detail;
}

std::string BaseNameAndLine(const Location& location) {
  return FileAndLine({location.file.substr(location.file.rfind('/') + 1), location.line});
}

std::string KernelPhrase(const Kernel& kernel) {
  if (kernel.node.empty() || kernel.node == kernel.op) return kernel.op;
  return absl::StrCat(kernel.op, " (node ", kernel.node, ")");
}

std::string StagePhrase(const DatasetStage& dataset) {
  if (dataset.holder.empty()) return "made by " + dataset.stage;
  if (dataset.stage.empty()) return "held by " + dataset.holder;
  return absl::StrCat("made by ", dataset.stage, ", held by ", dataset.holder);
}

std::string DevicePhrase(const Device& device) {
  return absl::StrCat(device.name, ": ", Name(device.verdict), ", ", FormatBytes(device.rate.value),
                      " per iteration (", FormatBytes(device.rate.low), " to ",
                      FormatBytes(device.rate.high), "), ", FormatSize(device.live_bytes),
                      " in use");
}

const Finding* MainFinding(const ProcessReport& process) {
  const bool blames =
      process.verdict != Verdict::kHealthy && process.verdict != Verdict::kInconclusive;
  return blames && !process.findings.empty() ? &process.findings.front() : nullptr;
}

}  // namespace tfleak
