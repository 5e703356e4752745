#include "report/analysis/spans.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "capture/loop_choice.h"
#include "report/analysis/thresholds.h"

namespace tfleak {
namespace {

constexpr size_t kMostPoints = 200;

// The recorder keeps recent history in more detail. Even spacing keeps that from weighing more.
void Thin(Loop& loop) {
  if (loop.size() <= kMostPoints) return;
  const double gap = loop.x.back() / (kMostPoints - kLeastPasses);
  size_t kept = 0;
  double next = 0;
  for (size_t i = 0; i < loop.size(); ++i) {
    if (i >= kLeastPasses && loop.x[i] < next && i + 1 < loop.size()) continue;
    next = gap > 0 ? (std::floor(loop.x[i] / gap) + 1) * gap : HUGE_VAL;
    loop.points[kept] = loop.points[i];
    loop.x[kept++] = loop.x[i];
  }
  loop.points.resize(kept);
  loop.x.resize(kept);
}

// A pipeline runs ahead of its consumer, and lets everything go when it reaches its own end. That
// takes a while, so the loop may end when only a part has gone.
void DropFinalRelease(const Capture& capture, const Stacks& stacks, Loop& loop) {
  const Series live = LiveBytes(capture, [&](uint32_t number) {
    const ContextRecord& context = capture.contexts[number];
    return context.stage != 0 || (stacks.CluesOf(context.native) & kPipeline) != 0;
  });
  const auto gained = [&](size_t i) { return live[loop.points[i]] - live[loop.points[0]]; };
  if (loop.size() <= kLeastPoints) return;
  const size_t last = loop.size() - 1;
  size_t peak = last;
  const double tail = (1 - kReleaseShare) * loop.x[last] - 1;
  for (size_t i = last; i + 1 >= kLeastPoints && loop.x[i] >= tail; --i) {
    if (gained(i) > gained(peak)) peak = i;
  }
  // A shuffle's buffer drains for as long as it took to fill.
  while (peak < last && peak > kLeastPoints && gained(peak - 1) > gained(peak) &&
         loop.x[peak - 1] >= (1 - kLongestDrainShare) * loop.x[last]) {
    --peak;
  }
  const double released = gained(peak) - gained(last);
  if (gained(peak) < kMiB || released < std::max(kMiB, gained(peak) / 10)) return;
  loop.points.resize(peak + 1);
  loop.x.resize(peak + 1);
}

void LeaveOutWarmUp(Loop& loop) {
  Thin(loop);
  if (loop.size() < 2) return;
  const double warm_up = loop.length == Evidence::Length::kShort
                             ? 1
                             : std::max(kWarmUpPasses, kWarmUpShare * loop.x.back());
  while (loop.x[loop.warm] < warm_up && loop.warm < loop.size() / 3) ++loop.warm;
  loop.iterations.warm_up = std::llround(loop.x[loop.warm]);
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
  const Series live = LiveBytes(capture, [&](uint32_t context) {
    return !stacks.IsImport(capture.contexts[context].python);
  });
  uint32_t end = 0;
  while (end < count && capture.points[end].kind <= PointKind::kCollected) ++end;
  if (end < count && capture.points[end].kind == PointKind::kScriptEnd) ++end;
  uint32_t begin = 0;
  while (begin + 1 < end && imported[begin] < 0.97 * imported[end - 1]) ++begin;
  if (capture.end.kind == EndKind::kNone || end <= begin + 2) return {begin, end};
  // A function's variables go as it returns, and the script may then still print or save.
  const double last_part =
      SecondsAt(capture, end - 1) -
      kReleaseShare * (SecondsAt(capture, end - 1) - SecondsAt(capture, begin));
  uint32_t before = end - 1;
  while (before > begin && SecondsAt(capture, before - 1) >= last_part) --before;
  if (live[before] > live[begin] && live[end - 1] < (live[begin] + live[before]) / 2) {
    while (live[end - 1] < live[before]) --end;
  } else if (live[end - 1] < live[end - 2]) {
    --end;
  }
  return {begin, end};
}

}  // namespace

uint32_t PointAt(const Capture& capture, uint32_t clock) {
  const auto& points = capture.points;
  return std::partition_point(points.begin(), points.end() - 1,
                              [&](const PointRecord& point) { return point.clock < clock; }) -
         points.begin();
}

const FailureRecord* FatalFailure(const Capture& capture) {
  const bool succeeded = capture.end.kind != EndKind::kNone &&
                         (capture.end.kind != EndKind::kExit || capture.end.value == 0);
  if (capture.failures.empty() || capture.points.empty() || capture.running || succeeded)
    return nullptr;
  // A job that dies runs a few more ops as it cleans up.
  const FailureRecord& last = capture.failures.back();
  return capture.points.back().steps <=
                 capture.points[PointAt(capture, last.clock)].steps + kLeastPasses
             ? &last
             : nullptr;
}

bool HasNote(const Capture& capture, NoteKind kind) {
  return std::any_of(capture.notes.begin(), capture.notes.end(),
                     [&](const NoteRecord& note) { return note.kind == kind; });
}

double SecondsAt(const Capture& capture, uint32_t point) {
  return static_cast<double>(capture.points[point].nanos) / 1e9;
}

void SpanPasses(const Capture& capture, const Stacks& stacks, Loop& loop, uint64_t first,
                uint64_t end) {
  for (const Capture::Mark& mark : capture.marks) {
    const auto finished = static_cast<double>(mark.pass - first);
    if (mark.loop != loop.record.id || mark.pass < first || mark.pass >= end ||
        (loop.size() > 0 && (finished <= loop.x.back() || mark.point <= loop.points.back())))
      continue;
    loop.points.push_back(mark.point);
    loop.x.push_back(finished);
  }
  FinishSpan(capture, stacks, loop);
}

void FinishSpan(const Capture& capture, const Stacks& stacks, Loop& loop) {
  loop.in_function =
      loop.record.kind == LoopKind::kImplicit || stacks.InUserFunction(loop.record.stack);
  if (loop.record.passes < kLeastPasses || loop.size() < kLeastPoints)
    loop.length =
        loop.size() < kFewestPasses ? Evidence::Length::kTooFew : Evidence::Length::kShort;
  if (loop.length == Evidence::Length::kEnough) DropFinalRelease(capture, stacks, loop);
  LeaveOutWarmUp(loop);
  if (loop.Span(loop.warm) > 0) {
    loop.iterations.seconds_each =
        (SecondsAt(capture, loop.points.back()) - SecondsAt(capture, loop.points[loop.warm])) /
        loop.Span(loop.warm);
  }
}

Loop SpanTime(const Capture& capture, const Stacks& stacks, uint32_t first) {
  Loop loop;
  const auto [after_imports, end] = WorkingTime(capture, stacks);
  const uint32_t begin = std::max(first, after_imports);
  const double seconds = begin < end ? SecondsAt(capture, end - 1) - SecondsAt(capture, begin) : 0;
  const double slice = seconds >= 8 ? 1 : seconds >= 0.8 ? 0.1 : 0.01;
  for (uint32_t point = begin; point < end; ++point) {
    loop.points.push_back(loop.end = point);
    loop.x.push_back((SecondsAt(capture, point) - SecondsAt(capture, begin)) / slice);
  }
  loop.iterations.count = std::llround(seconds / slice);
  loop.iterations.seconds_each = slice;

  double in_functions_less_other = 0;
  double imported_less_other = 0;
  for (const Capture::Change& change : capture.changes) {
    if (change.kind != ChangeKind::kBorn || change.point <= begin) continue;
    const uint32_t stack = capture.contexts[change.context].python;
    imported_less_other += stacks.IsImport(stack) ? change.bytes : -change.bytes;
    if (!stacks.IsImport(stack))
      in_functions_less_other += stacks.InUserFunction(stack) ? change.bytes : -change.bytes;
  }
  loop.in_function = in_functions_less_other > 0;
  const bool succeeded = capture.end.kind == EndKind::kExit && capture.end.value == 0;
  const bool used_tensorflow = begin < end && capture.points[end - 1].steps > 0;
  const bool setting_up = used_tensorflow || (!succeeded && imported_less_other > 0);
  if (loop.size() < kLeastPasses || (setting_up && seconds < kLeastSeconds))
    loop.length = Evidence::Length::kTooBrief;
  LeaveOutWarmUp(loop);
  return loop;
}

}  // namespace tfleak
