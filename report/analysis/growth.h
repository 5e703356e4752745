// Sorts one kind of memory, the host's or a device's, into what still grows, what filled and
// stopped, and what is garbage.

#ifndef TFLEAK_REPORT_ANALYSIS_GROWTH_H_
#define TFLEAK_REPORT_ANALYSIS_GROWTH_H_

#include <cstdint>
#include <string_view>
#include <vector>

#include "report/analysis/study.h"

namespace tfleak {

// Contexts that would make one finding.
struct Group {
  const Cause* cause = nullptr;
  std::vector<uint32_t> contexts;
  Series levels;
  Trend trend;
  Rate rate;
  double gained = 0;  // From just before the first iteration to the end.
};

struct Growth {
  std::vector<Group> growing;  // Fastest first. Empty unless the sum of them grows.
  std::vector<Group> filled;   // Buffers and caches that stopped; fullest first.
  Group garbage;            // `gained` is the most that waited at once, beyond the first passes'.
  size_t from = 0;          // The point of the window at which rates begin.
  Rate steady;              // Of `growing`; if that is empty, 0 with the most that it could be.
  Rate live;                // Of blocks: with garbage, and without mappings and what stopped.
  double steady_total = 0;  // What `steady` came to over the loop.
  double onset = 0;         // The iteration at which `steady` began, if it began late.
  double filled_total = 0;
};

Growth MeasureGrowth(const Study& study, std::string_view device);

}  // namespace tfleak

#endif  // TFLEAK_REPORT_ANALYSIS_GROWTH_H_
