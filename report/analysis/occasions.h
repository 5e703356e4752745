// A job may keep much, but only each time that it evaluates or saves. A short run has two or three
// such rises, of which warm-up hides the first and the loop's end the last. That is too few for
// FindShape, and yet no sign that the growth has stopped.

#ifndef TFLEAK_REPORT_ANALYSIS_OCCASIONS_H_
#define TFLEAK_REPORT_ANALYSIS_OCCASIONS_H_

#include "report/analysis/measured_group.h"
#include "report/analysis/profile.h"

namespace tfleak {

// The few times at which one call raised a group's level for good.
struct Occasions {
  Series passes;               // Empty unless there are two or more, and the next was not yet due.
  double later_bytes = 0;      // What all but the first added.
  bool has_last_pass = false;  // The last came after the loop's last point.

  // Whether the loop's points show three or more at an even pace.
  bool keep_a_rhythm() const;
};

// The group must have its `levels`.
Occasions OccasionsOf(const Profile& profile, const MeasuredGroup& group);

}  // namespace tfleak

#endif  // TFLEAK_REPORT_ANALYSIS_OCCASIONS_H_
