#include "report/analysis/filling.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <set>

#include "report/analysis/findings.h"
#include "report/analysis/shapes.h"
#include "report/analysis/thresholds.h"

namespace tfleak {
namespace {

// The large blocks of one context.
struct Arrays {
  Series written;   // Between each of the loop's points and the one before.
  double room = 0;  // What the loop wrote, or still could at its end.
};

// A call that makes another array after warm-up may make any number, so its room is no limit.
std::set<uint32_t> FamiliesMadeAgain(const Profile& profile) {
  const Loop& loop = profile.loop;
  std::map<uint32_t, size_t> first_births;
  std::set<uint32_t> again;
  for (const Capture::Change& change : profile.contexts.capture.untouched) {
    const size_t point = loop.FirstToShow(change.point);
    if (change.kind != ChangeKind::kBorn || point == loop.size()) continue;
    const uint32_t family = profile.contexts.families()[change.context];
    if (point > std::max(first_births.try_emplace(family, point).first->second, loop.warm))
      again.insert(family);
  }
  return again;
}

std::map<uint32_t, Arrays> ArraysOf(const Profile& profile) {
  const Loop& loop = profile.loop;
  const std::set<uint32_t> renewed = FamiliesMadeAgain(profile);
  std::map<uint32_t, Arrays> found;
  for (const Capture::Change& change : profile.contexts.capture.untouched) {
    if (renewed.count(profile.contexts.families()[change.context]) != 0) continue;
    const size_t point = loop.FirstToShow(change.point);
    if (point == loop.size()) break;
    Arrays& arrays = found[change.context];
    arrays.written.resize(loop.size());
    if (change.kind == ChangeKind::kBorn) {
      arrays.room += change.bytes;
    } else if (change.kind == kPagesWritten && point != 0) {
      arrays.written[point] += change.bytes;
    } else {
      arrays.room -= change.bytes;
    }
  }
  return found;
}

// The family's context that keeps most to the loop's end; 0 unless together they keep `bytes`.
uint32_t ContextThatKeeps(const Profile& profile, uint32_t family, double bytes) {
  Series kept(profile.contexts.size());
  for (uint32_t context = 0; context < kept.size(); ++context) {
    if (profile.contexts.families()[context] != family || !profile.Counts(context, "")) continue;
    for (const Cohort& cohort : profile.series.Of(context))
      kept[context] += cohort.death == profile.loop.size() && !cohort.garbage ? cohort.bytes : 0;
  }
  if (std::accumulate(kept.begin(), kept.end(), 0.0) < bytes) return 0;
  return std::max_element(kept.begin(), kept.end()) - kept.begin();
}

// The kernel also calls a page resident that was only read, and is its one page of zeros.
bool ShowsInRss(const Profile& profile, double bytes) {
  const Series rss = profile.loop.Gauge(profile.contexts.capture, &PointRecord::rss);
  return *std::max_element(rss.begin(), rss.end()) - rss[0] >= bytes / 2;
}

}  // namespace

Series WrittenIntoOlderBlocks(const Profile& profile) {
  Series bytes(profile.loop.size() + 1);
  for (const Capture::Change& change : profile.contexts.capture.untouched) {
    const size_t point = profile.loop.FirstToShow(change.point);
    if (point != 0) bytes[point] += change.kind == ChangeKind::kBorn ? -change.bytes : change.bytes;
  }
  bytes.pop_back();
  std::partial_sum(bytes.begin(), bytes.end(), bytes.begin());
  const bool shows = ShowsInRss(profile, bytes.back());
  for (double& level : bytes) level = shows ? std::max(level, 0.0) : 0;
  return bytes;
}

PortionsByContext CountChunksAsWritten(const Profile& profile) {
  const Loop& loop = profile.loop;
  const Contexts& contexts = profile.contexts;
  const auto end = static_cast<uint32_t>(loop.size());
  PortionsByContext portions;
  for (const uint32_t family : FamiliesMadeAgain(profile)) {
    std::vector<Cohort> cohorts;
    double born = 0;
    double written = 0;
    for (const Capture::Change& change : contexts.capture.untouched) {
      const auto point = static_cast<uint32_t>(loop.FirstToShow(change.point));
      if (contexts.families()[change.context] != family || point == 0 || point == end) continue;
      const bool is_new = change.kind == ChangeKind::kBorn;
      cohorts.push_back({point, end, is_new ? -change.bytes : change.bytes, 0, false});
      born += is_new ? change.bytes : 0;
      written += change.kind == kPagesWritten ? change.bytes : 0;
    }
    const uint32_t context = ContextThatKeeps(profile, family, born);
    if (context == 0 || written < born / 2 || !ShowsInRss(profile, written)) continue;
    AddScaled(cohorts, profile.series.Of(context), 1);
    const KeeperParts parts = LivingKeepersOf(profile.keepers, context);
    portions[context] = DivideEvenly(parts.empty() ? KeeperParts{{nullptr, 1}} : parts, cohorts);
  }
  return portions;
}

std::optional<Finding> DescribeFilling(const Profile& profile) {
  const Loop& loop = profile.loop;
  if (loop.length != Evidence::Length::kEnough) return std::nullopt;
  Series levels(loop.size());
  Weighed weighed;
  double room = 0;
  for (const auto& [context, arrays] : ArraysOf(profile)) {
    // What the first passes write, and no later one, is set-up.
    const auto later =
        std::upper_bound(loop.x.begin(), loop.x.end(), kWarmUpPasses) - loop.x.begin();
    const double written =
        std::accumulate(arrays.written.begin() + later, arrays.written.end(), 0.0);
    // What is written all at once is a new array's contents, seen while they were being made.
    const auto is_rise = [](double bytes) { return bytes > 0; };
    if (written < kBytesForShape ||
        std::count_if(arrays.written.begin(), arrays.written.end(), is_rise) < 2)
      continue;
    AddTo(levels, arrays.written);
    weighed.emplace_back(context, written);
    room += arrays.room;
  }
  std::partial_sum(levels.begin(), levels.end(), levels.begin());
  const Shape shape = FindShape(loop.x, levels, loop.warm);
  const bool is_of_note = shape.grows() ? levels.back() >= kLeastLeak && room >= kLeastStore
                                        : levels.back() >= kLeastStore;
  if (!is_of_note || !ShowsInRss(profile, levels.back())) return std::nullopt;
  Finding finding = Describe(profile.contexts, {{}, &kPreallocated}, weighed, Verdict::kBounded);
  finding.likely = false;
  finding.live_bytes = std::llround(levels.back());
  finding.bound = shape.grows() ? Bound::kLimit : Bound::kFilled;
  if (!shape.grows()) return finding;
  finding.rate = RateOf(loop.x, levels, shape.from);
  finding.ceiling_bytes = std::llround(room);
  return finding;
}

}  // namespace tfleak
