#include "interpose/recording/mark_schedule.h"

#include <algorithm>

#include "capture/history.h"

namespace tfleak {

MarkSchedule::Decision MarkSchedule::PassBegan(const LoopRecord& loop, LoopTraits traits,
                                               uint64_t now, uint64_t last_sync) {
  if (!last_marks_.Resize(std::max<size_t>(last_marks_.size(), loop.id))) return {};
  LastMark& last = last_marks_[loop.id - 1];
  has_explicit_marks_ |= loop.kind == LoopKind::kMarks;
  const bool is_iteration = has_explicit_marks_ ? loop.kind == LoopKind::kMarks : traits.drives_job;
  const bool sync = now - last_sync >= kLongestSyncInterval ||
                    (traits.drives_job && now - last_sync >= kShortestSyncInterval &&
                     loop.passes > last.synced_pass + last.synced_pass / 16);
  // Inner loops are marked by their count alone, or each would cost a point in every interval.
  const bool mark = sync || History::MarkIsDue(loop.passes, last.pass) ||
                    (traits.drives_job && now - last.nanos >= kLongestSyncInterval);
  if (mark) last = {loop.passes, now, sync ? loop.passes : last.synced_pass};
  return {mark, sync, is_iteration && loop.passes > 1};
}

}  // namespace tfleak
