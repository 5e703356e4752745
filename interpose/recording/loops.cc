#include "interpose/recording/loops.h"

#include <algorithm>

#include "capture/loop_choice.h"
#include "interpose/probes/python/iterators.h"
#include "interpose/system/thread_state.h"

namespace tfleak {
namespace {

constexpr size_t kReadings = LoopPosition::kReadings;

}  // namespace

// One operation may prepare several arguments alike, from one stack. So a run of equal helper ops
// is a loop's doing only at a stack where no such run has led up to a main op.
bool Loops::NoteOp(uint32_t stack, uint32_t op, bool helper_op) {
  LoopPosition& position = this_thread.loop;
  const bool goes_on = position.op_was_helper && stack == position.stack;
  const bool again = goes_on && op == position.op;
  if (goes_on && !helper_op && position.helper_came_again) preparing_stacks_.Set(Mix(stack, 1), 1);
  position.helper_came_again = again || (goes_on && helper_op && position.helper_came_again);
  position.op = op;
  position.op_was_helper = helper_op;
  return !goes_on || (again && preparing_stacks_.Find(Mix(stack, 1)) == 0);
}

Passes Loops::Step(uint32_t stack, uint32_t op, bool helper_op, uint64_t now) {
  LoopPosition& position = this_thread.loop;
  const uint32_t number = stack == position.stack ? position.path : paths_.Find(stack);
  const LoopPaths::Path path = paths_.Get(number);
  const LoopPaths::Path last = paths_.Get(position.path);
  Calls calls{path.levels, 0, stack, NoteOp(stack, op, helper_op)};
  while (calls.common < std::min(path.size, last.size) &&
         path.levels[calls.common].loop == last.levels[calls.common].loop) {
    ++calls.common;
  }
  // A thread's first call outside all loops is a pass too: some programs start a thread for each.
  const bool first = position.nanos == 0;
  const Movement movement = first ? Movement{0, path.size == 0 ? 1U : 0U, 0} : Follow(calls);
  const uint64_t elapsed = first ? 0 : now - position.nanos;

  Passes passes{};
  if (movement.round == 0 && movement.by != 0) {
    Count(paths_.LoopFor(1, {0, 0, LoopKind::kImplicit}, {false, true}), 1, false, passes);
  }
  bool outranked = false;
  for (size_t i = 0; i < path.size; ++i) {
    const LoopLevel& level = path.levels[i];
    const bool entered = i >= movement.first_entered;
    if (entered && i < kReadings) {
      position.readings[i] = {};
      // Progress matters only as far in as the first loop that is a candidate and has a reading.
      if (!outranked || position.readings[0].iterator == 0) Enter(level, i);
    }
    if (outranked || level.loop == 0) continue;
    if (i < calls.common) writer_.UpdateLoop(level.loop).nanos += elapsed;
    if (entered || (movement.round == i + 1 && movement.by != 0)) {
      Count(level.loop, entered ? 1 : movement.by, entered, passes);
    }
    outranked = RanEnough(writer_.loops()[level.loop - 1]);
  }
  position.nanos = now;
  position.stack = stack;
  position.path = number;
  return passes;
}

Loops::Movement Loops::Follow(const Calls& calls) {
  LoopPosition& position = this_thread.loop;
  // Where a repeat belongs if no iterator shows it: to the innermost loop with no reading.
  size_t blind = 0;
  bool may_repeat = true;
  for (size_t i = 0; i < calls.common; ++i) {
    const LoopLevel& level = calls.levels[i];
    if (i >= kReadings || position.readings[i].iterator == 0 || level.slot < 0) {
      blind = i + 1;
      may_repeat = true;
      continue;
    }
    LoopPosition::Reading& last = position.readings[i];
    const auto now = ReadProgress(stacks_.frame(level.depth), level.slot, last.iterator);
    if (now.iterator != last.iterator || now.progress + (level.at_header ? 1 : 0) < last.progress) {
      return {blind, may_repeat ? 1U : 0U, i};
    }
    if (now.progress > last.progress) {
      const auto by = static_cast<uint64_t>(now.progress - last.progress);
      last.progress = now.progress;
      position.advanced |= 1 << i;
      return {i + 1, by, i + 1};
    }
    // It stands still, and so do the loops around it, unless it has one item and has begun anew.
    may_repeat =
        may_repeat && blind != 0 && (position.advanced >> i & 1) == 0 && IsAtLastItem(now.iterator);
  }
  if (!may_repeat || !WentBack(calls)) return {0, 0, calls.common};
  return {blind, 1, blind};
}

bool Loops::WentBack(const Calls& calls) {
  if (calls.stack == this_thread.loop.stack) return calls.repeats;
  size_t last = ListFrames(this_thread.loop.stack, frames_[0]);
  size_t now = ListFrames(calls.stack, frames_[1]);
  for (; last > 0 && now > 0; --last, --now) {
    if (frames_[0][last - 1] == frames_[1][now - 1]) continue;
    const PythonStacks::Site from = stacks_.SiteOf(frames_[0][last - 1]);
    const PythonStacks::Site to = stacks_.SiteOf(frames_[1][now - 1]);
    return from.code_key == to.code_key && to.instruction < from.instruction;
  }
  return last == now && calls.repeats;
}

size_t Loops::ListFrames(uint32_t stack, uint32_t* frames) const {
  size_t count = 0;
  while (stack != 0 && count < PythonStacks::kMostFrames) {
    const auto node = writer_.catalog().Get<NodeRecord>(stack);
    frames[count++] = node.frame;
    stack = node.caller;
  }
  return count;
}

void Loops::Enter(const LoopLevel& level, size_t index) {
  if (level.slot < 0) return;
  LoopPosition::Reading reading = ReadProgress(stacks_.frame(level.depth), level.slot, 0);
  if (level.at_header) ++reading.progress;  // The item that it is fetching.
  this_thread.loop.readings[index] = reading;
  this_thread.loop.advanced &= ~(1 << index);
}

void Loops::Count(uint32_t loop, uint64_t by, bool entered, Passes& passes) {
  constexpr uint64_t kLongestLeap = uint64_t{1} << 32;
  if (loop == 0) return;
  LoopRecord& record = writer_.UpdateLoop(loop);
  record.passes += by < kLongestLeap ? by : 1;
  record.entries += entered ? 1 : 0;
  if (passes.count < Passes::kMost) passes.loops[passes.count++] = loop;
}

Passes Loops::Mark(uint32_t name, uint64_t now) {
  const uint64_t key = Mix(name, 1);
  uint32_t loop = last_marked_loop_;
  if (loop == 0 || writer_.loops()[loop - 1].name != name) {
    loop = paths_.LoopFor(key, {0, 0, LoopKind::kMarks, stacks_.Current(), name}, {true, true});
  } else {
    writer_.UpdateLoop(loop).nanos += now - last_mark_nanos_;
  }
  last_marked_loop_ = loop;
  last_mark_nanos_ = now;
  Passes passes{};
  Count(loop, 1, false, passes);
  return passes;
}

}  // namespace tfleak
