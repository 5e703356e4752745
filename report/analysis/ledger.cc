#include "report/analysis/ledger.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "report/analysis/garbage.h"

namespace tfleak {
namespace {

constexpr double kNormal95 = 1.96;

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
  const GarbageEvidence evidence = WeighCollections(capture, window, next_seen, kinds);
  garbage_is_known_ = evidence.end_tells || evidence.last_collection != 0;

  for (const Capture::Change& change : capture.changes) {
    const uint32_t birth = next_seen[change.birth];
    const uint32_t death = next_seen[change.point];
    if (birth == end) continue;
    std::vector<Cohort>& cohorts = cohorts_[change.context];
    // Of what outlives the loop, this part is garbage by the word of the collection inside it.
    const double share =
        change.birth > evidence.last_collection ? evidence.shares[kinds[change.context]] : 0;
    const double guess = evidence.collected_after ? 0 : share;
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
      add(death, 1, !collected ? 0 : death < end || evidence.end_tells ? 1 : share);
  }
}

}  // namespace tfleak
