// A loop that another begins a few times, as in `for phase in ("train", "test")`, may leak in only
// one of those runs. Over all its passes that looks like a cache which filled in the first epoch.
// What tells them apart is that a cache is read.

#ifndef TFLEAK_REPORT_ANALYSIS_PHASES_H_
#define TFLEAK_REPORT_ANALYSIS_PHASES_H_

#include <cstddef>
#include <optional>

#include "report/analysis/profile.h"

namespace tfleak {

struct Phase {
  Loop loop;      // Only the passes of this run.
  size_t number;  // From 1.
};

// The first run of the loop in which a container of the user's leaked, if the source never reads it
// and it outlasted the other runs.
std::optional<Phase> FindLeakingPhase(const Profile& whole, const Searches& searches);

}  // namespace tfleak

#endif  // TFLEAK_REPORT_ANALYSIS_PHASES_H_
