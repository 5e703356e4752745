#include "report/analysis/measured_group.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>

#include "report/analysis/buffers.h"
#include "report/analysis/occasions.h"
#include "report/analysis/thresholds.h"
#include "report/keeper_paths.h"
#include "symbolize/name_use.h"

namespace tfleak {
namespace {

// Whether a late rise is no more than collections freed before, and so may wait for the next one.
bool MayBeNextGarbage(const Profile& profile, const MeasuredGroup& group, const Shape& shape) {
  if (shape.onset == 0 || profile.series.garbage_is_known()) return false;
  const Series garbage = profile.Sum(group.members, profile.loop.warm, Part::kGarbage).Levels();
  return shape.rise <= *std::max_element(garbage.begin(), garbage.end());
}

bool IsFullBuffer(const Group& group, const CohortSum& sum, const Shape& shape) {
  return sum.turned_over() > shape.rise / 2 &&
         std::none_of(group.members.begin(), group.members.end(), [](const Member& member) {
           return member.keeper != nullptr && member.keeper->grew_longer();
         });
}

// The point in the loop's first half from which a buffer's level is its last one, but for the drift
// of its samples as they are replaced. 0 if there is none.
size_t EndOfFilling(const Loop& loop, const Series& levels, const CohortSum& sum) {
  const double drift = kLeastDeviations * std::sqrt(2 * sum.variance_of_stock());
  for (size_t i = 0; drift > 0 && loop.x[i] < loop.x.back() / 2; ++i) {
    if (levels[i] >= levels.back() - drift) return i;
  }
  return 0;
}

bool IsInUsersContainer(const Group& group) {
  return std::all_of(group.members.begin(), group.members.end(),
                     [](const Member& member) {
                       return member.keeper == nullptr || IsUsersContainer(*member.keeper);
                     }) &&
         std::any_of(group.members.begin(), group.members.end(),
                     [](const Member& member) { return member.keeper != nullptr; });
}

// No set-up puts its results into the user's container again and again, so three passes that do
// are enough: the last ones of any loop, or any of a short one that include one of the last two.
// Returns the point before the first.
std::optional<size_t> StartOfGathering(const Profile& profile, const MeasuredGroup& group) {
  // Items that were there before may each be set up as they are first used.
  const bool has_same_items =
      std::any_of(group.members.begin(), group.members.end(), [](const Member& member) {
        return member.keeper != nullptr && member.keeper->did_not_lengthen();
      });
  if (!IsInUsersContainer(group) || has_same_items || profile.loop.is_time() ||
      profile.loop.is_of_different_cells())
    return std::nullopt;
  const Lasting lasting = LastingOf(profile, group.members);
  const std::vector<size_t> points = PassesThatKeep(lasting.bytes, lasting.variance);
  const size_t last = group.levels.size() - 1;
  size_t count = 0;
  if (profile.loop.length == Evidence::Length::kShort) {
    count = !points.empty() && points.back() + 1 >= last ? points.size() : 0;
  } else {
    while (count < points.size() && points[points.size() - 1 - count] == last - count) ++count;
  }
  if (count < kLeastRises) return std::nullopt;
  // Many jobs keep a few snapshots of their last epochs on purpose.
  const double least =
      profile.loop.length == Evidence::Length::kShort ? kLeastLeak : kMostUnnoticed;
  const size_t start = points[points.size() - count] - 1;
  const auto gain_since = [&](size_t point) {
    return group.levels[last] -
           *std::max_element(group.levels.begin(), group.levels.begin() + point + 1);
  };
  // The first of the passes may have made all the items, and the others only replaced them.
  const double kept_later = lasting.bytes[last] - lasting.bytes[start + 1];
  if (gain_since(start) < least || gain_since(start + 1) < kept_later / 2) return std::nullopt;
  return start;
}

// A few passes that try ever larger sizes look the same, so only the source tells.
bool IsExtendedByEachPass(const Profile& profile, const MeasuredGroup& group) {
  const Series& levels = group.levels;
  for (size_t i = 2; i < levels.size(); ++i) {
    if (levels[i] - levels[i - 1] < kBytesForShape / 2) return false;
  }
  const auto extends = [&](const Member& member) {
    return profile.RiseOf(member, 0) >= kBytesForShape && ExtendsItself(profile.contexts, member);
  };
  return !profile.loop.is_of_different_cells() &&
         std::any_of(group.members.begin(), group.members.end(), extends);
}

Shape ShapeOf(const Profile& profile, const MeasuredGroup& group, const CohortSum& sum,
              const Sampling& sampling, size_t from) {
  const Loop& loop = profile.loop;
  const Series& levels = group.levels;
  if (loop.length == Evidence::Length::kShort) {
    const Lasting lasting = LastingOf(profile, group.members);
    const bool keeps = EveryPassKeeps(levels, lasting.bytes, lasting.variance) ||
                       IsExtendedByEachPass(profile, group) ||
                       StartOfGathering(profile, group).has_value();
    return {keeps ? Shape::kSteady : Shape::kFlat, from, keeps ? levels.back() - levels[from] : 0};
  }
  Shape shape = FindShape(loop.x, levels, from, sampling);
  if (const size_t idle = shape.kind == Shape::kStopped ? IdlePoints(profile, group) : 0) {
    const auto head = [&](const Series& all) { return Series(all.begin(), all.end() - idle); };
    Shape produced = FindShape(head(loop.x), head(levels), from, sampling);
    produced.idle = idle;
    if (produced.grows()) shape = produced;
  }
  // A queue lets items go while it builds up.
  if (Recurs(levels, IsInUsersContainer(group) ? Series(levels.size()) : sum.freed())) {
    shape.kind = Shape::kRecurring;
  } else if (const std::optional<size_t> peak = FirstOfEqualPeaks(levels, group.variance)) {
    return {Shape::kStopped, std::max(from, *peak), levels[*peak]};
  } else if (const std::optional<size_t> start =
                 shape.grows() ? std::nullopt : StartOfGathering(profile, group)) {
    return {Shape::kSteady, std::max(from, std::min(*start, loop.size() - kLeastPoints)),
            levels.back() - levels[*start], 0, loop.x[*start]};
  } else if (!shape.grows() && OccasionsOf(profile, group).keep_a_rhythm()) {
    return {Shape::kSteady, from, levels.back() - levels[from]};
  } else if (MayBeNextGarbage(profile, group, shape) ||
             (shape.grows() && IsInBuffer(profile, group) &&
              sum.IsInTransit(shape.rise, kReleaseShare))) {
    return {Shape::kFlat, from, 0, shape.rise};
  } else if (shape.grows()) {
    const size_t start = std::max(shape.from, EndOfFilling(loop, levels, sum));
    const CohortSum since = profile.Sum(group.members, start, Part::kKept, shape.idle);
    const Rate rate = since.RateWithInterval(profile.sample_gap);
    const bool drifts = start != from || IsFullBuffer(group, sum, shape);
    const double deviations = drifts ? kLeastDeviationsOfChange : kLeastDeviations;
    if (rate.low <= 0 || rate.value < deviations * std::sqrt(since.sampling_variance())) {
      return {start == from ? Shape::kFlat : Shape::kStopped, start,
              std::max(shape.rise, levels[start] - levels[from]), shape.swing};
    }
  }
  return shape;
}

}  // namespace

void Measure(const Profile& profile, size_t from, MeasuredGroup& group) {
  const CohortSum sum = profile.Sum(group.members, from);
  group.levels = sum.Levels();
  const Sampling sampling = SamplingOf(profile.contexts.capture, sum);
  group.variance = sampling.VarianceSince(from);
  group.shape = ShapeOf(profile, group, sum, sampling, from);
  const size_t idle = group.shape.idle;
  group.rate = idle == 0 ? sum.RateWithInterval(profile.sample_gap)
                         : profile.Sum(group.members, from, Part::kKept, idle)
                               .RateWithInterval(profile.sample_gap);
  group.bytes = group.shape.grows() ? GainOf(group.levels) : FinalLevel(group.levels);
}

// The line of a graph's kernel is only that of the call which runs it.
bool ExtendsItself(const Contexts& contexts, const Member& member) {
  const std::optional<Kernel> kernel = contexts.KernelOf(member.context);
  if (kernel && kernel->op == "ConcatV2" && KeepsVariables(member.keeper)) return true;
  const std::optional<Location> line =
      contexts.stacks.LocationOf(contexts.BlamedStack(member.context));
  return line && ExtendsItsTarget(contexts.stacks.CodeAt(*line));
}

double GainOf(const Series& levels) {
  return levels.back() - *std::min_element(levels.begin(), levels.end());
}

Lasting LastingOf(const Profile& profile, const std::vector<Member>& members) {
  const size_t size = profile.loop.size();
  Lasting lasting{Series(size), Series(size)};
  const auto add = [&](const auto& blocks, double share) {
    lasting.bytes[blocks.birth] += share * blocks.bytes;
    lasting.variance[blocks.birth] += share * blocks.variance;
  };
  for (const Member& member : members) {
    for (const Cohort& cohort : profile.CohortsOf(member)) {
      if (cohort.death == size && !cohort.garbage) add(cohort, 1);
    }
    for (const LoopSeries::Loss& loss : profile.series.LateLossesOf(member.context))
      add(loss, -member.share);
  }
  for (Series* series : {&lasting.bytes, &lasting.variance})
    std::partial_sum(series->begin(), series->end(), series->begin());
  return lasting;
}

}  // namespace tfleak
