#include "report/analysis/diagnose.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "absl/strings/str_cat.h"
#include "report/analysis/findings.h"
#include "report/analysis/growth.h"
#include "report/analysis/tables.h"
#include "report/analysis/timeline.h"
#include "report/units.h"

namespace tfleak {
namespace {

constexpr double kMiB = 1 << 20;
constexpr double kLeastGarbage = 8 * kMiB;
constexpr double kLeastStore = 32 * kMiB;
constexpr double kLeastRetention = 32 * kMiB;
constexpr double kSamplesToNotice = 8;
constexpr double kMostUnnoticed = 16 * kMiB;  // If a leak of this much could hide, we cannot tell.
constexpr size_t kMostFindings = 12;
constexpr size_t kMostDevices = 64;
constexpr char kOpaquePool[] =
    "A BFC pool grew whose blocks tfleak cannot see, so the op that enlarged it gets the blame. "
    "Run with TF_ENABLE_ONEDNN_OPTS=0, which turns the host's pool off.";

Series PartOf(const ProcessReport& report, int64_t RssParts::*part) {
  Series values;
  values.reserve(report.timeline.size());
  for (const TimelinePoint& point : report.timeline)
    values.push_back(static_cast<double>(point.parts.*part));
  return values;
}

// What the first iteration's temporaries leave behind is ordinary warm-up.
double BeyondFirstIteration(const Series& kept) {
  return FinalLevel(kept) - std::max(kept[1], 0.0);
}

class Judge {
 public:
  Judge(const Study& study, const Growth& growth, ProcessReport& report)
      : study_(study), growth_(growth), report_(report) {
    rss_ = study.Gauge(&PointRecord::rss);
    AddTo(rss_, study.Gauge(&PointRecord::own), -1);
    rss_growth_ = std::max(FinalLevel(rss_), rss_.back()) - rss_[0];
  }

  void Decide() {
    AddRates();
    AddFindings();
    if (!study_.window.too_short.empty()) {
      report_.findings.clear();
      return Say(Verdict::kInconclusive, study_.window.too_short);
    }
    const bool pool_is_opaque = UnhookedPoolGrew();
    if (pool_is_opaque) report_.warnings.emplace_back(kOpaquePool);
    if (Leaks() || PilesUpGarbage()) return;
    if (pool_is_opaque) return Say(Verdict::kInconclusive, kOpaquePool);
    if (FilledOrKept() || CannotTell()) return;
    Say(Verdict::kHealthy, WhyHealthy());
  }

 private:
  std::string WhyHealthy() const {
    if (!growth_.growing.empty()) {
      return absl::StrCat("A little grows steadily, ", FormatBytes(growth_.steady_total),
                          " in all: too little to call a leak, unless the job runs much longer.");
    }
    if (growth_.filled_total < kLeastLeak) return "Live memory stayed level.";
    return absl::StrCat("Live memory rose by ", FormatBytes(growth_.filled_total),
                        " and then stayed level.");
  }

  void Say(Verdict verdict, std::string reason) {
    report_.verdict = verdict;
    report_.reason = std::move(reason);
    std::stable_partition(report_.findings.begin(), report_.findings.end(),
                          [&](const Finding& finding) { return finding.kind == verdict; });
    report_.findings.resize(std::min(report_.findings.size(), kMostFindings));
  }

  void AddRates() {
    const Window& window = study_.window;
    report_.iterations.warm_up = std::llround(window.x[growth_.from]);
    report_.live_rate = growth_.live;
    report_.steady_rate = growth_.steady;
    report_.rss_bytes_per_iteration = Slope(window.x, rss_, growth_.from);
    report_.smallest_detectable_rate =
        std::max({kSamplesToNotice * study_.grain() / std::max(window.Span(growth_.from), 1.0),
                  2 * (growth_.steady.high - growth_.steady.value), 1.0});
  }

  void AddTimeLeft() {
    // A pool's reserve or freed memory may absorb a leak for a while, but not for good.
    const double rate = std::max(report_.rss_bytes_per_iteration, growth_.steady.value);
    if (rate <= 0 || !report_.memory_limit_bytes) return;
    report_.seconds_until_limit =
        std::max(static_cast<double>(*report_.memory_limit_bytes) - rss_.back(), 0.0) / rate *
        report_.iterations.seconds_each;
  }

  void AddFindings() {
    for (const Group& group : growth_.growing)
      report_.findings.push_back(Describe(study_, group, Verdict::kLeak));
    if (growth_.garbage.gained >= kLeastGarbage)
      report_.findings.push_back(Describe(study_, growth_.garbage, Verdict::kGcCycles));
    for (const Group& group : growth_.filled) {
      const bool part_of_large =
          growth_.filled_total >= kLeastStore && group.gained >= growth_.filled_total / 10;
      if (part_of_large) report_.findings.push_back(Describe(study_, group, Verdict::kBounded));
    }
    for (const auto& [part, cause] : {std::pair(&RssParts::allocator_kept, &kFreedMemoryKept),
                                      std::pair(&RssParts::pool_reserve, &kPoolReserve)}) {
      const Series kept = PartOf(report_, part);
      if (FinalLevel(kept) < kLeastRetention || BeyondFirstIteration(kept) < kLeastRetention / 2)
        continue;
      const auto place = FinalLevel(kept) > retained_ && retained_ > 0 ? report_.findings.end() - 1
                                                                       : report_.findings.end();
      report_.findings.insert(place, DescribeRetention(study_, *cause, kept));
      retained_ += FinalLevel(kept);
    }
  }

  // Such a pool doubles now and then, which looks like growth that has stopped.
  bool UnhookedPoolGrew() const {
    const Capture& capture = study_.capture;
    return std::any_of(capture.changes.begin(), capture.changes.end(), [&](const auto& change) {
      const ContextRecord& context = capture.contexts[change.context];
      return change.birth > study_.window.points[study_.window.warm] &&
             context.domain == Domain::kHeap &&
             (study_.stacks.CluesOf(context.native) & kPoolGrowth) != 0;
    });
  }

  bool Leaks() {
    if (growth_.growing.empty() || growth_.steady_total < kLeastLeak) return false;
    std::string reason =
        absl::StrCat(FormatBytes(growth_.steady_total),
                     " outlived the iterations that made it, and it was still growing at the end.");
    if (growth_.onset > 0) {
      absl::StrAppend(&reason, " It began near iteration ",
                      FormatCount(std::llround(growth_.onset)), ".");
    }
    if (!study_.ledger().garbage_is_known() && !study_.capture.header.python_version.empty()) {
      report_.may_be_garbage = true;
      report_.warnings.emplace_back(
          "No full Python collection ran late enough to show whether the growth is garbage; "
          "`tfleak ab --try gc` would.");
    }
    Say(Verdict::kLeak, std::move(reason));
    AddTimeLeft();
    return true;
  }

  bool PilesUpGarbage() {
    const double garbage = growth_.garbage.gained;
    if (garbage < kLeastGarbage || garbage < growth_.filled_total) return false;
    Say(Verdict::kGcCycles, absl::StrCat("Nothing is lost, but up to ", FormatBytes(garbage),
                                         " of garbage waited for Python's cycle collector."));
    AddTimeLeft();
    return true;
  }

  bool FilledOrKept() {
    // A store's churn leaves freed memory behind, and a store may sit in memory freed before.
    const double filled = growth_.filled_total;
    if (filled >= kLeastStore && filled >= retained_ && filled >= (rss_growth_ - retained_) / 2) {
      Say(Verdict::kBounded, absl::StrCat("A buffer or cache filled to ", FormatBytes(filled),
                                          " and stopped growing."));
      return true;
    }
    if (retained_ == 0 || retained_ < (rss_growth_ - filled) / 2) return false;
    Say(Verdict::kAllocatorRetention,
        absl::StrCat("RSS grew by ", FormatBytes(rss_growth_), ", of which ",
                     FormatBytes(retained_), " was freed and is kept by the allocator."));
    if (FindTrend(study_.window.x, rss_, study_.window.warm, 0).shape == Trend::kGrowing)
      AddTimeLeft();
    return true;
  }

  bool CannotTell() {
    std::string reason;
    Series unseen = PartOf(report_, &RssParts::unexplained);
    AddTo(unseen, PartOf(report_, &RssParts::mappings));
    const Trend trend = FindTrend(study_.window.x, unseen, study_.window.warm, 0);
    if (trend.shape == Trend::kGrowing && trend.rise >= kMostUnnoticed &&
        trend.rise > (rss_.back() - rss_[trend.from]) / 2) {
      reason = absl::StrCat("RSS keeps growing, by ", FormatBytes(trend.rise),
                            " that is in no block that tfleak saw. Look for threads that never end "
                            "and mapped files, or run with --exact.");
    }
    if (kSamplesToNotice * study_.grain() > kMostUnnoticed && rss_growth_ >= kLeastLeak) {
      reason = absl::StrCat(
          "With a sample every ", FormatBytes(study_.grain()),
          ", a leak could have gone unseen. Set TFLEAK_SAMPLE_BYTES=32KiB, or run with --exact.");
    }
    for (const NoteRecord& note : study_.capture.notes) {
      if (note.kind == NoteKind::kBlindSpot) reason = study_.capture.strings[note.text];
    }
    if (!reason.empty()) Say(Verdict::kInconclusive, reason);
    return !reason.empty();
  }

  const Study& study_;
  const Growth& growth_;
  ProcessReport& report_;
  Series rss_;
  double rss_growth_ = 0;
  double retained_ = 0;
};

// The process's verdict is the host's. A device has its own, and its findings come last.
void AddDevices(const Study& study, ProcessReport& report) {
  std::set<std::string_view> names;
  for (uint32_t context = 0; context < study.context_count() && names.size() < kMostDevices;
       ++context) {
    if (!study.DeviceOf(context).empty()) names.insert(study.DeviceOf(context));
  }
  for (const std::string_view name : names) {
    const Growth growth = MeasureGrowth(study, name);
    Device device{std::string(name), Verdict::kHealthy, growth.steady};
    if (growth.garbage.gained >= kLeastGarbage) device.verdict = Verdict::kGcCycles;
    if (growth.steady_total >= kLeastLeak) device.verdict = Verdict::kLeak;
    if (!study.window.too_short.empty()) device.verdict = Verdict::kInconclusive;
    for (const Capture::Change& change : study.capture.changes) {
      if (change.point > study.window.points.back() || study.DeviceOf(change.context) != name)
        continue;
      device.live_bytes +=
          std::llround(change.kind == ChangeKind::kBorn ? change.bytes : -change.bytes);
    }
    FillTables(study, growth.from, device);
    for (const Group& group : growth.growing)
      report.findings.push_back(Describe(study, group, Verdict::kLeak));
    if (device.verdict == Verdict::kLeak)
      absl::StrAppend(&report.reason, " Device pool ", device.name, " leaks ",
                      FormatBytes(device.rate.value), " per iteration.");
    report.devices.push_back(std::move(device));
  }
}

ProcessReport DiagnoseWindow(const Capture& capture, const Stacks& stacks, const Window& window) {
  const Study study(capture, stacks, window);
  ProcessReport report;
  report.iterations = study.window.iterations;
  report.warnings = study.stacks.warnings();
  report.reason = study.window.too_short;
  if (capture.header.memory_limit != 0) report.memory_limit_bytes = capture.header.memory_limit;
  if (!capture.points.empty())
    report.peak_rss_bytes = static_cast<int64_t>(capture.points.back().peak_rss);
  if (study.window.size() < 2) return report;
  report.timeline = MakeTimeline(study);
  report.generations = MakeGenerations(study);
  const Growth growth = MeasureGrowth(study, "");
  Judge(study, growth, report).Decide();
  FillTables(study, growth.from, report);
  AddDevices(study, report);
  return report;
}

std::string LoopName(const Window& window) {
  const std::optional<Location>& location = window.iterations.location;
  return location ? "loop at " + FileAndLine(*location) : "loop";
}

}  // namespace

ProcessReport Diagnose(const Capture& capture, Symbolizer& symbolizer, const std::string& loop_name,
                       const std::optional<Iterations>& same_loop) {
  const Stacks stacks(capture, symbolizer);
  if (same_loop) {
    if (const std::optional<Window> window = WindowOfSameLoop(capture, stacks, *same_loop))
      return DiagnoseWindow(capture, stacks, *window);
  }
  const Window longest = ChooseWindow(capture, stacks, loop_name);
  ProcessReport report = DiagnoseWindow(capture, stacks, longest);
  if (report.verdict == Verdict::kLeak) return report;
  for (const Side side : {Side::kAfter, Side::kBefore}) {
    const std::optional<Window> window = GrowingNeighbour(capture, stacks, longest, side);
    if (!window) continue;
    ProcessReport other = DiagnoseWindow(capture, stacks, *window);
    if (other.verdict != Verdict::kLeak) continue;
    if (side == Side::kAfter) {
      const bool judged = report.verdict != Verdict::kInconclusive;
      absl::StrAppend(&other.reason, " The longer ", LoopName(longest),
                      judged ? " did not leak." : " could not be judged.");
      return other;
    }
    // What comes first often loads data or builds a model, and is meant to grow.
    report.warnings.push_back(absl::StrCat(
        "An earlier ", LoopName(*window), " gained ", FormatBytes(other.steady_rate.value),
        " per iteration. Unless that is set-up, call tfleak.step() in it to have it judged."));
  }
  return report;
}

}  // namespace tfleak
