// Least squares over a series of sizes.

#ifndef TFLEAK_REPORT_ANALYSIS_STATISTICS_H_
#define TFLEAK_REPORT_ANALYSIS_STATISTICS_H_

#include <cstddef>
#include <vector>

namespace tfleak {

using Series = std::vector<double>;

void AddTo(Series& sum, const Series& part, double factor = 1);

// The weights c for which the least-squares slope of y over x, from `from` on, is the sum of c * y.
Series SlopeWeights(const Series& x, size_t from);
// What a byte adds to that slope if it appears at each point, and 0 for one that appears later.
Series SlopeReach(const Series& x, size_t from);
double Slope(const Series& x, const Series& y, size_t from);
// The variance of that slope as the scatter around the line shows it, allowing for autocorrelation.
double ScatterVariance(const Series& x, const Series& y, size_t from);

// At each point, the level that the series never falls below again.
Series Floor(Series y);
// How far the series ever lies below its highest level so far.
double DeepestFall(const Series& y);

// The usual level at the end, which a last spike does not move.
double FinalLevel(const Series& y);

// Whether `bytes` with this sampling variance are as certain as so many samples of small blocks.
inline bool HasSamples(double samples, double bytes, double variance) {
  return bytes * bytes >= samples * variance;
}

}  // namespace tfleak

#endif  // TFLEAK_REPORT_ANALYSIS_STATISTICS_H_
