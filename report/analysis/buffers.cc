#include "report/analysis/buffers.h"

#include <algorithm>
#include <map>

#include "report/analysis/shapes.h"
#include "report/analysis/thresholds.h"

namespace tfleak {
namespace {

// The last part of the loop, from which the holder's elements can be. None outlives its iterator.
double ReachOfHolder(const StagePath& path) {
  const int64_t elements = std::min(2 * path.buffered, path.delivered_in_one_reading);
  return std::max(kReleaseShare, static_cast<double>(elements) /
                                     static_cast<double>(std::max<int64_t>(path.delivered, 1)));
}

// Whether each pass took one of the stage's elements, which the pipeline then let go. A run of the
// loop may ask once more, and get none.
bool FeedsEachPass(const StagePath& path, const LoopRecord& loop) {
  const auto delivered = static_cast<uint64_t>(path.delivered);
  return path.reaches_consumer && (path.holder < 0 || path.passes_most_on) &&
         delivered >= loop.passes && delivered <= loop.passes + loop.entries;
}

// The part of a context's blocks that is in the user's containers.
double ShareOfConsumer(const KeeperMap& keepers, uint32_t context) {
  double sum = 0;
  for (const KeeperShare& share : keepers.of_context[context]) {
    if (IsUsersContainer(keepers.keepers[share.keeper])) sum += share.share;
  }
  return sum;
}

}  // namespace

void AcquitBuffers(const Loop& loop, const Searches& searches, Contexts& contexts) {
  const auto hands_on = [](const StagePath& path) {
    return path.holder >= 0 && path.passes_most_on && path.reaches_consumer;
  };
  if (std::none_of(contexts.stages.begin(), contexts.stages.end(), hands_on)) return;
  const LoopSeries series(contexts, loop, {});
  const KeeperMap keepers = KeepersOf(contexts, loop, searches);
  std::map<uint32_t, CohortSum> made;
  std::map<uint32_t, double> consumer_less_others;
  for (uint32_t context = 0; context < contexts.size(); ++context) {
    if (!hands_on(contexts.PathOf(context)) || !contexts.IsIn(context, contexts.DeviceOf(context)))
      continue;
    made.try_emplace(contexts.StageOf(context), loop, loop.warm)
        .first->second.Add(series.Of(context), Part::kAll);
    const double balance = 2 * ShareOfConsumer(keepers, context) - 1;
    for (const Cohort& cohort : series.Of(context)) {
      if (cohort.death == loop.size())
        consumer_less_others[contexts.StageOf(context)] += balance * cohort.bytes;
    }
  }
  for (const auto& [stage, sum] : made) {
    StagePath& path = contexts.stages[stage];
    const Shape shape =
        FindShape(loop.x, sum.Levels(), loop.warm, SamplingOf(contexts.capture, sum));
    const bool piles_up = shape.grows() && !sum.IsInTransit(shape.rise, ReachOfHolder(path));
    if (piles_up || consumer_less_others[stage] > 0) path.holder = -1;
  }
}

bool IsInBuffer(const Profile& profile, const Group& group) {
  return (group.keeper == nullptr || !IsUsersContainer(*group.keeper)) &&
         std::all_of(group.members.begin(), group.members.end(), [&](const Member& member) {
           const StagePath& path = profile.contexts.PathOf(member.context);
           return path.holder >= 0 && path.passes_most_on;
         });
}

size_t IdlePoints(const Profile& profile, const Group& group) {
  const Loop& loop = profile.loop;
  double fed_less_other = 0;
  size_t last = 0;
  for (const Member& member : group.members) {
    const bool feeds = FeedsEachPass(profile.contexts.PathOf(member.context), loop.record);
    for (const Cohort& cohort : profile.series.Of(member.context)) {
      if (feeds) last = std::max<size_t>(last, cohort.birth);
      if (cohort.death == loop.size())
        fed_less_other += (feeds ? 1 : -1) * member.share * cohort.bytes;
    }
  }
  const size_t idle = loop.size() - 1 - last;
  const double idle_passes = loop.x.back() - loop.x[last];
  // An element that comes and goes between two points is not seen.
  const bool each_was_measured = idle_passes <= static_cast<double>(idle);
  const bool ran_ahead =
      fed_less_other > 0 && each_was_measured && idle_passes <= kLongestDrainShare * loop.x.back();
  return ran_ahead ? idle : 0;
}

}  // namespace tfleak
