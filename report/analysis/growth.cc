#include "report/analysis/growth.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <tuple>

namespace tfleak {
namespace {

constexpr size_t kMostGroups = 4096;
// A group's own shape is believed once it is this large, in samples and in bytes.
constexpr double kSamplesForShape = 24;
constexpr double kBytesForShape = 512 << 10;
constexpr double kLeastDeviations = 2.2;
constexpr double kLeastDeviationsAfterRise = 3.5;
constexpr double kLeastShareOfGrowth = 0.02;
// A group joins one at the same line that grows this much faster: a tensor's wrapper, the tensor.
constexpr double kAbsorbingFactor = 3;
constexpr size_t kLeastPointsAfterStop = 5;

bool Belongs(const Study& study, uint32_t context, std::string_view device) {
  return !study.ledger().Of(context).empty() &&
         (device.empty() ? study.Counts(context) : study.DeviceOf(context) == device);
}

Tally Sum(const Study& study, const std::vector<uint32_t>& contexts, size_t from, Part part) {
  Tally tally(study.window, from);
  for (const uint32_t context : contexts) tally.Add(study.ledger().Of(context), part);
  return tally;
}

void Append(std::vector<uint32_t>& to, const std::vector<uint32_t>& more) {
  to.insert(to.end(), more.begin(), more.end());
}

void Measure(const Study& study, size_t from, Part part, Group& group) {
  const Tally tally = Sum(study, group.contexts, from, part);
  group.levels = tally.Levels();
  group.rate = tally.RateWithInterval(study.grain());
  group.trend = FindTrend(study.window.x, group.levels, from, study.grain());
  if (group.trend.shape == Trend::kGrowing) {
    const size_t begin = group.trend.from;
    const Tally since = Sum(study, group.contexts, begin, part);
    const Rate rate = since.RateWithInterval(study.grain());
    // After a large rise, much is alive, and its samples drift as they are replaced.
    const double deviations = begin == from ? kLeastDeviations : kLeastDeviationsAfterRise;
    if (rate.low <= 0 || rate.value < deviations * std::sqrt(since.sampling_variance())) {
      group.trend = {begin == from ? Trend::kFlat : Trend::kStopped, begin,
                     std::max(group.trend.rise, group.levels[begin] - group.levels[from]),
                     group.trend.swing};
    }
  }
  group.gained =
      group.trend.shape == Trend::kGrowing ? group.levels.back() : FinalLevel(group.levels);
}

std::pair<std::string_view, int> LineOf(const Study& study, uint32_t context) {
  const Frame& frame = study.stacks.frames()[study.stacks.UserFrame(study.BlamedStack(context))];
  return {frame.file, frame.line};
}

std::vector<Group> MakeGroups(const Study& study, std::string_view device) {
  using Key =
      std::tuple<std::string_view, std::pair<std::string_view, int>, uint32_t, std::string_view>;
  std::map<Key, Group> by_key;
  for (uint32_t context = 0; context < study.context_count(); ++context) {
    if (!Belongs(study, context, device)) continue;
    const Cause& cause = study.CauseOf(context);
    const ContextRecord& record = study.capture.contexts[context];
    const StagePath& path = study.stages[study.StageOf(context)];
    Key key{cause.name, {}, 0, {}};
    if (path.holder >= 0) {
      key = {cause.name, LineOf(study, context), 0, path.steps[path.holder].name};
    } else if (!cause.structural && by_key.size() < kMostGroups) {
      key = {cause.name, LineOf(study, context), record.node != 0 ? record.op : 0, {}};
    }
    by_key[key].cause = &cause;
    by_key[key].contexts.push_back(context);
  }
  std::vector<Group> groups;
  for (auto& [key, group] : by_key) {
    Measure(study, study.window.warm, Part::kKept, group);
    groups.push_back(std::move(group));
  }
  return groups;
}

// Whether it is a store, or at least took some iterations to fill, unlike weights and batches.
bool IsFilled(const Study& study, const Group& group) {
  constexpr double kIterationsOfSetUp = 3;
  size_t early = 0;
  while (early + 1 < study.window.size() && study.window.x[early] < kIterationsOfSetUp) ++early;
  const auto partly = std::count_if(group.levels.begin(), group.levels.end(), [&](double level) {
    return level > group.levels[early] && level < 0.8 * group.gained;
  });
  const bool gradual =
      group.levels[early] < group.gained / 2 && partly > 0 && group.trend.swing < group.gained / 4;
  return group.gained >= kBytesForShape && (group.cause->is_store || gradual);
}

std::vector<Group> PickGrowing(const Study& study, std::vector<Group> groups,
                               const Growth& growth) {
  for (Group& group : groups) Measure(study, growth.from, Part::kKept, group);
  std::sort(groups.begin(), groups.end(),
            [](const Group& a, const Group& b) { return a.rate.value > b.rate.value; });
  std::vector<Group> growing;
  for (Group& group : groups) {
    if (group.rate.value <= 0) break;
    const auto line = LineOf(study, group.contexts[0]);
    const auto host = std::find_if(growing.begin(), growing.end(), [&](const Group& larger) {
      return !group.cause->structural && larger.rate.value > kAbsorbingFactor * group.rate.value &&
             std::any_of(larger.contexts.begin(), larger.contexts.end(),
                         [&](uint32_t context) { return LineOf(study, context) == line; });
    });
    if (host != growing.end()) {
      Append(host->contexts, group.contexts);
    } else if (growing.empty() || (group.trend.shape == Trend::kGrowing &&
                                   group.rate.value >= kLeastShareOfGrowth * growth.steady.value)) {
      growing.push_back(std::move(group));
    }
  }
  for (Group& group : growing) {
    Measure(study, growth.from, Part::kKept, group);
    group.gained = group.levels.back();
  }
  return growing;
}

Group MeasureGarbage(const Study& study, const std::vector<uint32_t>& contexts) {
  constexpr double kIterationsOfSetUp = 2;
  Group garbage{&kReferenceCycles, contexts};
  Measure(study, study.window.warm, Part::kGarbage, garbage);
  // Its rate is that at which it comes, whatever collections take away.
  Tally arriving(study.window, study.window.warm);
  for (const uint32_t context : contexts) {
    std::vector<Cohort> cohorts = study.ledger().Of(context);
    for (Cohort& cohort : cohorts) cohort.death = study.window.size();
    arriving.Add(cohorts, Part::kGarbage);
  }
  garbage.rate = arriving.RateWithInterval(study.grain());
  double early = 0;
  for (size_t i = 0; i < study.window.size() && (i < 2 || study.window.x[i] <= kIterationsOfSetUp);
       ++i)
    early = std::max(early, garbage.levels[i]);
  const double peak = *std::max_element(garbage.levels.begin(), garbage.levels.end());
  garbage.gained = peak > 1.5 * early ? peak - early : 0;
  return garbage;
}

}  // namespace

Growth MeasureGrowth(const Study& study, std::string_view device) {
  Growth growth;
  const Window& window = study.window;
  if (window.size() < 2) return growth;
  // What clearly stopped, or clearly only swings, is set aside; else it could hide a small leak.
  // The rest is judged together, as a leak may be spread thinly, or be offset by what it replaces.
  const double notable = std::max(kBytesForShape, kSamplesForShape * study.grain());
  std::vector<Group> undecided;
  std::vector<uint32_t> everything;
  std::vector<uint32_t> blocks;
  Group rest;
  const std::vector<Group> groups = MakeGroups(study, device);
  const bool any_shrinks = std::any_of(groups.begin(), groups.end(),
                                       [&](const Group& group) { return group.gained < -notable; });
  for (const Group& group : groups) {
    Append(everything, group.contexts);
    const bool stopped =
        group.trend.shape == Trend::kStopped && group.trend.rise >= notable && !any_shrinks;
    const bool swings = group.trend.shape == Trend::kFlat && group.trend.swing >= notable / 4 &&
                        group.gained >= -notable;
    if (group.trend.shape != Trend::kGrowing && IsFilled(study, group) && !any_shrinks) {
      growth.filled.push_back(group);
      growth.filled_total += group.gained;
    }
    if (!stopped)
      std::copy_if(group.contexts.begin(), group.contexts.end(), std::back_inserter(blocks),
                   [&](uint32_t context) { return !study.IsMapping(context); });
    if (stopped || swings) continue;
    Append(rest.contexts, group.contexts);
    undecided.push_back(group);
  }
  Measure(study, window.warm, Part::kKept, rest);
  const bool grows = rest.trend.shape == Trend::kGrowing;
  growth.from =
      rest.trend.from + kLeastPointsAfterStop <= window.size() ? rest.trend.from : window.warm;
  growth.steady =
      Sum(study, rest.contexts, growth.from, Part::kKept).RateWithInterval(study.grain());
  growth.live = Sum(study, blocks, growth.from, Part::kAll).RateWithInterval(study.grain());
  if (grows) {
    growth.onset = rest.trend.onset;
    const double passes = static_cast<double>(window.iterations.count) - growth.onset;
    growth.steady_total = std::max(
        rest.trend.rise, std::min(growth.steady.value * passes, 1.25 * rest.levels.back()));
    growth.growing = PickGrowing(study, std::move(undecided), growth);
  } else {
    growth.steady = {0, 0, std::max(growth.steady.high, growth.steady.high - growth.steady.value)};
  }
  for (Group& group : growth.filled) {
    const size_t from =
        std::min(group.trend.from, window.size() - std::min(window.size(), kLeastPointsAfterStop));
    group.rate = Sum(study, group.contexts, from, Part::kKept).RateWithInterval(study.grain());
  }
  std::sort(growth.filled.begin(), growth.filled.end(),
            [](const Group& a, const Group& b) { return a.gained > b.gained; });
  growth.garbage = MeasureGarbage(study, everything);
  return growth;
}

}  // namespace tfleak
