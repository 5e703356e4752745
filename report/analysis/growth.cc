#include "report/analysis/growth.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "report/analysis/bounds.h"
#include "report/analysis/garbage_pile.h"
#include "report/analysis/handovers.h"
#include "report/analysis/occasions.h"
#include "report/analysis/one_offs.h"
#include "report/analysis/outer_growth.h"
#include "report/analysis/replacement.h"
#include "report/analysis/thresholds.h"

namespace tfleak {
namespace {

void Append(std::vector<Member>& to, const std::vector<Member>& more) {
  to.insert(to.end(), more.begin(), more.end());
}

std::vector<MeasuredGroup> MeasureGroups(const Profile& profile, const std::string& device) {
  // A context weighs what it keeps to the end. The rest only breaks ties.
  Series bytes(profile.contexts.size());
  Series later(bytes.size());  // The part from after the first pass.
  for (uint32_t context = 0; context < bytes.size(); ++context) {
    if (!profile.Counts(context, device)) continue;
    for (const Cohort& cohort : profile.series.Of(context)) {
      if (cohort.death != profile.loop.size() || cohort.garbage) continue;
      bytes[context] += cohort.bytes;
      if (cohort.birth > 1) later[context] += cohort.bytes;
    }
    bytes[context] = std::max(bytes[context], 1.0);
  }
  std::vector<MeasuredGroup> groups;
  const auto owned = [&](uint32_t context) { return profile.series.Owns(context); };
  const auto is_set_up = [&](uint32_t context) { return bytes[context] > 1 && later[context] < 1; };
  std::vector<Group> made = MakeGroups(profile.contexts, profile.keepers, profile.portions,
                                       profile.facts, bytes, owned, is_set_up);
  JoinReplacedItems(profile, made);
  JoinCopiedVariables(profile, made);
  for (Group& group : made)
    Measure(profile, profile.loop.warm, groups.emplace_back(MeasuredGroup{std::move(group)}));
  if (profile.loop.length != Evidence::Length::kEnough) return groups;
  for (MeasuredGroup& group : groups) {
    LeaveOutOneOffs(profile, group);
    LeaveOutCopiesInFlight(profile, group);
  }
  JoinHandovers(profile, groups);
  for (MeasuredGroup& group : groups) group.owned &= !GrowsWithOuterLoop(profile.loop, group);
  return groups;
}

// Whether it is a pipeline's buffer, or took some passes to fill, unlike weights, batches, and the
// traces and kernels that any job needs.
bool IsFilled(const Loop& loop, const MeasuredGroup& group) {
  if (loop.length != Evidence::Length::kEnough) return false;
  const bool is_store = group.cause->scope == Cause::kStore;
  if (group.cause->is_pipelines()) return true;
  size_t early = 0;
  while (early + 1 < loop.size() && loop.x[early] <= kWarmUpPasses) ++early;
  const bool partly = std::any_of(group.levels.begin(), group.levels.end(), [&](double level) {
    return level > group.levels[early] && level < (1 - kLeastLateShare) * group.bytes;
  });
  // One or two more traces, each as large as the first, fill no cache.
  const double most_at_first = group.bytes / static_cast<double>(is_store ? kLeastRises + 1 : 2);
  return (is_store || group.owned) && group.levels[is_store ? 1 : early] < most_at_first &&
         partly && group.shape.swing < group.bytes / 4;
}

void MeasureFilled(const Profile& profile, MeasuredGroup& group) {
  const size_t from = std::min(group.shape.from, profile.loop.size() - kLeastPoints);
  group.rate = profile.Sum(group.members, from).RateWithInterval(profile.sample_gap);
  group.bound = Bound::kFilled;
}

// Its peak lies between the loop's points, as often as not.
void MeasurePile(const Profile& profile, MeasuredGroup& group) {
  const Loop& loop = profile.loop;
  if (*std::max_element(group.levels.begin(), group.levels.end()) < kBytesForShape) return;
  const Series live = LiveBytesOf(profile.contexts.capture, group.members);
  group.bytes = *std::max_element(live.begin() + loop.points[0], live.begin() + loop.end + 1) -
                live[loop.points[0]];
  group.rate = {};
  group.bound = Bound::kPile;
  if (HasOutlastedPile(profile, group, live)) group.keeper = nullptr;
}

MeasuredGroup Together(const Profile& profile, const std::vector<MeasuredGroup>& groups) {
  MeasuredGroup all;
  for (const MeasuredGroup& group : groups) Append(all.members, group.members);
  Measure(profile, profile.loop.warm, all);
  return all;
}

// A group with no keeper joins a much faster one at the same line, as a tensor's wrapper does the
// tensor. TensorFlow's start-up, which falls on the line of the first op, is too large for that.
bool Absorbs(const Contexts& contexts, const MeasuredGroup& larger, const MeasuredGroup& group) {
  const auto line = contexts.LineOf(group.members[0].context);
  return group.cause->scope == Cause::kData && group.keeper == nullptr &&
         larger.rate.value > 3 * group.rate.value &&
         group.levels[1] < std::max(larger.levels[1], kBytesForShape) &&
         std::any_of(larger.members.begin(), larger.members.end(),
                     [&](const Member& member) { return contexts.LineOf(member.context) == line; });
}

// A library's structure is one finding, though its survivors were judged apart from the rest. Its
// keeper is that of the blocks from which the others are made, as a session's copies are from ops.
void JoinStructure(const Profile& profile, const MeasuredGroup& part, MeasuredGroup& whole) {
  Append(whole.members, part.members);
  Weights<const Keeper*> all;
  Weights<const Keeper*> of_origin;
  double total = 0;
  for (const Member& member : whole.members) {
    const double rise = std::max(profile.RiseOf(member, profile.loop.warm), 0.0);
    total += rise;
    if (member.keeper == nullptr || rise == 0) continue;
    all[member.keeper] += rise;
    if ((profile.contexts.CluesOf(member.context) & whole.cause->origin) != 0)
      of_origin[member.keeper] += rise;
  }
  if (all.empty()) return;
  whole.keeper = Heaviest(of_origin.empty() ? all : of_origin);
  whole.keeper_share = all[whole.keeper] / total;
}

// One cache of TensorFlow's has several rows among the causes. Most of it may be from start-up, but
// the cure must be for what grows.
const Cause* RowOfGrowth(const Profile& profile, const MeasuredGroup& group, size_t from) {
  Weights<const Cause*> rises;
  for (const Member& member : group.members) {
    if (std::string_view(member.cause->name) == group.cause->name)
      rises[member.cause] += profile.RiseOf(member, from);
  }
  return group.cause->scope == Cause::kStore ? Heaviest(rises) : group.cause;
}

void FindSteady(const Profile& profile, std::vector<MeasuredGroup> groups, Growth& growth) {
  const Loop& loop = profile.loop;
  MeasuredGroup all = Together(profile, groups);
  // A few passes, or a notebook's cells, each do things of their own, which add up to no trend.
  const bool passes_are_alike =
      loop.length == Evidence::Length::kEnough && !loop.is_of_different_cells();
  if (!passes_are_alike || !all.shape.grows()) {
    const auto unclear = [](const MeasuredGroup& group) {
      return !group.shape.grows() || group.shape.rise < kBytesForShape ||
             !HasSamples(kSamplesForShape, group.shape.rise, group.variance);
    };
    groups.erase(std::remove_if(groups.begin(), groups.end(), unclear), groups.end());
    if (groups.empty()) {
      growth.from = all.shape.from + kLeastPoints <= loop.size() ? all.shape.from : loop.warm;
      const Rate rate = profile.Sum(all.members, growth.from).RateWithInterval(profile.sample_gap);
      growth.steady_rate = {0, 0, rate.high - std::min(rate.value, 0.0)};
      return;
    }
    all = Together(profile, groups);
  }
  // A trickle from the start must not hide that most of the growth began late.
  for (const MeasuredGroup& group : groups) {
    if (group.shape.grows() && group.shape.onset > all.shape.onset &&
        group.shape.rise > (1 - kLeastLateShare) * all.shape.rise)
      all.shape = group.shape;
  }
  growth.from = all.shape.from + kLeastPoints <= loop.size() ? all.shape.from : loop.warm;
  growth.idle = all.shape.idle;
  growth.steady_rate = profile.Sum(all.members, growth.from, Part::kKept, growth.idle)
                           .RateWithInterval(profile.sample_gap);
  growth.evidence.onset = all.shape.onset;
  // The last pass ends after the last point, and warm-up hides what the first passes leaked.
  const double passes = static_cast<double>(loop.iterations.count) - all.shape.onset;
  growth.evidence.steady_bytes = std::max(
      all.shape.rise, std::min(growth.steady_rate.value * passes, 1.25 * GainOf(all.levels)));

  for (MeasuredGroup& group : groups) Measure(profile, growth.from, group);
  std::stable_sort(groups.begin(), groups.end(),
                   [](const auto& a, const auto& b) { return a.rate.value > b.rate.value; });
  for (MeasuredGroup& group : groups) {
    if (group.rate.value <= 0) break;
    const auto larger = std::find_if(
        growth.steady.begin(), growth.steady.end(),
        [&](const MeasuredGroup& one) { return Absorbs(profile.contexts, one, group); });
    const auto whole =
        std::find_if(growth.steady.begin(), growth.steady.end(), [&](const MeasuredGroup& one) {
          return group.cause->scope == Cause::kStructure &&
                 std::string_view(one.cause->explanation) == group.cause->explanation;
        });
    if (larger != growth.steady.end()) {
      Append(larger->members, group.members);
    } else if (whole != growth.steady.end()) {
      JoinStructure(profile, group, *whole);
    } else if (growth.steady.empty() ||
               (group.shape.grows() &&
                group.rate.value >= kLeastShareOfGrowth * growth.steady_rate.value)) {
      growth.steady.push_back(std::move(group));
    }
  }
  for (MeasuredGroup& group : growth.steady) {
    Measure(profile, growth.from, group);
    group.cause = RowOfGrowth(profile, group, growth.from);
    group.bytes = GainOf(group.levels);
    group.bound = Bound::kNone;
  }
  if (growth.steady.empty()) growth.evidence.steady_bytes = 0;
}

// What the passes after the first kept to the end, less the largest, which may be the one in use.
double KeptBySeveralPasses(const Profile& profile, const std::vector<Member>& members) {
  Series kept = LastingOf(profile, members).bytes;
  const double total = kept.back() - kept[1];
  std::adjacent_difference(kept.begin(), kept.end(), kept.begin());
  return total - *std::max_element(kept.begin() + 2, kept.end());
}

bool PreparesWork(const Loop& loop) { return loop.work_followed && !loop.changes_variables; }

void FindBounds(const Profile& profile, std::vector<MeasuredGroup>& groups) {
  const Loop& loop = profile.loop;
  for (MeasuredGroup& group : groups) {
    if (group.shape.grows() && IsLetGoBetweenRuns(profile, group))
      group.shape = {Shape::kRecurring, group.shape.from, 0, group.bytes};
    if (group.shape.kind == Shape::kRecurring) {
      // Any step piles up its activations and gradients, and a compiler its scratch space.
      const bool is_set_up = loop.is_time() && !group.cause->may_be_loaded;
      if (group.cause->name != kTapeKept && !loop.is_part_of_step && !is_set_up)
        MeasurePile(profile, group);
    } else if (!group.shape.grows()) {
      if (IsFilled(loop, group)) MeasureFilled(profile, group);
    } else if (group.owned && group.bytes >= kBytesForShape) {
      FindBound(profile, group);
    }
  }
  LoadWithTheirModels(profile, groups);
}

// Any job traces a function two or three times, so TensorFlow's caches are left out.
void FindRare(const Profile& profile, std::vector<MeasuredGroup>& groups, Growth& growth) {
  const Loop& loop = profile.loop;
  Evidence& evidence = growth.evidence;
  for (MeasuredGroup& group : groups) {
    if (!group.owned || group.shape.grows() || group.shape.kind == Shape::kRecurring) continue;
    if (group.shape.kind == Shape::kStopped)
      evidence.stopped_bytes += std::max(FinalLevel(group.levels) - group.levels[loop.warm], 0.0);
    if (group.cause->scope == Cause::kStore || PreparesWork(loop)) continue;
    const Occasions occasions = OccasionsOf(profile, group);
    if (occasions.later_bytes <= evidence.uneven_bytes) continue;
    evidence.uneven_bytes = occasions.later_bytes;
    evidence.occasions = static_cast<int>(occasions.passes.size());
    group.bound = Bound::kNone;
    growth.rare = group;
    const double rate = occasions.later_bytes / (occasions.passes.back() - occasions.passes[0]);
    growth.rare->rate = {rate, 0, rate};
  }
}

double& BytesOf(Bound bound, Evidence& evidence) {
  switch (bound) {
    case Bound::kLimit:
      return evidence.limited_bytes;
    case Bound::kSlowing:
      return evidence.slowing_bytes;
    case Bound::kLoaded:
      return evidence.loaded_bytes;
    case Bound::kPile:
      return evidence.piled_bytes;
    default:
      return evidence.filled_bytes;
  }
}

}  // namespace

bool ShouldPassesBeAlike(const Loop& loop) {
  return loop.length == Evidence::Length::kShort && !loop.is_of_different_cells() &&
         !PreparesWork(loop);
}

Growth MeasureGrowth(const Profile& profile, const std::string& device) {
  Growth growth;
  const Loop& loop = profile.loop;
  if (loop.size() < 2) return growth;
  // What clearly stopped, swings, shrinks or has a bound is set aside, or it could hide a leak. The
  // rest is judged together, as a leak may be spread thinly.
  const double notable = std::max(kBytesForShape, kSamplesForShape * profile.sample_gap);
  std::vector<MeasuredGroup> undecided;
  std::vector<Member> owned;
  std::vector<Member> blocks;
  std::vector<MeasuredGroup> groups = MeasureGroups(profile, device);
  FindBounds(profile, groups);
  FindRare(profile, groups, growth);
  for (MeasuredGroup& group : groups) {
    const Shape::Kind kind = group.shape.kind;
    if (group.owned) Append(owned, group.members);
    if (group.bound != Bound::kNone && group.bytes >= kBytesForShape)
      growth.bounded.push_back(group);
    const bool settled = (kind == Shape::kStopped && group.shape.rise >= notable) ||
                         (!group.shape.grows() && group.shape.swing >= notable / 4) ||
                         group.bytes <= -notable;
    if (!group.owned || settled) continue;
    std::copy_if(group.members.begin(), group.members.end(), std::back_inserter(blocks),
                 [&](const Member& member) { return !profile.contexts.IsMapping(member.context); });
    if (!group.shape.grows() || group.bound == Bound::kNone) undecided.push_back(std::move(group));
  }
  FindSteady(profile, std::move(undecided), growth);
  if (!loop.is_inner) growth.garbage = MeasureGarbage(profile, owned, growth.evidence);
  if (growth.steady.empty() && growth.evidence.garbage_bytes >= kLeastGarbage)
    growth.from = loop.warm;
  growth.live_rate = profile.Sum(blocks, growth.from, Part::kAll, growth.idle)
                         .RateWithInterval(profile.sample_gap);
  if (ShouldPassesBeAlike(loop)) growth.evidence.uneven_bytes = KeptBySeveralPasses(profile, owned);
  std::stable_sort(growth.bounded.begin(), growth.bounded.end(),
                   [](const auto& a, const auto& b) { return a.bytes > b.bytes; });
  for (const MeasuredGroup& group : growth.bounded)
    BytesOf(group.bound, growth.evidence) += group.bytes;
  return growth;
}

}  // namespace tfleak
