#include "report/analysis/statistics.h"

#include <algorithm>
#include <numeric>

namespace tfleak {
namespace {

double Mean(const Series& values, size_t from) {
  return std::accumulate(values.begin() + static_cast<ptrdiff_t>(from), values.end(), 0.0) /
         static_cast<double>(values.size() - from);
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

Series SlopeReach(const Series& x, size_t from) {
  Series reach = SlopeWeights(x, from);
  reach.push_back(0);
  std::partial_sum(reach.rbegin(), reach.rend(), reach.rbegin());
  return reach;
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

Series Floor(Series y) {
  std::partial_sum(y.rbegin(), y.rend(), y.rbegin(),
                   [](double a, double b) { return std::min(a, b); });
  return y;
}

double DeepestFall(const Series& y) {
  double high = y.empty() ? 0 : y[0];
  double fall = 0;
  for (const double level : y) {
    high = std::max(high, level);
    fall = std::max(fall, high - level);
  }
  return fall;
}

double FinalLevel(const Series& y) {
  if (y.empty()) return 0;
  Series last(y.end() - static_cast<ptrdiff_t>(std::min<size_t>(y.size(), y.size() / 16 * 2 + 1)),
              y.end());
  std::sort(last.begin(), last.end());
  return last[last.size() / 2];
}

}  // namespace tfleak
