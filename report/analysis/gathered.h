// A few trials may keep their results only when they are the best so far, or when they fail. The
// loop's points show neither the last trial's nor whether the first one's are only warm-up. A
// search that finds both in one container does.

#ifndef TFLEAK_REPORT_ANALYSIS_GATHERED_H_
#define TFLEAK_REPORT_ANALYSIS_GATHERED_H_

#include <optional>
#include <string>

#include "report/analysis/growth.h"

namespace tfleak {

// The user's container that has most from two or more passes of a short loop, unless `growth` has
// explained it.
std::optional<Finding> FindGathered(const Profile& profile, const Searches& searches,
                                    const std::string& device, const Growth& growth);

// For a loop of two passes that trains: what the second made and kept while as much, from the same
// call in the first, was still alive.
double KeptByBothPasses(const Profile& profile, const std::string& device);

}  // namespace tfleak

#endif  // TFLEAK_REPORT_ANALYSIS_GATHERED_H_
