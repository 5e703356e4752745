// Stage 4: the shape of one series of sizes. docs/method.md has the reasoning.

#ifndef TFLEAK_REPORT_ANALYSIS_SHAPES_H_
#define TFLEAK_REPORT_ANALYSIS_SHAPES_H_

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "report/analysis/statistics.h"

namespace tfleak {

struct Shape {
  enum Kind {
    kFlat,       // No lasting rise: level, or noise.
    kSteady,     // Rises again and again, up to the end.
    kSlowing,    // The same, but by less and less.
    kStopped,    // Rose and then stopped, or jumped once.
    kRecurring,  // Builds up over several passes, and is freed.
  };
  Kind kind = kFlat;
  size_t from = 0;     // Where the growth begins, or where the rise ended.
  double rise = 0;     // The lasting rise; while it grows, since `from`.
  double swing = 0;    // How far the series lies above its lasting floor, on average.
  double onset = 0;    // The x at which growth began, if the series was level before it.
  double plateau = 0;  // For kSlowing, the level that it is heading for.
  size_t idle = 0;     // The last points, which could show no growth and were left out.

  bool grows() const { return kind == kSteady || kind == kSlowing; }
};

// How a series was sampled, since a thinly sampled leak may show nothing for a while.
struct Sampling {
  Series variance;       // Of the lasting blocks up to each point. Empty if the series is exact.
  double least_gap = 0;  // The mean bytes between samples where they were densest.

  double VarianceSince(size_t from) const {
    return variance.empty() ? 0 : variance.back() - variance[from];
  }
};

// Of `y` from index `from` on; never kRecurring.
Shape FindShape(const Series& x, const Series& y, size_t from, const Sampling& sampling = {});

// Of the last three.
bool AreEvenlySpaced(const Series& times);

// Whether `y` is kRecurring. `freed` is what went between each point and the one before.
bool Recurs(const Series& y, const Series& freed);

// The points at which `y` had climbed, and after which it was cut back at once.
std::vector<size_t> PeaksOf(const Series& y);

// The first of those, if it was cut back again from the same height, and never passed that.
// `variance` is that of sampling, at such a height.
std::optional<size_t> FirstOfEqualPeaks(const Series& y, double variance);

// The points after `from` at which `y` rose, or with a `sign` of -1 fell, far more than at all but
// `most` points.
std::vector<uint32_t> SuddenSteps(const Series& y, size_t from, double sign, size_t most);

// The points at which `lasting`, as below, rose by a sure and fair part of its whole.
std::vector<size_t> PassesThatKeep(const Series& lasting, const Series& variance);

// For a loop too short for FindShape: whether each pass made a fair part of the blocks that lasted,
// and these raised `y`. `lasting` is what was born before each point and lived to the loop's end,
// and `variance` is that of its sampling.
bool EveryPassKeeps(const Series& y, const Series& lasting, const Series& variance);

}  // namespace tfleak

#endif  // TFLEAK_REPORT_ANALYSIS_SHAPES_H_
