#include "report/analysis/garbage_pile.h"

#include <algorithm>
#include <map>
#include <numeric>

#include "report/analysis/thresholds.h"

namespace tfleak {
namespace {

// Any job traces a function or two late, as for a last short batch or for validation, and that
// leaves garbage once.
double GarbageOfLateTraces(const Profile& profile, const std::vector<Member>& members) {
  const Loop& loop = profile.loop;
  if (loop.length != Evidence::Length::kEnough) return 0;
  Series arrivals(loop.size());
  for (const Member& member : members) {
    if ((profile.contexts.CluesOf(member.context) & (kTracing | kInstantiation)) == 0) continue;
    for (const Cohort& cohort : profile.CohortsOf(member)) {
      if (cohort.garbage && loop.x[cohort.birth] > kWarmUpPasses)
        arrivals[cohort.birth] += cohort.bytes;
    }
  }
  std::sort(arrivals.rbegin(), arrivals.rend());
  // Less what the next such passes leave, as in a loop that traces on every pass.
  const auto next = arrivals.begin() + kLeastRises - 1;
  return std::accumulate(arrivals.begin(), next, 0.0) - (kLeastRises - 1) * *next;
}

}  // namespace

MeasuredGroup MeasureGarbage(const Profile& profile, const std::vector<Member>& members,
                             Evidence& evidence) {
  const Loop& loop = profile.loop;
  MeasuredGroup garbage{{members, &kReferenceCycles}};
  garbage.levels = profile.Sum(members, loop.warm, Part::kGarbage).Levels();
  // Its rate is that at which it comes, whatever collections take away.
  CohortSum arriving = profile.Sum(members, loop.warm, Part::kArriving);
  Weights<const Keeper*> cycles;
  for (const Member& member : members) {
    arriving.Add(profile.CohortsOf(member), Part::kKept, -1);
    for (const KeeperShare& share : profile.keepers.of_context[member.context]) {
      const Keeper& keeper = profile.keepers.keepers[share.keeper];
      if (keeper.kind != Keeper::Kind::kGarbage) continue;
      for (const Cohort& cohort : profile.CohortsOf(member))
        cycles[&keeper] += cohort.garbage ? share.share * cohort.bytes : 0;
    }
  }
  garbage.rate = arriving.RateWithInterval(profile.sample_gap);
  double total = 0;
  for (const auto& [cycle, bytes] : cycles) total += bytes;
  garbage.keeper = Heaviest(cycles);
  if (total > 0) garbage.keeper_share = cycles[garbage.keeper] / total;
  double early = 0;
  for (size_t i = 0; i < loop.size() && (i < 2 || loop.x[i] <= kWarmUpPasses); ++i)
    early = std::max(early, garbage.levels[i]);
  garbage.bytes = *std::max_element(garbage.levels.begin(), garbage.levels.end());
  const double piled = garbage.bytes - GarbageOfLateTraces(profile, members);
  evidence.garbage_bytes = piled > 1.5 * early ? piled - early : 0;
  return garbage;
}

}  // namespace tfleak
