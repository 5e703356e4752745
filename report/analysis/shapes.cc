#include "report/analysis/shapes.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>

#include "report/analysis/decay.h"
#include "report/analysis/thresholds.h"

namespace tfleak {
namespace {

constexpr size_t kLevels = 32;  // The rise is followed in this many equal steps.

bool Near(double a, double b, double tolerance) {
  return std::abs(a - b) <= tolerance * std::max(a, b);
}

size_t LastUpTo(const Series& x, double value) {
  return std::upper_bound(x.begin(), x.end(), value) - x.begin() - 1;
}

// Whether the last three rises keep a rhythm, even or doubling, whose next beat was not yet due.
bool NextRiseIsLater(const Series& times, double end) {
  const double last = times.end()[-1];
  const double middle = times.end()[-2];
  const double first = times.end()[-3];
  if (AreEvenlySpaced(times) && end - last <= kLatestBeat * (last - middle)) return true;
  return first > 0 && Near(last / middle, middle / first, 0.15) && last / middle < 2.4 &&
         end <= 1.08 * last * last / middle;
}

// Whether each of the last rises came at twice the passes and doubled the level, as in a buffer
// that doubles when it is full. Half of such a loop may have passed since the last.
bool DoublesWithThePasses(const Series& x, const Series& y, const Series& times) {
  const auto doubles = [&](int back) {
    const double time = times.end()[-back];
    const double before = times.end()[-back - 1];
    return Near(time, 2 * before, 0.15) &&
           Near(y[LastUpTo(x, time)], 2 * y[LastUpTo(x, before)], 0.15);
  };
  return times.size() >= kLeastRises && doubles(1) && doubles(2);
}

// Where growth began, going back at the pace of its last three quarters; `from` if it began early.
size_t Onset(const Series& x, const Series& lasting, size_t from) {
  size_t onset = from;
  while (lasting[onset] < lasting.back() / 4) ++onset;
  const double began = x[onset] - (x.back() - x[onset]) / 3;
  while (onset > from && x[onset] > began) --onset;
  const bool late = x[onset] - x[from] >= kLeastCalm * (x.back() - x[from]) &&
                    lasting[onset] <= kMostRiseInCalm * lasting.back() &&
                    onset + kLeastPoints <= x.size();
  return late ? onset : from;
}

Series RisesOf(Series lasting) {
  std::adjacent_difference(lasting.begin(), lasting.end(), lasting.begin());
  return lasting;
}

// The least of the few largest single rises.
double BurstOf(const Series& lasting) {
  Series rises = RisesOf(lasting);
  std::nth_element(rises.rbegin(), rises.rend() - kLeastRises, rises.rend());
  return rises[kLeastRises - 1];
}

// How long one burst lasts at the pace of the whole. A producer that has run so far ahead may wait
// as long.
double ReachOfBurst(const Series& x, const Series& lasting, const Series& times, double burst) {
  const double since_first = lasting.back() - lasting[LastUpTo(x, times.front())];
  return burst / since_first * (times.back() - times.front());
}

// The very last points cannot show that a rise lasts, so in a long series they do not count by
// themselves.
size_t LastThatCounts(const Series& y, size_t from) {
  return y.size() - 1 - std::min<size_t>((y.size() - from) / 24, 2);
}

// If those points lie `step` above all others, they are no part of a pause either.
size_t EndOfPause(const Series& y, size_t from, double step) {
  const size_t last = LastThatCounts(y, from);
  const double high = *std::max_element(y.begin() + from, y.begin() + last + 1);
  return y.back() >= high + step ? last : y.size() - 1;
}

// A rise lasts if it sets a new high and is never given back. If the very last points give back a
// small part, that would turn the passes before them into a pause.
Series LastingRise(Series y, size_t from, double& swing) {
  const size_t size = y.size();
  const size_t last = LastThatCounts(y, from);
  for (size_t i = last + 1; i < size; ++i) {
    if (y[last] - y[i] < kLongestQuietTail * (y[last] - y[from])) y[i] = std::max(y[i], y[last]);
  }
  const Series floor = Floor(y);
  Series lasting(size);
  double high = y[from];
  for (size_t i = from; i < size; ++i) {
    high = std::max(high, y[i]);
    lasting[i] = std::min(high - y[from], floor[std::min(i, last)] - floor[from]);
    swing += (y[i] - floor[i]) / static_cast<double>(size - from);
  }
  return lasting;
}

// The rise with its one or two jumps cut down to the size of a burst. A jump, as when a hash table
// doubles, says nothing of whether growth goes on.
Series WithoutJumps(const Series& lasting, double burst) {
  Series even = RisesOf(lasting);
  for (double& rise : even) rise = std::min(rise, burst);
  std::partial_sum(even.begin(), even.end(), even.begin());
  return even;
}

// How many samples a rise is worth, at the fineness of its second half.
double SamplesIn(const Series& even, const Sampling& sampling) {
  if (even.back() <= 0) return 0;
  const size_t half = LastUpTo(even, even.back() / 2);
  const double gap = sampling.VarianceSince(half) / (even.back() - even[half]);
  return even.back() / std::max({gap, sampling.least_gap, 1.0});
}

// The part of the span for which growth may pause. Of n samples, none falls in the last part q with
// the chance (1 - q)^n.
double LongestPause(const Shape& shape, double samples) {
  const double by_chance = -std::expm1(-kSamplesOfPause / std::max(samples, 1.0));
  return std::clamp(std::max(by_chance, kSwingsOfPause * shape.swing / shape.rise), kQuietTail,
                    kLongestQuietTail);
}

}  // namespace

Shape FindShape(const Series& x, const Series& y, size_t from, const Sampling& sampling) {
  Shape shape{Shape::kFlat, from};
  if (from + 2 >= y.size()) return shape;
  const Series lasting = LastingRise(y, from, shape.swing);
  shape.rise = lasting.back();
  if (shape.rise <= kRiseOverSwing * shape.swing || shape.rise <= 0) return shape;
  // The mean bytes between the samples of this rise. A storm of small blocks widens it only for
  // those.
  const double sample_gap = std::max(sampling.VarianceSince(from) / shape.rise, sampling.least_gap);

  Series times;
  size_t end_of_rise = from;
  for (size_t i = from, level = 0; i < y.size() && level < kLevels - 1; ++i) {
    const auto reached = static_cast<size_t>(lasting[i] / shape.rise * kLevels);
    if (reached > level) times.push_back(x[end_of_rise = i]);
    level = std::max(level, reached);
  }
  const double span = x.back() - x[from];
  const double burst = BurstOf(lasting);
  const Series even = WithoutJumps(lasting, burst);
  const double pause = LongestPause(shape, SamplesIn(even, sampling));
  const double bulk = (1 - kLeastLateShare) * shape.rise;
  const bool front_loaded =
      lasting[LastUpTo(x, x[from] + span / 2)] > bulk && !DoublesWithThePasses(x, y, times);
  const double spread = times.empty() ? 0 : times.back() - times.front();
  const bool began_late = times.size() >= kLeastLateRises &&
                          x.back() - times.back() <= std::min(spread / 2, pause * span);
  // The jumps of a table that doubles are at most half of it. Larger ones are the rise itself.
  const double step = std::max(even.back(), shape.rise / 2) / kLevels;
  const auto near_top = std::lower_bound(lasting.begin(), lasting.end(), shape.rise - step);
  const double quiet = x[EndOfPause(y, from, step)] - x[near_top - lasting.begin()];
  const bool goes_on =
      began_late ||
      (times.size() >= kLeastRises && spread >= kLeastSpread * span &&
       (quiet <= pause * span || quiet <= kLatestBeat * ReachOfBurst(x, lasting, times, burst) ||
        NextRiseIsLater(times, x.back())));
  // A curve shows only in a series that rises in many small steps.
  const std::optional<Decay> decay =
      times.size() >= kLevels / 3 ? FindDecay(x, lasting, from, sample_gap) : std::nullopt;
  const auto slowing = [&](const Decay& curve) {
    return Shape{Shape::kSlowing, from, shape.rise, shape.swing, 0, y.back() + curve.left};
  };
  if (decay && decay->fall > kSpentRate) return slowing(*decay);
  if (goes_on && !front_loaded) {
    // As when a cache has filled beside a leak, or a larger leak has begun. The rate that counts is
    // the present one.
    const size_t middle = LastUpTo(x, x[from] + span / 2);
    const bool has_quickened = lasting[middle] < kMostEarlyShare * shape.rise &&
                               Onset(x, lasting, from) == from && middle + kLeastPoints <= y.size();
    if (middle > from && (has_quickened || HasSlowed(x, lasting, from, sample_gap))) {
      const Shape late = FindShape(x, y, middle, sampling);
      // One that only gathers speed has no present rate to speak of.
      if (late.kind == Shape::kSteady && (!has_quickened || late.onset != 0)) return late;
    }
    shape.kind = Shape::kSteady;
    if (shape.rise >= kSamplesForShape * sample_gap) shape.from = Onset(x, lasting, from);
    if (shape.from != from) shape.onset = x[shape.from];
    return shape;
  }
  if (front_loaded) {
    // It ends where the pace of its bulk would have taken it.
    size_t most = from;
    while (lasting[most] < bulk) ++most;
    const double end = x[from] + (x[most] - x[from]) / (1 - kLeastLateShare);
    while (end_of_rise > most && x[end_of_rise - 1] >= end) --end_of_rise;
  }
  // A large rise may hide a slow one that goes on, unless that is only the tail of its curve.
  const size_t rest = end_of_rise + 1;
  if (rest + kLeastPoints <= y.size() && x.back() - x[rest] >= kLeastRest * x.back()) {
    const Shape after = FindShape(x, y, rest, sampling);
    if (after.grows()) return decay ? slowing(*decay) : after;
    if (after.kind == Shape::kStopped) end_of_rise = after.from;
  }
  return {Shape::kStopped, end_of_rise, shape.rise, shape.swing};
}

bool AreEvenlySpaced(const Series& times) {
  return Near(times.end()[-1] - times.end()[-2], times.end()[-2] - times.end()[-3], 0.25);
}

bool Recurs(const Series& y, const Series& freed) {
  Series height(y.size());  // Above the start.
  size_t steps = 0;
  bool builds_up = false;
  for (size_t i = 1; i < y.size(); ++i) {
    height[i] = std::max(y[i], 0.0);
    const double gain = y[i] - y[i - 1];
    // A level step is a pass in which no block happened to be sampled.
    steps = freed[i] > gain / 4 ? 0 : steps + (gain > 0 ? 1 : 0);
    builds_up |= steps >= kLeastPileSteps;
  }
  return builds_up && DeepestFall(height) > *std::max_element(height.begin(), height.end()) / 2;
}

std::vector<size_t> PeaksOf(const Series& y) {
  std::vector<size_t> peaks;
  for (size_t i = kLeastPileSteps; i + 1 < y.size(); ++i) {
    const double fall = y[i] - y[i + 1];
    bool climbs = y[i] > y[i - kLeastPileSteps];
    for (size_t at = i + 1 - kLeastPileSteps; at <= i; ++at)
      climbs &= std::abs(y[at] - y[at - 1]) < fall / 2;
    if (fall >= kBytesForShape && climbs) peaks.push_back(i);
  }
  return peaks;
}

std::optional<size_t> FirstOfEqualPeaks(const Series& y, double variance) {
  const std::vector<size_t> peaks = PeaksOf(y);
  if (peaks.size() < 2) return std::nullopt;
  const size_t first = peaks.front();
  const size_t last = peaks.back();
  const double high = *std::max_element(y.begin(), y.end());
  // The true peak lay between this point and the next.
  const double first_top = y[first] + (y[first] - y[first - 1]);
  if (high - first_top > kLeastDeviationsOfChange * std::sqrt(2 * variance) ||
      high - y[last] > (y[last] - y[last + 1]) / 2)
    return std::nullopt;
  return first;
}

std::vector<uint32_t> SuddenSteps(const Series& y, size_t from, double sign, size_t most) {
  std::vector<std::pair<double, uint32_t>> steps;
  for (uint32_t i = from + 1; i < y.size(); ++i) steps.emplace_back(sign * (y[i] - y[i - 1]), i);
  if (steps.size() <= most) return {};
  std::partial_sort(steps.begin(), steps.begin() + most + 1, steps.end(), std::greater());
  const double least = std::max(kSuddenOverUsual * steps[most].first, kBytesForShape);
  std::vector<uint32_t> points;
  for (size_t i = 0; i < most && steps[i].first >= least; ++i) points.push_back(steps[i].second);
  return points;
}

std::vector<size_t> PassesThatKeep(const Series& lasting, const Series& variance) {
  if (lasting.size() < kFewestPasses) return {};
  // The passes of a search differ in size, but hardly by more than this.
  constexpr double kWidestSpread = 16;
  const double later = lasting.back() - lasting[1];
  const double least =
      std::max(kBytesForShape / 2, later / static_cast<double>(lasting.size() - 2) / kWidestSpread);
  std::vector<size_t> points;
  for (size_t i = 1; i < lasting.size(); ++i) {
    const double kept = lasting[i] - lasting[i - 1];
    if (kept >= least && HasSamples(kSamplesToNotice, kept, variance[i] - variance[i - 1]))
      points.push_back(i);
  }
  return points;
}

bool EveryPassKeeps(const Series& y, const Series& lasting, const Series& variance) {
  // A temporary may be alive at one point and not the next, so the level counts only as a whole.
  return y.size() >= kFewestPasses && PassesThatKeep(lasting, variance).size() == y.size() - 1 &&
         y.back() >= lasting.back() / 2;
}

}  // namespace tfleak
