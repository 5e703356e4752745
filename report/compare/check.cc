#include "report/compare/check.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "absl/strings/str_cat.h"
#include "report/compare/processes.h"
#include "report/render/phrases.h"
#include "report/units.h"

namespace tfleak {
namespace {

double RateAt(const Location& location, const std::vector<GroupRow>& by_line) {
  for (const GroupRow& row : by_line) {
    if (row.location && row.location->line == location.line &&
        row.location->file == location.file) {
      return std::max(0.0, row.bytes_per_iteration);
    }
  }
  return 0;
}

Finding Scaled(Finding finding, double share) {
  finding.rate = {finding.rate.value * share, finding.rate.low * share, finding.rate.high * share};
  finding.live_bytes = std::llround(static_cast<double>(finding.live_bytes) * share);
  return finding;
}

class Suppressor {
 public:
  explicit Suppressor(const std::vector<Suppression>& rules) : rules_(rules) {}

  // Adds `finding` to the findings of `memory`, to the suppressed ones, or a share to each: a rule
  // for one line must not hide the other lines that have the same cause.
  void Sort(const Finding& finding, const std::vector<GroupRow>& by_line, CheckedMemory& memory) {
    std::vector<Location> lines = finding.other_locations;
    if (finding.location) lines.insert(lines.begin(), *finding.location);
    std::vector<Location> known;
    std::vector<Location> others;
    for (const Location& line : lines) {
      const bool named = Any([&](const Suppression& rule) { return MatchesLocation(rule, line); });
      (named ? known : others).push_back(line);
    }
    if (Any([&](const Suppression& rule) { return MatchesKind(rule, finding); }) ||
        (others.empty() && !known.empty())) {
      memory.suppressed.push_back(finding);
      return;
    }
    double known_rate = 0;
    double total_rate = 0;
    for (const Location& line : known) known_rate += RateAt(line, by_line);
    for (const Location& line : lines) total_rate += RateAt(line, by_line);
    if (known_rate == 0) {
      memory.findings.push_back(finding);
      return;
    }
    memory.suppressed.push_back(At(known, Scaled(finding, known_rate / total_rate)));
    memory.findings.push_back(At(others, Scaled(finding, 1 - known_rate / total_rate)));
  }

  std::vector<std::string> Unused() const {
    std::vector<std::string> unused;
    for (const Suppression& rule : rules_) {
      if (used_.count(&rule) == 0) unused.push_back(Describe(rule));
    }
    return unused;
  }

 private:
  static Finding At(const std::vector<Location>& lines, Finding finding) {
    finding.location = lines.front();
    finding.other_locations.assign(lines.begin() + 1, lines.end());
    finding.source = {};
    return finding;
  }

  template <typename Test>
  bool Any(Test matches) {
    bool any = false;
    for (const Suppression& rule : rules_) {
      if (!matches(rule)) continue;
      used_.insert(&rule);
      any = true;
    }
    return any;
  }

  const std::vector<Suppression>& rules_;
  std::set<const Suppression*> used_;
};

// Subtracting from `total` would leave the error of the suppressed growth behind as growth. So add
// up the other findings, and whatever part of the total no finding explains beyond its error.
Rate LessSuppressed(const Rate& total, const CheckedMemory& memory) {
  if (memory.suppressed.empty()) return total;
  double counted = 0;
  double below = 0;
  double above = 0;
  for (const Finding& finding : memory.findings) {
    counted += finding.rate.value;
    below = std::hypot(below, finding.rate.value - finding.rate.low);
    above = std::hypot(above, finding.rate.high - finding.rate.value);
  }
  double unexplained = total.low - counted;
  for (const Finding& finding : memory.suppressed) unexplained -= finding.rate.value;
  counted += std::max(0.0, unexplained);
  return {counted, counted - below, counted + above};
}

std::pair<Outcome, std::string> HoldToLimit(const CheckedMemory& memory, const std::string& reason,
                                            const ProcessReport& process,
                                            std::optional<uint64_t> max_growth) {
  if (memory.verdict == Verdict::kInconclusive) {
    return {Outcome::kUndecided, "The run is inconclusive. " + reason};
  }
  const Rate& growth = memory.growth;
  const std::string grows = absl::StrCat(
      "Steady growth is ", FormatBytes(growth.value), " ", PerPass(memory.loop),
      " (95% interval: ", FormatBytes(growth.low), " to ", FormatBytes(growth.high), ")");
  const bool leaks = memory.verdict == Verdict::kLeak &&
                     (memory.suppressed.empty() ||
                      growth.value * static_cast<double>(memory.loop.count) >= kLeastLeak);
  if (!max_growth) {
    return leaks ? std::pair(Outcome::kFail, grows + ", which is a leak.")
                 : std::pair(Outcome::kPass, grows + ", which is no leak.");
  }
  const auto limit = static_cast<double>(*max_growth);
  const std::string the_limit = "the limit of " + FormatBytes(limit);
  if (growth.low > limit) return {Outcome::kFail, absl::StrCat(grows, ", over ", the_limit, ".")};
  if (leaks && memory.loop.source == IterationSource::kTime) {
    return {Outcome::kUndecided,
            "Memory leaks, but no loop was found to apply the limit to. Call tfleak.step() once in "
            "each iteration."};
  }
  if (growth.high <= limit) {
    return {Outcome::kPass, absl::StrCat(grows, ", within ", the_limit, ".")};
  }
  return {
      Outcome::kUndecided,
      absl::StrCat(grows, ", which may lie on either side of ", the_limit, ". Run more iterations",
                   process.sample_bytes > 0 ? ", or use --exact" : "", ".")};
}

// The report's verdict on a memory stands for it, unless another loop grows by more than the limit.
CheckedMemory CheckMemory(const ProcessReport& process, size_t index,
                          std::optional<uint64_t> max_growth, Suppressor& suppressor) {
  std::vector<CheckedMemory> loops;
  for (const LoopReport& loop : process.loops) {
    const Judgement& judgement = loop.memories[index];
    if (!judgement.speaks_for_memory && judgement.verdict == Verdict::kInconclusive) continue;
    CheckedMemory memory = {process.id, process.run, judgement.device, judgement.verdict,
                            loop.iterations};
    for (const Finding& finding : judgement.findings) {
      if (finding.kind == Verdict::kLeak) suppressor.Sort(finding, judgement.by_line, memory);
    }
    memory.growth = LessSuppressed(judgement.steady_rate, memory);
    std::tie(memory.outcome, memory.reason) =
        HoldToLimit(memory, judgement.reason, process, max_growth);
    // A loop that is no leak is held to the limit only if it is the job's own unit, or beside that.
    const bool counts =
        memory.outcome == Outcome::kFail && (judgement.verdict == Verdict::kLeak || !loop.parent);
    if (judgement.speaks_for_memory || counts)
      loops.insert(judgement.speaks_for_memory ? loops.begin() : loops.end(), std::move(memory));
  }
  return *std::min_element(loops.begin(), loops.end(),
                           [](const auto& a, const auto& b) { return a.outcome < b.outcome; });
}

}  // namespace

const char* Name(Outcome outcome) {
  constexpr const char* kNames[] = {"fail", "undecided", "pass"};
  return kNames[static_cast<int>(outcome)];
}

CheckResult Check(const Report& report, std::optional<uint64_t> max_growth,
                  const std::vector<Suppression>& rules) {
  CheckResult result;
  result.max_growth = max_growth;
  Suppressor suppressor(rules);
  for (const ProcessReport& process : report.processes) {
    if (IsHelper(process, report)) {
      result.helpers.push_back(process.id);
      continue;
    }
    for (size_t memory = 0; memory < process.loops[0].memories.size(); ++memory)
      result.checked.push_back(CheckMemory(process, memory, max_growth, suppressor));
  }
  std::stable_sort(result.checked.begin(), result.checked.end(),
                   [](const auto& a, const auto& b) { return a.outcome < b.outcome; });
  result.unused_suppressions = suppressor.Unused();
  result.warnings = report.warnings;
  if (!result.checked.empty()) result.outcome = result.checked.front().outcome;
  if (!result.warnings.empty()) result.outcome = std::min(result.outcome, Outcome::kUndecided);
  return result;
}

}  // namespace tfleak
