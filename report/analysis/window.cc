#include "report/analysis/window.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <utility>

#include "absl/strings/str_cat.h"
#include "capture/loop_choice.h"

namespace tfleak {
namespace {

constexpr size_t kMostPoints = 200;
constexpr size_t kLeastPoints = 5;
constexpr size_t kLeastTimePoints = 8;
constexpr double kWarmUpShare = 0.1;
constexpr double kLastShare = 0.15;
constexpr double kLongestDrain = 0.4;
constexpr double kLeastRelease = 1 << 20;
constexpr double kLeastWarmUp = 2;
constexpr double kLeastRiseOfNeighbour = 16 << 20;
// Setting TensorFlow up takes about this long, and looks like growth.
constexpr double kLeastSecondsWithTensorFlow = 1;

double Seconds(const Capture& capture, uint32_t point) {
  return static_cast<double>(capture.points[point].nanos) / 1e9;
}

// The recorder keeps recent history in more detail. Even spacing keeps that from weighing more.
void Thin(Window& window) {
  if (window.size() <= kMostPoints) return;
  const double gap = window.x.back() / (kMostPoints - kLeastPasses);
  size_t kept = 0;
  double next = 0;
  for (size_t i = 0; i < window.size(); ++i) {
    if (i >= kLeastPasses && window.x[i] < next && i + 1 < window.size()) continue;
    next = gap > 0 ? (std::floor(window.x[i] / gap) + 1) * gap : HUGE_VAL;
    window.points[kept] = window.points[i];
    window.x[kept++] = window.x[i];
  }
  window.points.resize(kept);
  window.x.resize(kept);
}

// At each point of the capture.
template <typename Wanted>
Series LiveBytes(const Capture& capture, Wanted wanted) {
  Series live(capture.points.size());
  for (const Capture::Change& change : capture.changes) {
    if (wanted(capture.contexts[change.context]))
      live[change.point] += change.kind == ChangeKind::kBorn ? change.bytes : -change.bytes;
  }
  std::partial_sum(live.begin(), live.end(), live.begin());
  return live;
}

// A pipeline runs ahead of its consumer, and lets everything go when it reaches its own end. That
// takes a while, so the loop may end when only a part has gone.
void DropFinalRelease(const Capture& capture, const Stacks& stacks, Window& window) {
  const Series live = LiveBytes(capture, [&](const ContextRecord& context) {
    return context.stage != 0 || (stacks.CluesOf(context.native) & kPipeline) != 0;
  });
  const auto gained = [&](size_t i) { return live[window.points[i]] - live[window.points[0]]; };
  if (window.size() <= kLeastPoints) return;
  const size_t last = window.size() - 1;
  size_t peak = last;
  const double tail = (1 - kLastShare) * window.x[last] - 1;
  for (size_t i = last; i + 1 >= kLeastPoints && window.x[i] >= tail; --i) {
    if (gained(i) > gained(peak)) peak = i;
  }
  // A shuffle's buffer drains for as long as it took to fill.
  while (peak < last && peak > kLeastPoints && gained(peak - 1) > gained(peak) &&
         window.x[peak - 1] >= (1 - kLongestDrain) * window.x[last]) {
    --peak;
  }
  const double released = gained(peak) - gained(last);
  if (gained(peak) < kLeastRelease || released < std::max(kLeastRelease, gained(peak) / 10)) return;
  window.points.resize(peak + 1);
  window.x.resize(peak + 1);
}

Iterations IterationsOf(const Stacks& stacks, const LoopRecord& loop) {
  Iterations iterations;
  iterations.count = static_cast<int64_t>(loop.passes);
  iterations.source =
      loop.kind == LoopKind::kMarks ? IterationSource::kMarks : IterationSource::kTensorFlow;
  iterations.location = stacks.LocationOf(loop.stack);
  if (const std::vector<Frame> frames = stacks.Frames(loop.stack); !frames.empty())
    iterations.statement = {frames[0].file, frames[0].line};
  return iterations;
}

Window LoopWindow(const Capture& capture, const Stacks& stacks, const LoopRecord& loop) {
  Window window;
  for (const Capture::Mark& mark : capture.marks) {
    const auto finished = static_cast<double>(mark.pass - 1);
    if (mark.loop != loop.id ||
        (window.size() > 0 && (finished <= window.x.back() || mark.point <= window.points.back())))
      continue;
    window.points.push_back(mark.point);
    window.x.push_back(finished);
  }
  window.iterations = IterationsOf(stacks, loop);
  window.in_function = loop.kind == LoopKind::kImplicit || stacks.InUserFunction(loop.stack);
  if (loop.passes < kLeastPasses || window.size() < kLeastPoints) {
    window.too_short = absl::StrCat(
        "Only ", std::min<uint64_t>(loop.passes, window.size()),
        " iterations were recorded, too few to tell a leak from warm-up. Run at least ",
        kLeastPasses, ", better 100.");
  }
  return window;
}

// From the end of the imports to the end of the script, or to where it let its data go.
std::pair<uint32_t, uint32_t> WorkingTime(const Capture& capture, const Stacks& stacks) {
  const auto count = static_cast<uint32_t>(capture.points.size());
  Series imported(count);
  for (const Capture::Change& change : capture.changes) {
    if (change.kind == ChangeKind::kBorn &&
        stacks.IsImport(capture.contexts[change.context].python))
      imported[change.point] += change.bytes;
  }
  std::partial_sum(imported.begin(), imported.end(), imported.begin());
  const Series live = LiveBytes(
      capture, [&](const ContextRecord& context) { return !stacks.IsImport(context.python); });
  uint32_t end = 0;
  while (end < count && capture.points[end].kind <= PointKind::kCollected) ++end;
  if (end < count && capture.points[end].kind == PointKind::kScriptEnd) ++end;
  uint32_t begin = 0;
  while (begin + 1 < end && imported[begin] < 0.97 * imported[end - 1]) ++begin;
  const bool ran_to_end = capture.end.kind != EndKind::kNone;
  if (ran_to_end && end > begin + 2 && live[end - 1] < live[end - 2]) --end;
  return {begin, end};
}

Window TimeWindow(const Capture& capture, const Stacks& stacks) {
  Window window;
  // With no loop to ask, the same holds if most blocks were made inside functions.
  double balance = 0;
  for (const Capture::Change& change : capture.changes) {
    const uint32_t stack = capture.contexts[change.context].python;
    if (change.kind != ChangeKind::kBorn || stacks.IsImport(stack)) continue;
    balance += stacks.InUserFunction(stack) ? change.bytes : -change.bytes;
  }
  window.in_function = balance > 0;
  const auto [begin, end] = WorkingTime(capture, stacks);
  const double seconds = begin < end ? Seconds(capture, end - 1) - Seconds(capture, begin) : 0;
  const double slice = seconds >= 8 ? 1 : seconds >= 0.8 ? 0.1 : 0.01;
  for (uint32_t point = begin; point < end; ++point) {
    window.points.push_back(point);
    window.x.push_back((Seconds(capture, point) - Seconds(capture, begin)) / slice);
  }
  window.iterations.count = std::llround(seconds / slice);
  window.iterations.seconds_each = slice;
  const bool used_tensorflow = begin < end && capture.points[end - 1].steps > 0;
  double imported_less_other = 0;
  for (const Capture::Change& change : capture.changes) {
    if (change.kind != ChangeKind::kBorn || change.point <= begin) continue;
    imported_less_other +=
        stacks.IsImport(capture.contexts[change.context].python) ? change.bytes : -change.bytes;
  }
  const bool only_imported = capture.end.kind == EndKind::kNone && imported_less_other > 0;
  if (window.size() < kLeastTimePoints ||
      ((used_tensorflow || only_imported) && seconds < kLeastSecondsWithTensorFlow)) {
    window.too_short = absl::StrCat("No loop ran ", kLeastPasses,
                                    " times, and the job did too little to judge it by time. Run "
                                    "it for longer, or mark its iterations with tfleak.step().");
  }
  return window;
}

// The user's loop that took most of the time, though it ran too few times.
const LoopRecord* ShortLoop(const Capture& capture, const Stacks& stacks, const Window& by_time) {
  const double seconds = by_time.Span(0) * by_time.iterations.seconds_each;
  const LoopRecord* best = nullptr;
  for (const LoopRecord& loop : capture.loops) {
    if (loop.kind != LoopKind::kUser || loop.passes < 2 || !stacks.LocationOf(loop.stack)) continue;
    if (best == nullptr || loop.nanos > best->nanos) best = &loop;
  }
  const bool dominant = best != nullptr && static_cast<double>(best->nanos) / 1e9 > seconds / 4;
  return dominant || !by_time.too_short.empty() ? best : nullptr;
}

Window FindWindow(const Capture& capture, const Stacks& stacks, const std::string& loop_name) {
  if (!loop_name.empty()) {
    for (const LoopRecord& loop : capture.loops) {
      if (loop.kind == LoopKind::kMarks && capture.strings[loop.name] == loop_name)
        return LoopWindow(capture, stacks, loop);
    }
    Window window;
    window.too_short = absl::StrCat("No iteration was marked with the name \"", loop_name, "\".");
    return window;
  }
  if (const LoopRecord* loop = ChooseLoop(capture.loops.data(), capture.loops.size()))
    return LoopWindow(capture, stacks, *loop);
  Window by_time = TimeWindow(capture, stacks);
  const LoopRecord* loop = ShortLoop(capture, stacks, by_time);
  return loop != nullptr ? LoopWindow(capture, stacks, *loop) : by_time;
}

Window Finished(const Capture& capture, const Stacks& stacks, Window window) {
  DropFinalRelease(capture, stacks, window);
  Thin(window);
  if (window.size() < 2) return window;
  const double warm_up = std::max(kLeastWarmUp, kWarmUpShare * window.x.back());
  while (window.x[window.warm] < warm_up && window.warm < window.size() / 3) ++window.warm;
  if (window.iterations.source != IterationSource::kTime) {
    window.iterations.seconds_each =
        (Seconds(capture, window.points.back()) - Seconds(capture, window.points[window.warm])) /
        window.Span(window.warm);
  }
  return window;
}

}  // namespace

Window ChooseWindow(const Capture& capture, const Stacks& stacks, const std::string& loop_name) {
  return Finished(capture, stacks, FindWindow(capture, stacks, loop_name));
}

std::optional<Window> WindowOfSameLoop(const Capture& capture, const Stacks& stacks,
                                       const Iterations& other_run) {
  const LoopRecord* best = nullptr;
  for (const LoopRecord& loop : capture.loops) {
    if (RanEnough(loop) && (best == nullptr || loop.nanos > best->nanos) &&
        SameLoop(IterationsOf(stacks, loop), other_run))
      best = &loop;
  }
  if (best == nullptr) return {};
  Window window = LoopWindow(capture, stacks, *best);
  if (!window.too_short.empty()) return {};
  return Finished(capture, stacks, std::move(window));
}

std::optional<Window> GrowingNeighbour(const Capture& capture, const Stacks& stacks,
                                       const Window& chosen, Side side) {
  if (chosen.iterations.source != IterationSource::kTensorFlow || chosen.size() == 0) return {};
  const Series live = LiveBytes(
      capture, [](const ContextRecord& context) { return context.domain != Domain::kPoolReserve; });
  // From the second pass, as the first sets things up.
  std::map<uint32_t, std::pair<uint32_t, uint32_t>> spans;
  for (const Capture::Mark& mark : capture.marks) {
    if (mark.pass > 1)
      spans.try_emplace(mark.loop, mark.point, 0).first->second.second = mark.point;
  }
  const LoopRecord* best = nullptr;
  double most = kLeastRiseOfNeighbour;
  for (const auto& [id, span] : spans) {
    const LoopRecord& loop = capture.loops[id - 1];
    const bool beside =
        side == Side::kBefore ? span.second < chosen.points[0] : span.first > chosen.points.back();
    const double rise = live[span.second] - live[span.first];
    if (!beside || rise <= most || loop.kind != LoopKind::kUser || !RanEnough(loop) ||
        IsOutranked(capture.loops.data(), loop))
      continue;
    best = &loop;
    most = rise;
  }
  if (best == nullptr) return {};
  return Finished(capture, stacks, LoopWindow(capture, stacks, *best));
}

}  // namespace tfleak
