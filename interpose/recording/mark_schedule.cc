#include "interpose/recording/mark_schedule.h"

#include <algorithm>

#include "capture/history.h"

namespace tfleak {

MarkSchedule::Decision MarkSchedule::PassBegan(const LoopRecord& loop, LoopTraits traits,
                                               uint64_t now) {
  if (!last_marks_.Resize(std::max<size_t>(last_marks_.size(), loop.id))) return {};
  LastMark& last = last_marks_[loop.id - 1];
  has_explicit_marks_ |= loop.kind == LoopKind::kMarks;
  const bool is_iteration = has_explicit_marks_ ? loop.kind == LoopKind::kMarks : traits.drives_job;
  // Inner loops are marked by their count alone, or each would cost a point in every interval.
  const bool mark = History::MarkIsDue(loop.passes, last.pass) ||
                    (traits.drives_job && now - last.nanos >= kSyncInterval);
  if (mark) last = {loop.passes, now};
  return {mark, is_iteration && loop.passes > 1};
}

}  // namespace tfleak
