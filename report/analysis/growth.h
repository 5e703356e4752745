// Sorts the groups of one memory in one loop by their shapes: what still grows, what has a bound,
// and what is garbage.

#ifndef TFLEAK_REPORT_ANALYSIS_GROWTH_H_
#define TFLEAK_REPORT_ANALYSIS_GROWTH_H_

#include <optional>
#include <string>
#include <vector>

#include "report/analysis/measured_group.h"
#include "report/analysis/profile.h"

namespace tfleak {

struct Growth {
  std::vector<MeasuredGroup> steady;   // Fastest first. Empty unless the sum of them grows.
  std::vector<MeasuredGroup> bounded;  // Largest first.
  std::optional<MeasuredGroup> rare;   // The largest that rose on a few occasions, and may again.
  MeasuredGroup garbage;               // Its `bytes` are the most that waited at once.
  size_t from = 0;                     // The loop's point at which rates begin.
  size_t idle = 0;                     // Its last points, which they leave out.
  Rate steady_rate;                    // If nothing is steady, 0 with the most that it could be.
  Rate live_rate;     // Of blocks: with garbage, and without mappings and what stopped or swings.
  Evidence evidence;  // The figures of live bytes.
};

// Whether it is a short loop in which it matters that only some passes keep memory. The cells of a
// notebook, and the passes that prepare later work, are meant to differ.
bool ShouldPassesBeAlike(const Loop& loop);

Growth MeasureGrowth(const Profile& profile, const std::string& device);

}  // namespace tfleak

#endif  // TFLEAK_REPORT_ANALYSIS_GROWTH_H_
