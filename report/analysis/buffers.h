// A tf.data pipeline runs ahead of its consumer. This tells what that explains, and what it hides.

#ifndef TFLEAK_REPORT_ANALYSIS_BUFFERS_H_
#define TFLEAK_REPORT_ANALYSIS_BUFFERS_H_

#include <cstddef>

#include "report/analysis/groups.h"
#include "report/analysis/profile.h"

namespace tfleak {

// A container of the user's that has the elements themselves, and not the pipelines that hold them.
bool IsConsumer(const Keeper& keeper);

// A buffer that hands its elements on is taken for a holder no more if their consumer keeps them:
// they keep piling up in `loop`, or a search found most of them, or of their growth, in the
// user's containers.
void AcquitBuffers(const Loop& loop, const Searches& searches, Contexts& contexts);

// Whether all of it was made for a buffer that hands its elements on. Such a buffer fills and
// drains as the job's pace changes, and as tf.data tunes its size.
bool IsInBuffer(const Profile& profile, const Group& group);

// How many of the loop's last points could not show that the group grows. The last passes over a
// dataset take elements that were made earlier, so keeping those adds nothing.
size_t IdlePoints(const Profile& profile, const Group& group);

}  // namespace tfleak

#endif  // TFLEAK_REPORT_ANALYSIS_BUFFERS_H_
