#include "report/analysis/gathered.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>

#include "report/analysis/findings.h"
#include "report/analysis/spans.h"
#include "report/analysis/thresholds.h"
#include "report/keeper_paths.h"

namespace tfleak {
namespace {

struct Load {
  std::map<size_t, double> by_pass;
  std::map<uint32_t, double> by_context;
  double bytes = 0;
};

// What comes before the loop's first call or after its last belongs to it only if another pass made
// its like.
std::map<uint32_t, Load> LoadsOf(const Profile& profile, const KeeperMap& keepers,
                                 const std::string& device) {
  const Contexts& contexts = profile.contexts;
  const Loop& loop = profile.loop;
  std::map<uint32_t, Load> loads;
  for (uint32_t context = 0; context < contexts.size(); ++context) {
    if (!contexts.IsIn(context, device)) continue;
    const std::vector<Cohort>& cohorts = profile.series.Of(context);
    const bool is_of_passes = std::any_of(cohorts.begin(), cohorts.end(),
                                          [](const Cohort& cohort) { return cohort.birth > 0; });
    for (const HeldBlocks& held : keepers.last_seen[context]) {
      const uint32_t point = PointAt(contexts.capture, held.birth);
      if (!IsUsersContainer(keepers.keepers[held.keeper]) ||
          ((point <= loop.points[0] || point > loop.end) && !is_of_passes))
        continue;
      Load& load = loads[held.keeper];
      load.by_pass[loop.FirstToShow(point)] += held.bytes;
      load.by_context[context] += held.bytes;
      load.bytes += held.bytes;
    }
  }
  return loads;
}

bool IsOfSeveralPasses(const Load& load) {
  return std::count_if(load.by_pass.begin(), load.by_pass.end(), [&](const auto& pass) {
           return pass.second >= kLeastShareOfOldBlocks * load.bytes;
         }) >= 2;
}

bool Explains(const Growth& growth, const Keeper& keeper) {
  const auto has_it = [&](const MeasuredGroup& group) {
    return group.keeper != nullptr && group.keeper->name == keeper.name;
  };
  return std::any_of(growth.steady.begin(), growth.steady.end(), has_it) ||
         std::any_of(growth.bounded.begin(), growth.bounded.end(), has_it);
}

}  // namespace

std::optional<Finding> FindGathered(const Profile& profile, const Searches& searches,
                                    const std::string& device, const Growth& growth) {
  const Contexts& contexts = profile.contexts;
  const Loop& loop = profile.loop;
  if (!ShouldPassesBeAlike(loop)) return std::nullopt;
  const std::vector<PointRecord>& points = contexts.capture.points;
  KeeperMap keepers =
      searches.KeepersOf(std::max(points[loop.points[0]].clock, 2U) - 1, points.back().clock);
  MarkOwnPackages(contexts.stacks, keepers);
  const std::map<uint32_t, Load> loads = LoadsOf(profile, keepers, device);
  const Keeper* keeper = nullptr;
  const Load* most = nullptr;
  for (const auto& [number, load] : loads) {
    const Keeper& one = keepers.keepers[number];
    if (load.bytes < (most != nullptr ? most->bytes : kMostUnnoticed) || one.most_items ||
        one.did_not_lengthen() || !IsOfSeveralPasses(load) || Explains(growth, one))
      continue;
    keeper = &one;
    most = &load;
  }
  if (most == nullptr) return std::nullopt;
  const Cause& cause =
      CauseOf(SignsOf(contexts, Heaviest(most->by_context), keeper), profile.facts);
  const Group group{{{0, 1, keeper}}, &cause, keeper, 1};
  Finding finding =
      Describe(contexts, group, {most->by_context.begin(), most->by_context.end()}, Verdict::kLeak);
  const double rate = most->bytes / static_cast<double>(loop.iterations.count);
  finding.rate = {rate, 0, most->bytes / static_cast<double>(most->by_pass.size())};
  finding.live_bytes = std::llround(most->bytes);
  return finding;
}

double KeptByBothPasses(const Profile& profile, const std::string& device) {
  const Contexts& contexts = profile.contexts;
  const Loop& loop = profile.loop;
  if (loop.size() != 2 || loop.record.passes != 2 || !loop.changes_variables) return 0;
  std::map<uint32_t, std::array<double, 2>> by_family;
  for (const Capture::Change& change : contexts.capture.changes) {
    if (change.birth <= loop.points[0] || change.point > loop.end ||
        !contexts.IsIn(change.context, device))
      continue;
    by_family[contexts.families()[change.context]][change.birth > loop.points[1] ? 1 : 0] +=
        change.kind == ChangeKind::kBorn ? change.bytes : -change.bytes;
  }
  double bytes = 0;
  for (const auto& [family, kept] : by_family) bytes += std::min(kept[0], kept[1]);
  return bytes;
}

}  // namespace tfleak
