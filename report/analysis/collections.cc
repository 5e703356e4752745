#include "report/analysis/collections.h"

#include <algorithm>
#include <cmath>

#include "capture/loop_choice.h"
#include "report/analysis/spans.h"
#include "report/analysis/thresholds.h"

namespace tfleak {
namespace {

struct Collection {
  uint32_t point = 0;      // In the capture; 0 if there is none.
  uint32_t previous = 0;   // The one before.
  double last_judged = 0;  // The last iteration whose births it judged.
};

Collection LastCollection(const Capture& capture, const Loop& loop,
                          const std::vector<uint32_t>& next_seen) {
  Collection last;
  for (uint32_t point = 0; point < capture.points.size() && point < loop.points.back(); ++point) {
    if (capture.points[point].kind != PointKind::kCollected || next_seen[point] == 0) continue;
    uint32_t judged = next_seen[point] - 1;
    while (judged > 0 && loop.x[judged] > loop.x[next_seen[point] - 1] - kPassesInFlight + 1)
      --judged;
    if (loop.x[judged] > kPassesInFlight + 1) last = {point, last.point, loop.x[judged]};
  }
  return last;
}

// What became of one family's blocks.
struct Fate {
  double freed = 0;         // By this collection.
  double freed_by_any = 0;  // Since the one before, of any age.
  double survived = 0;
  double variance = 0;

  double Judged() const { return freed + std::max(survived, 0.0); }

  double GarbageShare() const {
    // A collection of the young generations may have come just before, and left nothing to judge.
    const bool none_left = survived <= kLeastDeviations * std::sqrt(std::max(variance, 1.0));
    const double garbage = none_left ? std::max(freed, freed_by_any) : freed;
    const double share = garbage / (garbage + std::max(survived, 0.0) + 1);
    return share >= kAllGarbageShare ? 1 : share;
  }
};

std::vector<Fate> Fates(const Capture& capture, const Loop& loop,
                        const std::vector<uint32_t>& next_seen,
                        const std::vector<uint32_t>& families, const Collection& collection) {
  std::vector<Fate> fates(*std::max_element(families.begin(), families.end()) + 1);
  for (const Capture::Change& change : capture.changes) {
    if (change.point > collection.point) break;
    const double birth = loop.x[next_seen[change.birth]];
    if (birth <= kPassesInFlight) continue;
    Fate& fate = fates[families[change.context]];
    // What an earlier collection spared says nothing of the rate at which garbage comes now.
    const bool recent = change.birth > collection.previous;
    const bool collected = change.kind == ChangeKind::kCollected;
    if (recent && collected) fate.freed_by_any += change.bytes;
    if (birth > collection.last_judged) continue;
    if (collected && change.point == collection.point) fate.freed += change.bytes;
    if (!recent) continue;
    const double sign = change.kind == ChangeKind::kBorn ? 1 : -1;
    fate.survived += sign * change.bytes;
    fate.variance += sign * change.variance;
  }
  return fates;
}

}  // namespace

CollectionEvidence WeighCollections(const Capture& capture, const Loop& loop,
                                    const std::vector<uint32_t>& next_seen,
                                    const std::vector<uint32_t>& families) {
  Collection collection = LastCollection(capture, loop, next_seen);
  CollectionEvidence evidence{collection.point};
  const std::vector<Fate> all = Fates(capture, loop, next_seen, families, collection);
  // A buffer of recent results holds the newest blocks for a while, so the older half tells more.
  const double span = collection.last_judged - loop.x[next_seen[collection.previous]];
  collection.last_judged -= span / 2;
  const std::vector<Fate> older =
      span >= 2 * kLeastPasses ? Fates(capture, loop, next_seen, families, collection) : all;
  for (size_t family = 0; family < all.size(); ++family) {
    const bool representative = older[family].Judged() >= all[family].Judged() / 4;
    evidence.shares.push_back((representative ? older : all)[family].GarbageShare());
  }
  evidence.collected_after = std::any_of(
      capture.points.begin() + loop.points.back(), capture.points.end(), [](const auto& point) {
        return point.kind == PointKind::kCollected || point.kind == PointKind::kFinalCollected;
      });
  // A function's return may turn a true leak into garbage. With the collector off that is the less
  // likely reading, and no collection inside the loop can decide.
  const bool collector_off = collection.point == 0 && HasNote(capture, NoteKind::kCollectorOff);
  evidence.end_tells = evidence.collected_after && (!loop.in_function || collector_off ||
                                                    capture.end.kind == EndKind::kStopped);
  return evidence;
}

}  // namespace tfleak
