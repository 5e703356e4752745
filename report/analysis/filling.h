// Large arrays that were allocated whole, and take memory only as a loop writes them.

#ifndef TFLEAK_REPORT_ANALYSIS_FILLING_H_
#define TFLEAK_REPORT_ANALYSIS_FILLING_H_

#include <optional>

#include "report/analysis/profile.h"
#include "report/model.h"

namespace tfleak {

// By how much the untouched pages of live blocks have fallen, at each of the loop's points.
Series WrittenIntoOlderBlocks(const Profile& profile);

// A call that makes another array whenever the last is full, and keeps them all, may have made only
// two or three. By what is written into them, its growth is steady. Needs no `profile.portions`.
PortionsByContext CountChunksAsWritten(const Profile& profile);

// One finding for all of them: Bound::kLimit while they fill, and Bound::kFilled afterwards.
// Nothing if they are small, or the loop is too short.
std::optional<Finding> DescribeFilling(const Profile& profile);

}  // namespace tfleak

#endif  // TFLEAK_REPORT_ANALYSIS_FILLING_H_
