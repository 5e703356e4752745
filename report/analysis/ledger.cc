#include "report/analysis/ledger.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace tfleak {
namespace {

constexpr double kNormal95 = 1.96;
constexpr double kIterationsInFlight = 2;  // What they made may be in use, and no leak.
constexpr double kAllGarbage = 0.8;

// The last full collection inside the loop, as evidence.
struct Collection {
  uint32_t point = 0;        // In the capture; 0 if there is none.
  uint32_t previous = 0;     // The one before.
  uint32_t last_judged = 0;  // The last point of the window whose births it judged.
};

Collection LastCollection(const Capture& capture, const Window& window,
                          const std::vector<uint32_t>& next_seen) {
  Collection last;
  for (uint32_t point = 0; point < capture.points.size() && point < window.points.back(); ++point) {
    if (capture.points[point].kind != PointKind::kCollected || next_seen[point] == 0) continue;
    uint32_t judged = next_seen[point] - 1;
    while (judged > 0 &&
           window.x[judged] > window.x[next_seen[point] - 1] - kIterationsInFlight + 1)
      --judged;
    if (window.x[judged] > kIterationsInFlight + 1) last = {point, last.point, judged};
  }
  return last;
}

// For each class, the part of the survivors of earlier iterations that the collection freed.
Series GarbageShares(const Capture& capture, const Window& window,
                     const std::vector<uint32_t>& next_seen, const std::vector<uint32_t>& kinds,
                     const Collection& collection) {
  const size_t count = *std::max_element(kinds.begin(), kinds.end()) + 1;
  Series freed(count);
  Series freed_by_any(count);
  Series survived(count);
  Series variance(count);
  for (const Capture::Change& change : capture.changes) {
    const uint32_t birth = next_seen[change.birth];
    if (change.point > collection.point || window.x[birth] <= kIterationsInFlight) continue;
    const uint32_t kind = kinds[change.context];
    // What an earlier collection spared says nothing of the rate at which garbage comes now.
    const bool recent = change.birth > collection.previous;
    if (recent && change.kind == ChangeKind::kCollected) freed_by_any[kind] += change.bytes;
    if (birth > collection.last_judged) continue;
    if (recent) {
      const double sign = change.kind == ChangeKind::kBorn ? 1 : -1;
      survived[kind] += sign * change.bytes;
      variance[kind] += sign * change.variance;
    }
    if (change.kind == ChangeKind::kCollected && change.point == collection.point)
      freed[kind] += change.bytes;
  }
  for (size_t kind = 0; kind < count; ++kind) {
    // A collection of the young generations may have come just before, and left nothing to judge.
    if (survived[kind] <= kNormal95 * std::sqrt(std::max(variance[kind], 1.0)))
      freed[kind] = std::max(freed[kind], freed_by_any[kind]);
    const double share = freed[kind] / (freed[kind] + std::max(survived[kind], 0.0) + 1);
    freed[kind] = share >= kAllGarbage ? 1 : share;
  }
  return freed;
}

}  // namespace

Tally::Tally(const Window& window, size_t from)
    : window_(window),
      from_(from),
      reach_(SlopeWeights(window.x, from)),
      steps_(window.size() + 1) {
  reach_.push_back(0);
  std::partial_sum(reach_.rbegin(), reach_.rend(), reach_.rbegin());
}

void Tally::Add(const std::vector<Cohort>& cohorts, Part part) {
  for (const Cohort& cohort : cohorts) {
    if (part != Part::kAll && cohort.garbage != (part == Part::kGarbage)) continue;
    steps_[cohort.birth] += cohort.bytes;
    steps_[cohort.death] -= cohort.bytes;
    const double reach = reach_[cohort.birth] - reach_[cohort.death];
    variance_ += cohort.variance * reach * reach;
  }
}

Series Tally::Levels() const {
  Series levels(window_.size());
  for (size_t i = 1; i < levels.size(); ++i) levels[i] = levels[i - 1] + steps_[i];
  return levels;
}

Rate Tally::RateWithInterval(double grain) const {
  const Series levels = Levels();
  const double rate = Slope(window_.x, levels, from_);
  const double span = std::max(window_.Span(from_), 1.0);
  // The scatter holds the noise of sampling as well, so the two are not added. The terms in `step`
  // make this a score interval for a count, which stays honest with few samples or none.
  const double scatter = ScatterVariance(window_.x, levels, from_);
  const double few_points = 1 + 3 / std::max(static_cast<double>(window_.size() - from_) - 2, 1.0);
  const double variance = std::max(sampling_variance(), scatter * few_points * few_points);
  const double step =
      (rate > 0 ? std::min(grain, sampling_variance() * span / rate) : grain) / span;
  const double shift = kNormal95 * kNormal95 * step / 2;
  const double half = std::sqrt(kNormal95 * kNormal95 * variance + shift * shift);
  return {rate, std::min(rate, rate + shift - half), rate + shift + half};
}

Ledger::Ledger(const Capture& capture, const Window& window, const std::vector<uint32_t>& kinds,
               const std::vector<bool>& scratch)
    : cohorts_(capture.contexts.size()) {
  if (window.size() == 0) return;
  const auto end = static_cast<uint32_t>(window.size());
  std::vector<uint32_t> next_seen(capture.points.size());
  for (uint32_t point = 0, seen = 0; point < next_seen.size(); ++point) {
    while (seen < end && window.points[seen] < point) ++seen;
    next_seen[point] = seen;
  }
  const bool collected_after = std::any_of(capture.points.begin() + window.points.back(),
                                           capture.points.end(), [](const PointRecord& point) {
                                             return point.kind == PointKind::kCollected ||
                                                    point.kind == PointKind::kFinalCollected;
                                           });
  const Collection collection = LastCollection(capture, window, next_seen);
  const Series shares = GarbageShares(capture, window, next_seen, kinds, collection);
  const bool end_tells =
      collected_after && (!window.in_function || capture.end.kind == EndKind::kStopped);
  garbage_is_known_ = end_tells || collection.point != 0;

  for (const Capture::Change& change : capture.changes) {
    const uint32_t birth = next_seen[change.birth];
    const uint32_t death = next_seen[change.point];
    if (birth == end) continue;
    std::vector<Cohort>& cohorts = cohorts_[change.context];
    // Of what outlives the loop, this part is garbage by the word of the collection inside it.
    const double share = change.birth > collection.point ? shares[kinds[change.context]] : 0;
    const double guess = collected_after ? 0 : share;
    const auto add = [&](uint32_t until, double factor, double garbage) {
      if (garbage < 1)
        cohorts.push_back({birth, until, change.bytes * factor * (1 - garbage),
                           change.variance * factor * (1 - garbage), false});
      if (garbage > 0)
        cohorts.push_back({birth, until, change.bytes * factor * garbage,
                           change.variance * factor * garbage, true});
    };
    if (change.kind == ChangeKind::kBorn) {
      add(end, 1, guess);
      continue;
    }
    const bool collected = change.kind == ChangeKind::kCollected && birth > 0;
    const bool fleeting = scratch[change.context] && death == birth + 1;
    if (death == end && !collected && !fleeting) continue;
    add(end, -1, guess);
    if (death > birth && !fleeting)
      add(death, 1, !collected ? 0 : death < end || end_tells ? 1 : share);
  }
}

}  // namespace tfleak
