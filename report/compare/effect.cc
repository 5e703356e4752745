#include "report/compare/effect.h"

#include <algorithm>

#include "report/compare/growth.h"

namespace tfleak {
namespace {

constexpr double kCuredShare = 0.15;  // Of the baseline's growth, at most.
constexpr double kImprovedShare = 0.75;
// Identical runs differ by about this much.
constexpr double kLiveNoiseBytes = 1 << 20;
constexpr double kRssNoiseBytes = 4 << 20;
// With less of the growth after warm-up than this, the verdict rests on the warm-up itself.
constexpr double kLateShare = 0.25;
// A run that is this many times longer keeps only a few points of the compared iterations.
constexpr int64_t kMuchLonger = 8;

struct Yardstick {
  Gauge gauge = Gauge::kLive;
  bool saw_tooth = false;
  int64_t first = 0;
  int64_t last = 0;

  Spread Measure(const Runs& runs) const {
    std::vector<double> values;
    for (const ProcessReport* run : runs) {
      values.push_back((saw_tooth ? Rise : Gain)(run->timeline, gauge, first, Covered(*run, last)));
    }
    return SpreadOf(values);
  }
};

Yardstick ChooseYardstick(const Runs& baseline, const Runs& variant, int64_t warm_up,
                          int64_t iterations) {
  const Verdict verdict = TypicalRun(baseline).verdict;
  Yardstick stick = {Gauge::kLive, verdict == Verdict::kGcCycles, warm_up, iterations};
  if (verdict == Verdict::kAllocatorRetention) stick.gauge = Gauge::kRss;
  if (!TypicalRun(baseline).device.empty()) {
    stick.gauge = Gauge::kDevices;
  } else if (verdict == Verdict::kLeak) {
    stick.gauge = Gauge::kReachable;
    const Yardstick mapped = {Gauge::kReachableAndMapped, false, warm_up, iterations};
    if (mapped.Measure(baseline).median > 2 * stick.Measure(baseline).median) return mapped;
    if (!TypicalRun(baseline).may_be_garbage) return stick;
    // A variant that lives to see its garbage collected has no less of it for that.
    return {Gauge::kLive, TypicalRun(variant).verdict == Verdict::kGcCycles, warm_up, iterations};
  }
  Yardstick whole = stick;
  whole.first = 0;
  const bool early = stick.Measure(baseline).median < kLateShare * whole.Measure(baseline).median;
  return early ? whole : stick;
}

// Whether sampling alone cannot explain that `slow` leaks less than `fast`.
bool LeaksLess(const Runs& slow, const Runs& fast) {
  return TypicalRun(slow).headline_rate().high < TypicalRun(fast).headline_rate().low;
}

// A line drawn between distant points hides an early climb, so the whole run must bear a gain out.
bool HoldsThroughout(Yardstick stick, const Runs& variant, double most) {
  const int64_t count = TypicalRun(variant).iterations.count;
  if (count < kMuchLonger * stick.last) return true;
  stick.last = count;
  return stick.Measure(variant).high <= most;
}

}  // namespace

Spread SpreadOf(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  const double median = (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
  return {median, values.front(), values.back()};
}

const ProcessReport& TypicalRun(Runs runs) {
  std::stable_sort(runs.begin(), runs.end(), [](const ProcessReport* a, const ProcessReport* b) {
    if (a->verdict != b->verdict) return a->verdict < b->verdict;
    return a->peak_rss_bytes > b->peak_rss_bytes;
  });
  return *runs[(runs.size() - 1) / 2];
}

int64_t WarmUp(const Runs& runs, int64_t iterations) {
  int64_t longest = 0;
  for (const ProcessReport* run : runs) longest = std::max(longest, run->iterations.warm_up);
  return std::min(longest, iterations / 2);
}

int64_t Covered(const ProcessReport& run, int64_t iterations) {
  if (run.iterations.source == IterationSource::kTime) return run.iterations.count;
  return std::min(iterations, run.iterations.count);
}

EffectSize MeasureEffect(const Runs& baseline, const Runs& variant, int64_t warm_up,
                         int64_t iterations) {
  const Verdict verdict = TypicalRun(baseline).verdict;
  const Verdict variant_verdict = TypicalRun(variant).verdict;
  if (verdict == Verdict::kInconclusive || variant_verdict == Verdict::kInconclusive) return {};

  const Yardstick stick =
      ChooseYardstick(baseline, variant, std::min(warm_up, iterations / 2), iterations);
  const Spread before = stick.Measure(baseline);
  const Spread after = stick.Measure(variant);
  EffectSize size = {Effect::kNone, before.median, after.median, stick.first > 0};
  if (verdict == Verdict::kHealthy) {
    if (variant_verdict < Verdict::kBounded) size.effect = Effect::kWorsens;
    return size;
  }

  const double noise = stick.gauge == Gauge::kRss ? kRssNoiseBytes : kLiveNoiseBytes;
  const bool leak = verdict == Verdict::kLeak;
  if (before.low < noise) {
    size.effect = Effect::kUnknown;
  } else if (after.high < kImprovedShare * before.low && after.high + noise < before.low &&
             (!leak || LeaksLess(variant, baseline))) {
    const bool cures = after.high <= kCuredShare * before.low;
    const double most = (cures ? kCuredShare : kImprovedShare) * before.low;
    size.too_coarse = !HoldsThroughout(stick, variant, most);
    size.effect = size.too_coarse ? Effect::kUnknown : cures ? Effect::kCures : Effect::kImproves;
  } else if (before.high < kImprovedShare * after.low && before.high + noise < after.low &&
             (!leak || LeaksLess(baseline, variant))) {
    size.effect = Effect::kWorsens;
  }
  return size;
}

}  // namespace tfleak
