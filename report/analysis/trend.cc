#include "report/analysis/trend.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace tfleak {
namespace {

constexpr double kRiseOverSwing = 3;
constexpr int kLevels = 32;  // The rise is followed in this many equal steps.
constexpr size_t kLeastRises = 3;
constexpr double kQuietTail = 0.15;  // Of the span: growth that pauses for longer has stopped.
// Steady growth makes half its rise in the second half. With less than this part there, the last
// levels were reached by noise, or by something slower.
constexpr double kLeastLateShare = 0.2;
constexpr double kMostOfRise = 0.8;
constexpr double kLeastSpread = 0.12;
constexpr double kGrainsOfPause = 6;
constexpr double kLeastRest = 0.25;  // Of the run, to look for slower growth after a rise.
constexpr size_t kLeastRestPoints = 5;
constexpr double kLeastCalm = 0.2;  // Of the span, before growth that is said to begin late.
constexpr double kMostRiseInCalm = 1.0 / 16;
constexpr double kGrainsForOnset = 24;

double Mean(const Series& values, size_t from) {
  return std::accumulate(values.begin() + static_cast<ptrdiff_t>(from), values.end(), 0.0) /
         static_cast<double>(values.size() - from);
}

bool Near(double a, double b, double tolerance) {
  return std::abs(a - b) <= tolerance * std::max(a, b);
}

// Whether the last three rises keep a rhythm, even or doubling, whose next beat was not yet due.
bool NextRiseIsLater(const Series& times, double end) {
  const double last = times.end()[-1];
  const double middle = times.end()[-2];
  const double first = times.end()[-3];
  if (Near(last - middle, middle - first, 0.25) && end - last <= 1.3 * (last - middle)) return true;
  return first > 0 && Near(last / middle, middle / first, 0.15) && last / middle < 2.4 &&
         end <= 1.08 * last * last / middle;
}

// Where growth began, going back at the pace of its last three quarters; `from` if it began early.
size_t Onset(const Series& x, const Series& lasting, size_t from) {
  size_t onset = from;
  while (lasting[onset] < lasting.back() / 4) ++onset;
  const double began = x[onset] - (x.back() - x[onset]) / 3;
  while (onset > from && x[onset] > began) --onset;
  const bool late = x[onset] - x[from] >= kLeastCalm * (x.back() - x[from]) &&
                    lasting[onset] <= kMostRiseInCalm * lasting.back() &&
                    onset + kLeastRestPoints <= x.size();
  return late ? onset : from;
}

}  // namespace

void AddTo(Series& sum, const Series& part, double factor) {
  sum.resize(part.size());
  for (size_t i = 0; i < part.size(); ++i) sum[i] += factor * part[i];
}

Series SlopeWeights(const Series& x, size_t from) {
  Series weights(x.size());
  if (from + 1 >= x.size()) return weights;
  const double mean = Mean(x, from);
  double squares = 0;
  for (size_t i = from; i < x.size(); ++i) squares += (x[i] - mean) * (x[i] - mean);
  for (size_t i = from; i < x.size() && squares > 0; ++i) weights[i] = (x[i] - mean) / squares;
  return weights;
}

double Slope(const Series& x, const Series& y, size_t from) {
  const Series weights = SlopeWeights(x, from);
  return std::inner_product(y.begin(), y.end(), weights.begin(), 0.0);
}

double ScatterVariance(const Series& x, const Series& y, size_t from) {
  if (from + 3 > x.size()) return 0;
  const auto count = static_cast<double>(x.size() - from);
  const double slope = Slope(x, y, from);
  const double offset = Mean(y, from) - slope * Mean(x, from);
  double squares = 0;
  double products = 0;
  double previous = 0;
  for (size_t i = from; i < x.size(); ++i) {
    const double residual = y[i] - offset - slope * x[i];
    squares += residual * residual;
    products += residual * previous;
    previous = residual;
  }
  const double memory = squares > 0 ? std::clamp(products / squares, 0.0, 0.9) : 0;
  const Series weights = SlopeWeights(x, from);
  return std::inner_product(weights.begin(), weights.end(), weights.begin(), 0.0) * squares /
         (count - 2) * (1 + memory) / (1 - memory);
}

double FinalLevel(const Series& y) {
  if (y.empty()) return 0;
  Series last(y.end() - static_cast<ptrdiff_t>(std::min<size_t>(y.size(), y.size() / 16 * 2 + 1)),
              y.end());
  std::sort(last.begin(), last.end());
  return last[last.size() / 2];
}

Trend FindTrend(const Series& x, const Series& y, size_t from, double grain) {
  const size_t size = y.size();
  Trend trend{Trend::kFlat, from};
  if (from + 2 >= size) return trend;
  // A rise lasts if it sets a new high and is never given back. The very last points cannot show
  // the second, so in a long series they do not count by themselves.
  Series floor(y);
  for (size_t i = size - 1; i-- > from;) floor[i] = std::min(floor[i], floor[i + 1]);
  const size_t last = size - 1 - std::min<size_t>((size - from) / 24, 2);
  Series lasting(size);
  double high = y[from];
  for (size_t i = from; i < size; ++i) {
    high = std::max(high, y[i]);
    lasting[i] = std::min(high - y[from], floor[std::min(i, last)] - floor[from]);
    trend.swing += (y[i] - floor[i]) / static_cast<double>(size - from);
  }
  trend.rise = lasting.back();
  if (trend.rise <= kRiseOverSwing * trend.swing || trend.rise <= 0) return trend;

  Series times;
  size_t end_of_rise = from;
  int level = 0;
  for (size_t i = from; i < size && level < kLevels - 1; ++i) {
    const int reached = static_cast<int>(lasting[i] / trend.rise * kLevels);
    if (reached > level) times.push_back(x[end_of_rise = i]);
    level = std::max(level, reached);
  }
  const double span = x.back() - x[from];
  const double pause =
      std::clamp(kGrainsOfPause * std::max(grain, trend.swing) / trend.rise, kQuietTail, 0.4);
  size_t middle = from;
  while (middle + 1 < size && x[middle + 1] <= x[from] + span / 2) ++middle;
  const bool front_loaded = lasting[middle] > (1 - kLeastLateShare) * trend.rise;
  if (front_loaded) {
    // It ends where the pace of its bulk would have taken it.
    size_t bulk = from;
    while (lasting[bulk] < kMostOfRise * trend.rise) ++bulk;
    const double end = x[from] + (x[bulk] - x[from]) / kMostOfRise;
    while (end_of_rise > bulk && x[end_of_rise - 1] >= end) --end_of_rise;
  }
  if (!front_loaded && times.size() >= kLeastRises &&
      times.back() - times.front() >= kLeastSpread * span &&
      (x.back() - times.back() <= pause * span || NextRiseIsLater(times, x.back()))) {
    trend.shape = Trend::kGrowing;
    if (trend.rise >= kGrainsForOnset * grain) trend.from = Onset(x, lasting, from);
    if (trend.from != from) trend.onset = x[trend.from];
    return trend;
  }
  // A large rise may hide a slow one that goes on.
  const size_t rest = end_of_rise + 1;
  if (rest + kLeastRestPoints <= size && x.back() - x[rest] >= kLeastRest * x.back()) {
    const Trend after = FindTrend(x, y, rest, grain);
    if (after.shape == Trend::kGrowing) return after;
    if (after.shape == Trend::kStopped) end_of_rise = after.from;
  }
  return {Trend::kStopped, end_of_rise, trend.rise, trend.swing};
}

}  // namespace tfleak
