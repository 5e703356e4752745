#include "report/analysis/replacement.h"

#include <algorithm>
#include <map>
#include <optional>
#include <set>

namespace tfleak {
namespace {

// A `sign` of -1 gives the shape of the losses.
Shape ShapeOf(const Profile& profile, const std::vector<Member>& members, double sign) {
  const Loop& loop = profile.loop;
  CohortSum sum(loop, loop.warm);
  for (const Member& member : members) sum.Add(profile.CohortsOf(member), Part::kKept);
  Series levels = sum.Levels();
  for (double& level : levels) level *= sign;
  return FindShape(loop.x, levels, loop.warm, SamplingOf(profile.contexts.capture, sum));
}

}  // namespace

void JoinReplacedItems(const Profile& profile, std::vector<Group>& groups) {
  std::map<const Keeper*, std::vector<Member>> replaced;
  for (const Group& group : groups) {
    for (const Member& member : group.members) {
      const std::optional<uint32_t> former = profile.keepers.former[member.context];
      if (former && member.portion == nullptr)
        replaced[&profile.keepers.keepers[*former]].push_back(member);
    }
  }
  for (const auto& [keeper, members] : replaced) {
    const auto heir = std::find_if(
        groups.begin(), groups.end(),
        [keeper = keeper](const Group& one) { return one.keeper == keeper && one.owned; });
    // Losses that have ended must not hide a rise that goes on.
    if (heir == groups.end() ||
        (ShapeOf(profile, heir->members, 1).grows() && !ShapeOf(profile, members, -1).grows()))
      continue;
    std::set<uint32_t> moved;
    for (const Member& member : members) moved.insert(member.context);
    const auto is_moved = [&](const Member& member) { return moved.count(member.context) != 0; };
    for (Group& group : groups) {
      group.members.erase(std::remove_if(group.members.begin(), group.members.end(), is_moved),
                          group.members.end());
    }
    heir->members.insert(heir->members.end(), members.begin(), members.end());
  }
  const auto is_empty = [](const Group& group) { return group.members.empty(); };
  groups.erase(std::remove_if(groups.begin(), groups.end(), is_empty), groups.end());
}

double OlderBytesFreedSteadily(const Profile& profile, const std::string& device) {
  std::vector<Member> older;
  for (uint32_t context = 0; context < profile.contexts.size(); ++context) {
    const std::vector<Cohort>& cohorts = profile.series.Of(context);
    const auto is_older = [](const Cohort& cohort) { return cohort.birth == 0; };
    if (!profile.keepers.former[context] && profile.Counts(context, device) &&
        std::all_of(cohorts.begin(), cohorts.end(), is_older))
      older.push_back({context, 1});
  }
  const Shape shape = ShapeOf(profile, older, -1);
  return shape.grows() ? shape.rise : 0;
}

}  // namespace tfleak
