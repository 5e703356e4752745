// The shape and the slope of a series of sizes. docs/method.md has the reasoning.

#ifndef TFLEAK_REPORT_ANALYSIS_TREND_H_
#define TFLEAK_REPORT_ANALYSIS_TREND_H_

#include <cstddef>
#include <vector>

namespace tfleak {

using Series = std::vector<double>;

void AddTo(Series& sum, const Series& part, double factor = 1);

// The weights c for which the least-squares slope of y over x, from `from` on, is the sum of c * y.
Series SlopeWeights(const Series& x, size_t from);
double Slope(const Series& x, const Series& y, size_t from);
// The variance of that slope as the scatter around the line shows it, allowing for its memory.
double ScatterVariance(const Series& x, const Series& y, size_t from);

// The usual level at the end, which a last spike does not move.
double FinalLevel(const Series& y);

struct Trend {
  enum Shape {
    kFlat,     // No lasting rise: level, noise or saw-teeth.
    kGrowing,  // Rises again and again, up to the end.
    kStopped,  // Rose and then stopped, or jumped once.
  };
  Shape shape = kFlat;
  size_t from = 0;   // Where the steady growth begins, or where the rise ended.
  double rise = 0;   // The lasting rise; with kGrowing, since `from`.
  double swing = 0;  // How far the series lies above its lasting floor, on average.
  double onset = 0;  // The x at which growth began, if the series was level before it.
};

// `grain` is the size of one sample: a thinly sampled leak may show nothing for a while.
Trend FindTrend(const Series& x, const Series& y, size_t from, double grain);

}  // namespace tfleak

#endif  // TFLEAK_REPORT_ANALYSIS_TREND_H_
