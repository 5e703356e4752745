#include "interpose/recording/mark_schedule.h"

#include <algorithm>

#include "capture/history.h"
#include "capture/loop_choice.h"

namespace tfleak {
namespace {

constexpr uint64_t kCarefulPasses = 32;

}  // namespace

MarkSchedule::Decision MarkSchedule::PassBegan(const LoopRecord& loop, LoopTraits traits,
                                               uint64_t now, uint64_t last_sync) {
  if (!last_marks_.Resize(std::max<size_t>(last_marks_.size(), loop.id))) return {};
  LastMark& last = last_marks_[loop.id - 1];
  has_explicit_marks_ |= loop.kind == LoopKind::kMarks;
  const bool is_iteration = has_explicit_marks_ ? loop.kind == LoopKind::kMarks : traits.drives_job;
  const bool sync = now - last_sync >= kLongestSyncInterval ||
                    (traits.drives_job && now - last_sync >= kShortestSyncInterval &&
                     loop.passes > last.synced_pass + last.synced_pass / 16);
  // A phase is judged apart, so it needs marks of its own, however many passes came before it.
  const bool has_phases = traits.drives_job && MayBePhase(loop);
  if (has_phases && loop.entries != last.entries) {
    last.entries = loop.entries;
    last.first_of_phase = loop.passes;
  }
  const bool phase_is_due =
      has_phases && loop.passes > last.pass + (loop.passes - last.first_of_phase) / 8;
  // Inner loops are marked by their count alone, or each would cost a point in every interval.
  const bool mark = sync || phase_is_due || History::MarkIsDue(loop.passes, last.pass) ||
                    (traits.drives_job && now - last.nanos >= kLongestSyncInterval);
  if (mark) {
    last.pass = loop.passes;
    last.nanos = now;
  }
  if (sync) last.synced_pass = loop.passes;
  const bool routine = !sync && !phase_is_due && loop.passes > kCarefulPasses;
  return {mark, sync, routine, is_iteration && loop.passes > 1};
}

}  // namespace tfleak
