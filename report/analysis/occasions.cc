#include "report/analysis/occasions.h"

#include <algorithm>
#include <numeric>
#include <vector>

#include "report/analysis/bounds.h"
#include "report/analysis/thresholds.h"

namespace tfleak {
namespace {

// TensorFlow's start-up falls on the line of the first op, but is not of its family.
std::vector<Member> HeaviestFamily(const Profile& profile, const Group& group) {
  const auto family_of = [&](const Member& member) {
    return profile.contexts.families()[member.context];
  };
  Weights<uint32_t> rises;
  for (const Member& member : group.members) rises[family_of(member)] += profile.RiseOf(member, 0);
  const uint32_t heaviest = Heaviest(rises);
  std::vector<Member> members;
  std::copy_if(group.members.begin(), group.members.end(), std::back_inserter(members),
               [&](const Member& member) { return family_of(member) == heaviest; });
  return members;
}

// What the members gained between the loop's last point and the end of the script.
double GainAfterLastPoint(const Profile& profile, const std::vector<Member>& members) {
  const Capture& capture = profile.contexts.capture;
  const Series live = LiveBytesOf(capture, members);
  size_t end = profile.loop.points.back();
  while (end + 1 < live.size() && capture.points[end + 1].kind <= PointKind::kScriptEnd) ++end;
  return live[end] - live[profile.loop.points.back()];
}

// Its items are set up as they are first used, or it cannot grow for good.
bool HasFixedLength(const Member& member) {
  return member.keeper != nullptr &&
         (member.keeper->did_not_lengthen() || member.keeper->most_items);
}

}  // namespace

bool Occasions::keep_a_rhythm() const {
  return !has_last_pass && passes.size() >= kLeastRises && AreEvenlySpaced(passes);
}

Occasions OccasionsOf(const Profile& profile, const MeasuredGroup& group) {
  const Loop& loop = profile.loop;
  if (loop.length != Evidence::Length::kEnough || loop.is_time() || loop.is_of_different_cells() ||
      group.levels.back() < kMostUnnoticed ||
      std::any_of(group.members.begin(), group.members.end(), HasFixedLength))
    return {};
  const std::vector<Member> family = HeaviestFamily(profile, group);
  const Series lasting = LastingOf(profile, family).bytes;
  const Series floor = Floor(profile.Sum(family, 0).Levels());
  const double least = kLeastShareOfOccasion * std::max(floor.back(), kBytesForShape);
  Occasions occasions;
  Series sizes;
  for (size_t i = 1, last = 0; i < loop.size(); ++i) {
    // Blocks that only replace others last too.
    const double kept = std::min(lasting[i] - lasting[i - 1], floor[i] - floor[i - 1]);
    if (kept < least) continue;
    if (sizes.empty() || last + 1 != i) {
      occasions.passes.push_back(loop.x[i]);
      sizes.push_back(0);
    }
    sizes.back() += kept;
    last = i;
  }
  if (sizes.empty()) return {};
  if (const double gain = GainAfterLastPoint(profile, family); gain >= sizes.back() / 2) {
    occasions.passes.push_back(static_cast<double>(loop.iterations.count));
    sizes.push_back(gain);
    occasions.has_last_pass = true;
  }
  const Series& passes = occasions.passes;
  if (passes.size() < 2 ||
      loop.x.back() - passes.back() > kLatestBeat * (passes.back() - passes.end()[-2]))
    return {};
  occasions.later_bytes = std::accumulate(sizes.begin() + 1, sizes.end(), 0.0);
  return occasions.later_bytes >= kMostUnnoticed ? occasions : Occasions();
}

}  // namespace tfleak
