#include "report/compare/ab.h"

#include <algorithm>
#include <limits>

#include "absl/strings/str_cat.h"
#include "report/compare/conclusion.h"
#include "report/compare/effect.h"
#include "report/compare/growth.h"
#include "report/compare/processes.h"
#include "report/units.h"

namespace tfleak {
namespace {

// The worst process of `report` that plays the part of `model`, or else its main one.
const ProcessReport& Counterpart(const Report& report, const ProcessReport* model) {
  if (model == nullptr) return MainProcess(report);
  const ProcessReport* best = &MainProcess(report);
  const auto likeness = [&](const ProcessReport& process) {
    if (IsHelper(process, report)) return 0;
    return 2 * SameLoop(process.iterations, model->iterations) +
           (process.command == model->command);
  };
  for (const ProcessReport& process : report.processes) {
    if (likeness(process) > likeness(*best)) best = &process;
  }
  return *best;
}

// A run that was cut short counts only if no run of its variant got further.
Runs UsableRuns(const VariantTrials& variant, const ProcessReport* model) {
  for (const VariantStatus status :
       {VariantStatus::kFinished, VariantStatus::kFailed, VariantStatus::kInterrupted}) {
    Runs runs;
    for (const Trial& trial : variant.trials) {
      if (trial.status != status || !trial.report) continue;
      const ProcessReport& process = Counterpart(*trial.report, model);
      if (!process.timeline.empty()) runs.push_back(&process);
    }
    if (!runs.empty()) return runs;
  }
  return {};
}

int64_t FewestIterations(const Runs& runs) {
  int64_t fewest = std::numeric_limits<int64_t>::max();
  for (const ProcessReport* run : runs) fewest = std::min(fewest, run->iterations.count);
  return fewest;
}

VariantResult Outline(const VariantTrials& variant, const Runs& runs) {
  VariantResult result = {variant.name, VariantStatus::kInterrupted, "it was not started"};
  for (const Trial& trial : variant.trials) {
    if (trial.status == VariantStatus::kInterrupted && &trial != &variant.trials.front()) break;
    result.status = trial.status;
    result.detail = trial.detail;
    if (trial.status != VariantStatus::kFinished) break;
  }
  result.remedy = variant.remedy;
  result.runs = static_cast<int>(runs.size());
  if (runs.empty()) return result;
  result.iterations = FewestIterations(runs);
  result.verdict = TypicalRun(runs).verdict;
  result.timeline = TypicalRun(runs).timeline;
  return result;
}

// The kernel's own peak sees inside iterations too, but it covers the whole run.
Measurements Measure(const Runs& runs, int64_t warm_up, int64_t iterations, bool kernel_peak) {
  std::vector<double> peak;
  std::vector<double> rss;
  std::vector<double> live;
  std::vector<double> seconds;
  std::vector<double> devices;
  for (const ProcessReport* run : runs) {
    const int64_t last = Covered(*run, iterations);
    peak.push_back(kernel_peak ? static_cast<double>(run->peak_rss_bytes)
                               : PeakRss(run->timeline, last));
    rss.push_back(Gain(run->timeline, Gauge::kRss, 0, last));
    live.push_back(Gain(run->timeline, Gauge::kLive, 0, last));
    devices.push_back(Gain(run->timeline, Gauge::kDevices, 0, last));
    seconds.push_back(SecondsEach(run->timeline, std::min(warm_up, last / 2), last));
  }
  return {SpreadOf(peak), SpreadOf(rss), SpreadOf(live), SpreadOf(seconds), SpreadOf(devices)};
}

void Judge(const Runs& baseline, VariantStatus baseline_status, const Runs& runs, int64_t warm_up,
           int64_t iterations, VariantResult& result) {
  const ProcessReport& model = TypicalRun(baseline);
  const auto explain = [&](const std::string& why) {
    if (result.detail.empty()) result.detail = why;
  };
  if (model.verdict == Verdict::kInconclusive) return;
  if (result.verdict == Verdict::kInconclusive) return explain(TypicalRun(runs).reason);
  if (!SameLoop(model.iterations, TypicalRun(runs).iterations)) {
    return explain(
        "it did not run the baseline's loop; --loop FILE:LINE chooses the one to compare");
  }
  const bool timed = model.iterations.source == IterationSource::kTime;
  if (!timed && result.iterations < iterations / 2) return;

  const EffectSize size =
      MeasureEffect(baseline, runs, warm_up, std::min(iterations, result.iterations));
  const bool helps = size.effect == Effect::kCures || size.effect == Effect::kImproves;
  // Ending early, or failing where the baseline does not, also keeps memory low.
  const bool fell_short =
      result.status != VariantStatus::kFinished &&
      (timed || result.status != baseline_status || result.iterations < iterations);
  if (helps && fell_short) return;
  result.effect = size.effect;
  if (size.too_coarse) {
    explain(absl::StrCat("it ran far past the baseline; compare with --stop-after ", iterations));
  } else if (size.effect == Effect::kUnknown) {
    explain("the baseline grew too little over these iterations to tell");
  } else if (helps) {
    explain(absl::StrCat("the growth", size.after_warm_up ? " after warm-up" : "", " falls from ",
                         FormatBytes(size.baseline_bytes), " to ",
                         FormatBytes(size.variant_bytes)));
  }
}

// The run that says best what the baseline's growth is. One that was killed before any collection
// takes garbage for a leak, and a variant with the same growth may have lived long enough to tell.
const ProcessReport* Witness(const ProcessReport* model, const Experiment& experiment,
                             const std::vector<Runs>& runs) {
  if (model == nullptr || !model->may_be_garbage) return model;
  for (size_t i = 1; i < runs.size(); ++i) {
    if (experiment.variants[i].effect != Effect::kNone) continue;
    const ProcessReport& run = TypicalRun(runs[i]);
    if (run.verdict <= Verdict::kGcCycles && !run.may_be_garbage) return &run;
  }
  return model;
}

}  // namespace

Experiment CompareVariants(const std::vector<VariantTrials>& variants) {
  Experiment experiment;
  const Runs baseline = UsableRuns(variants.front(), nullptr);
  const ProcessReport* model = baseline.empty() ? nullptr : &TypicalRun(baseline);
  std::vector<Runs> runs;
  for (const VariantTrials& variant : variants) {
    runs.push_back(runs.empty() ? baseline : UsableRuns(variant, model));
    experiment.variants.push_back(Outline(variant, runs.back()));
  }

  // A variant that crashed early must not shorten the range for the others.
  Runs compared;
  for (size_t i = 0; i < variants.size(); ++i) {
    const VariantResult& result = experiment.variants[i];
    if (runs[i].empty() || result.verdict == Verdict::kInconclusive) continue;
    if (i == 0 || (result.status == VariantStatus::kFinished &&
                   (compared.empty() ||
                    SameLoop(compared.front()->iterations, runs[i].front()->iterations)))) {
      compared.insert(compared.end(), runs[i].begin(), runs[i].end());
    }
  }
  for (const Runs& any : runs) {
    if (compared.empty()) compared = any;
  }
  if (!compared.empty()) {
    experiment.iterations = FewestIterations(compared);
    experiment.source = compared.front()->iterations.source;
  }
  const int64_t iterations = experiment.iterations;
  experiment.warm_up = WarmUp(compared, iterations);
  const bool kernel_peak = std::all_of(compared.begin(), compared.end(), [&](const auto* run) {
    return run->iterations.count <= Covered(*run, iterations) + 1 + iterations / 100;
  });

  for (size_t i = 0; i < variants.size(); ++i) {
    VariantResult& result = experiment.variants[i];
    if (i == 0) result.effect = Effect::kBaseline;
    if (runs[i].empty()) continue;
    result.measurements = Measure(runs[i], experiment.warm_up, iterations, kernel_peak);
    if (i > 0 && model != nullptr) {
      Judge(baseline, experiment.variants.front().status, runs[i], experiment.warm_up, iterations,
            result);
    }
    if (result.effect == Effect::kCures) experiment.cured_by.push_back(result.name);
  }
  experiment.conclusion = Conclude(experiment, variants, Witness(model, experiment, runs));
  return experiment;
}

}  // namespace tfleak
