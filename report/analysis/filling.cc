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

// The loop's first point that shows what the capture's `point` does; their number if none does.
size_t PointOfLoop(const Loop& loop, uint32_t point) {
  return std::lower_bound(loop.points.begin(), loop.points.end(), point) - loop.points.begin();
}

// The large blocks of one context.
struct Arrays {
  Series written;           // Between each of the loop's points and the one before.
  double room = 0;          // What the loop wrote, or still could at its end.
  std::set<size_t> births;  // The points that show new ones.
};

std::map<uint32_t, Arrays> ArraysOf(const Profile& profile) {
  const Loop& loop = profile.loop;
  std::map<uint32_t, Arrays> found;
  for (const Capture::Change& change : profile.contexts.capture.untouched) {
    const size_t point = PointOfLoop(loop, change.point);
    if (point == loop.size()) break;
    Arrays& arrays = found[change.context];
    arrays.written.resize(loop.size());
    if (change.kind == ChangeKind::kBorn) {
      arrays.room += change.bytes;
      arrays.births.insert(point);
    } else if (change.kind == kPagesWritten && point != 0) {
      arrays.written[point] += change.bytes;
    } else {
      arrays.room -= change.bytes;
    }
  }
  return found;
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
    const size_t point = PointOfLoop(profile.loop, change.point);
    if (point != 0) bytes[point] += change.kind == ChangeKind::kBorn ? -change.bytes : change.bytes;
  }
  bytes.pop_back();
  std::partial_sum(bytes.begin(), bytes.end(), bytes.begin());
  const bool shows = ShowsInRss(profile, bytes.back());
  for (double& level : bytes) level = shows ? std::max(level, 0.0) : 0;
  return bytes;
}

std::optional<Finding> DescribeFilling(const Profile& profile) {
  const Loop& loop = profile.loop;
  if (loop.length != Evidence::Length::kEnough) return std::nullopt;
  Series levels(loop.size());
  Weighed weighed;
  double room = 0;
  for (const auto& [context, arrays] : ArraysOf(profile)) {
    // Blocks that are made again and again are judged as blocks. What the first passes write, and
    // no later one, is set-up.
    const auto later =
        std::upper_bound(loop.x.begin(), loop.x.end(), kWarmUpPasses) - loop.x.begin();
    const double written =
        std::accumulate(arrays.written.begin() + later, arrays.written.end(), 0.0);
    if (arrays.births.size() >= kLeastRises || written < kBytesForShape) continue;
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
