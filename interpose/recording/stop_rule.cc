#include "interpose/recording/stop_rule.h"

#include <algorithm>

#include "capture/loop_choice.h"

namespace tfleak {

StopRule::Decision StopRule::PassBegan(const Pass& pass, LoopInspector& inspector) {
  if (count_ == 0 || !states_.Resize(std::max<size_t>(states_.size(), pass.loop))) return kGoOn;
  const LoopRecord& loop = pass.loops[pass.loop - 1];
  State& state = states_[pass.loop - 1];
  if (state.seen && state.updates != pass.updates) ++state.passes_with_updates;
  if (!state.seen && named_) {
    state.excluded = loop.kind == LoopKind::kMarks || !inspector.IsNamed(loop);
    found_named_loop_ |= !state.excluded;
  }
  state.seen = true;
  state.updates = pass.updates;
  has_marks_ |= loop.kind == LoopKind::kMarks;
  main_thread_loops_ |= pass.on_main_thread && pass.drives_job && loop.passes > 1;

  const uint64_t last_pass = loop.kind == LoopKind::kMarks ? count_ + 1 : count_;
  if (state.excluded || loop.passes < last_pass) return kGoOn;
  // Other threads may run the same loop, and a worker may be given another task.
  if (pass.loop == counted_) return kStop;
  const Decision decision = named_ ? kStop : Choose(pass, inspector);
  if (decision == kStop || decision == kStopUnlessWriting) counted_ = pass.loop;
  return decision;
}

StopRule::Decision StopRule::Choose(const Pass& pass, LoopInspector& inspector) {
  const LoopRecord& loop = pass.loops[pass.loop - 1];
  if (has_marks_) return loop.kind == LoopKind::kMarks ? kStop : kGoOn;
  // A loop that is entered again and again for a few passes runs over layers or variables.
  const bool is_short = loop.entries > 1 && loop.passes / (loop.entries - 1) < kLeastPasses;
  if (!pass.drives_job || loop.kind == LoopKind::kCell ||
      (is_short && loop.kind != LoopKind::kRequest)) {
    return kGoOn;
  }
  bool inside_user_loop = false;
  for (uint32_t id = loop.parent; id != 0; id = pass.loops[id - 1].parent) {
    const LoopRecord& outer = pass.loops[id - 1];
    if (outer.kind != LoopKind::kUser) continue;
    const int64_t left = inspector.PassesLeft(outer);
    if (left < 0 || outer.passes + left >= count_) {
      Exclude(pass.loop);
      return Trains(pass.loop) ? kLeaveToOuterLoop : kGoOn;
    }
    inside_user_loop = true;
  }
  const bool in_background = !pass.on_main_thread && main_thread_loops_;
  return in_background || (inside_user_loop && !Trains(pass.loop)) ? kStopUnlessWriting : kStop;
}

void StopRule::Exclude(uint32_t loop) {
  states_[loop - 1].excluded = true;
  passed_over_a_loop_ = true;
  if (counted_ == loop) counted_ = 0;
}

}  // namespace tfleak
