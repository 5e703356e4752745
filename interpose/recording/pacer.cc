#include "interpose/recording/pacer.h"

#include <algorithm>

#include "capture/history.h"
#include "capture/loop_choice.h"

namespace tfleak {
namespace {

constexpr uint64_t kWarmUpPasses = 3;
// For a loop at the top of the script the collection at exit will tell, unless the job is killed.
constexpr int64_t kGrowthToCollectInFunction = 1500 << 10;
constexpr int64_t kGrowthToCollect = 512 << 20;
constexpr int64_t kGrowthBetweenCollections = 4;  // As a factor.
// Once the growth is known to be garbage, collecting it would only hide it.
constexpr int64_t kGrowthAfterGarbage = 32;

}  // namespace

Pacer::Needs Pacer::PassBegan(const LoopRecord& loop, LoopTraits traits, int64_t live_bytes,
                              uint64_t now) {
  if (!states_.Resize(std::max<size_t>(states_.size(), loop.id))) return {};
  State& state = states_[loop.id - 1];
  has_marks_ |= loop.kind == LoopKind::kMarks;
  const bool steers = has_marks_ ? loop.kind == LoopKind::kMarks : traits.drives_job;
  if (loop.passes <= kWarmUpPasses) state.live_after_warm_up = live_bytes;
  Needs needs{};
  needs.between = steers && loop.passes > 1;
  needs.stop = steers && settings_.stop_after != 0 && loop.passes > settings_.stop_after;
  needs.collection = steers && RanEnough(loop) && NeedsCollection(state, traits, live_bytes);
  needs.mark = needs.stop || History::MarkIsDue(loop.passes, state.marked_pass) ||
               now - state.marked_nanos >= kSyncInterval;
  if (needs.mark) {
    state.marked_pass = loop.passes;
    state.marked_nanos = now;
  }
  return needs;
}

bool Pacer::NeedsCollection(const State& state, LoopTraits traits, int64_t live_bytes) {
  const int64_t growth = live_bytes - state.live_after_warm_up;
  const int64_t proven =
      std::max(live_after_collection_ - state.live_after_warm_up, growth_when_asked_);
  const int64_t least = traits.in_function ? kGrowthToCollectInFunction : kGrowthToCollect;
  if (!settings_.may_collect || growth < least + proven * kGrowthBetweenCollections) return false;
  growth_when_asked_ = growth;
  live_when_asked_ = live_bytes;
  return true;
}

void Pacer::FullCollectionEnded(int64_t live_bytes) {
  if (live_when_asked_ != 0 && live_when_asked_ - live_bytes > growth_when_asked_ / 2)
    growth_when_asked_ *= kGrowthAfterGarbage;
  live_when_asked_ = 0;
  live_after_collection_ = live_bytes;
}

}  // namespace tfleak
