#include "report/analysis/loops.h"

#include <algorithm>
#include <map>
#include <tuple>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/strip.h"
#include "capture/loop_choice.h"
#include "report/analysis/loop_roles.h"
#include "report/analysis/spans.h"
#include "report/analysis/thresholds.h"

namespace tfleak {
namespace {

constexpr size_t kMostLoops = 32;
constexpr size_t kOuterLoops = 8;
constexpr size_t kLongestLoops = 12;

// The first of these words in a loop's statement names its unit.
constexpr std::string_view kUnits[] = {"fold",  "trial",   "epoch", "episode",
                                       "round", "request", "batch", "step"};

std::string UnitOf(const std::string& statement) {
  const std::string lower = absl::AsciiStrToLower(statement);
  std::pair<size_t, std::string_view> first(std::string::npos, "");
  for (const std::string_view unit : kUnits) first = std::min(first, {lower.find(unit), unit});
  return std::string(first.second);
}

// The first and last points that are marked for a loop or for one inside it.
struct Extent {
  uint32_t first = UINT32_MAX;
  uint32_t last = 0;
};

std::vector<Extent> ExtentsOf(const Capture& capture) {
  std::vector<Extent> extents(capture.loops.size() + 1);
  const auto widen = [&](uint32_t id, Extent part) {
    extents[id] = {std::min(extents[id].first, part.first), std::max(extents[id].last, part.last)};
  };
  for (const Capture::Mark& mark : capture.marks) widen(mark.loop, {mark.point, mark.point});
  for (size_t id = capture.loops.size(); id > 0; --id)
    widen(capture.loops[id - 1].parent, extents[id]);
  return extents;
}

// Threads that all start at once and then run loops of their own serve no requests.
bool AreWorkers(const Capture& capture, const LoopRecord& loop, Extent extent) {
  if (loop.kind != LoopKind::kRequest) return false;
  const auto last = std::find_if(capture.marks.rbegin(), capture.marks.rend(),
                                 [&](const Capture::Mark& mark) { return mark.loop == loop.id; });
  return last == capture.marks.rend() ||
         2 * SecondsAt(capture, last->point) <
             SecondsAt(capture, extent.first) + SecondsAt(capture, extent.last);
}

int DepthOf(const Capture& capture, const LoopRecord& loop) {
  int depth = 0;
  for (uint32_t id = loop.parent; id != 0; id = capture.loops[id - 1].parent) ++depth;
  return depth;
}

// By id. Of too many, the outermost that grew, those that grew most, and those that ran longest. A
// model's many inner loops all share its start-up and its time, and must not crowd out another
// phase.
std::vector<const LoopRecord*> Candidates(const Capture& capture, const Stacks& stacks,
                                          const std::vector<Extent>& extents) {
  const LoopRecord* usual = ChooseLoop(capture.loops.data(), capture.loops.size());
  const Series live = LiveBytes(capture, [&](uint32_t context) {
    return capture.contexts[context].domain != Domain::kPoolReserve;
  });
  const uint32_t stopped = StoppedLoop(capture);
  std::vector<const LoopRecord*> loops;
  for (const LoopRecord& loop : capture.loops) {
    if (loop.passes == 0 || extents[loop.id].first == UINT32_MAX) continue;
    if (AreWorkers(capture, loop, extents[loop.id])) continue;
    // What begins after a stop is clean-up.
    if (stopped != 0 && extents[loop.id].first > extents[stopped].last) continue;
    if ((&loop == usual && !SetsLibraryUp(stacks, loop)) || loop.id == stopped ||
        RunsTheJob(capture, stacks, loop))
      loops.push_back(&loop);
  }
  if (loops.size() <= kMostLoops) return loops;
  const auto rise = [&](const LoopRecord* loop) {
    return live[extents[loop->id].last] - live[extents[loop->id].first];
  };
  const auto outer_rank = [&](const LoopRecord* loop) {
    return std::tuple(rise(loop) < kLeastLeak, DepthOf(capture, *loop), -rise(loop));
  };
  std::partial_sort(loops.begin(), loops.begin() + kOuterLoops, loops.end(),
                    [&](const auto* a, const auto* b) { return outer_rank(a) < outer_rank(b); });
  std::sort(loops.begin() + kOuterLoops, loops.end(),
            [&](const auto* a, const auto* b) { return rise(a) > rise(b); });
  std::sort(loops.begin() + kMostLoops - kLongestLoops, loops.end(),
            [](const auto* a, const auto* b) { return a->nanos > b->nanos; });
  loops.resize(kMostLoops);
  std::sort(loops.begin(), loops.end());
  return loops;
}

std::vector<bool> InteriorOf(const Capture& capture, const Loop& loop) {
  std::vector<bool> interior(loop.size(), true);
  const LoopRecord& record = loop.record;
  if (record.entries <= 1 || record.parent == 0) return interior;
  std::vector<bool> is_outer(capture.loops.size() + 1);
  for (uint32_t id = record.parent; id != 0; id = capture.loops[id - 1].parent)
    is_outer[id] = capture.loops[id - 1].passes >= kFewestPasses;
  // One with fewer passes could not be blamed in its place.
  if (std::find(is_outer.begin(), is_outer.end(), true) == is_outer.end()) return interior;
  for (const Capture::Mark& mark : capture.marks) {
    if (!is_outer[mark.loop]) continue;
    // The passes around this one, and the next: the first pass of a run sets it up.
    const size_t next = loop.FirstToShow(mark.point);
    for (size_t i = next; i < std::min(next + 2, loop.size()); ++i) interior[i] = false;
  }
  // The outer loop's marks are thinned too, so a wide gap may hide one.
  const double run = static_cast<double>(record.passes) / static_cast<double>(record.entries);
  for (size_t i = 1; i < loop.size(); ++i)
    interior[i] = interior[i] && loop.x[i] - loop.x[i - 1] < run / 2;
  return interior;
}

Loop MakeLoop(const Capture& capture, const Stacks& stacks, const std::vector<Extent>& extents,
              const LoopRecord& record) {
  Loop loop{record, std::nullopt, IterationsOf(capture, stacks, record)};
  SpanPasses(capture, stacks, loop);
  loop.end = extents[record.id].last;
  loop.interior = InteriorOf(capture, loop);
  loop.changes_variables = loop.size() > 0 && capture.points[loop.end].updates >
                                                  capture.points[loop.points[loop.warm]].updates;
  if (const FailureRecord* fatal = FatalFailure(capture); fatal != nullptr && loop.Span(0) > 0) {
    const Series steps = loop.Gauge(capture, &PointRecord::steps);
    const double in_last_pass = (steps.back() - steps[0]) / loop.Span(0) *
                                (static_cast<double>(record.passes) - loop.x.back());
    loop.ended_before_failure =
        static_cast<double>(capture.points[PointAt(capture, fatal->clock)].steps) >
        steps.back() + in_last_pass;
  }
  return loop;
}

void Nest(const Capture& capture, std::vector<Loop>& loops) {
  std::map<uint32_t, size_t> index_of;
  for (Loop& loop : loops) {
    uint32_t id = loop.record.parent;
    while (id != 0 && index_of.count(id) == 0) id = capture.loops[id - 1].parent;
    if (id != 0) {
      loop.parent = index_of[id];
      const Loop& outer = loops[index_of[id]];
      loop.is_inner =
          loop.record.entries > 1 && (outer.is_inner || outer.length == Evidence::Length::kEnough);
    }
    index_of[loop.record.id] = &loop - loops.data();
  }
}

// At its pace after warm-up, as the first pass may have started a GPU or compiled for seconds.
double SecondsOfWork(const Loop& loop) {
  return std::min(static_cast<double>(loop.record.nanos) / 1e9,
                  loop.iterations.seconds_each * static_cast<double>(loop.iterations.count));
}

// A comprehension or a `map` after a loop only sums up its results, as any script does before it
// ends, unless it is run again and again.
bool WorksFor(double least_seconds, const Loop& loop, const std::vector<Loop>& loops) {
  if (IsStatement(loop) && !loop.iterations.in_native_code)
    return SecondsOfWork(loop) >= least_seconds;
  uint64_t runs = 0;
  double seconds = 0;
  for (const Loop& other : loops) {
    if (other.record.parent != 0 || other.iterations.code != loop.iterations.code) continue;
    runs += other.record.entries;
    seconds += SecondsOfWork(other);
  }
  return !loop.iterations.code.empty() && runs >= kLeastPasses && seconds >= least_seconds;
}

// Whether "train.py:24", with as many of the folders as the user likes, names this place.
bool Names(const std::string& text, const Location& place) {
  const std::string whole = "/" + FileAndLine(place);
  const std::string wanted(absl::StripPrefix(text, "./"));
  return absl::EndsWith(whole, absl::StartsWith(wanted, "/") ? wanted : "/" + wanted);
}

// Of several that fit, one that ran enough, and then the one that ran longest.
const LoopRecord* Chosen(const Capture& capture, const Stacks& stacks, const LoopChoice& choice) {
  if (choice.loop.empty() && !choice.same_loop) return nullptr;
  const LoopRecord* best = nullptr;
  std::tuple<bool, bool, uint64_t> best_merit;
  for (const LoopRecord& loop : capture.loops) {
    if (loop.passes == 0 ||
        (loop.kind == LoopKind::kLibrary && !RanEnough(loop) && !RunsTheJob(capture, stacks, loop)))
      continue;
    const Iterations iterations = IterationsOf(capture, stacks, loop);
    const Location location = iterations.location.value_or(Location());
    bool exact = false;
    if (!choice.loop.empty()) {
      exact = iterations.name == choice.loop || Names(choice.loop, iterations.statement);
      if (!exact && !Names(choice.loop, location)) continue;
    } else if (choice.same_loop) {
      exact = location.line == choice.same_loop->location.value_or(Location()).line;
      if (loop.passes < kFewestPasses || !SameLoop(iterations, *choice.same_loop)) continue;
    }
    const std::tuple merit(exact, RanEnough(loop), loop.nanos);
    if (best == nullptr || merit > best_merit) {
      best = &loop;
      best_merit = merit;
    }
  }
  return best;
}

}  // namespace

bool WorkFollowed(const Capture& capture, const Loop& loop, const std::vector<Loop>& loops) {
  if (loop.size() == 0) return false;
  if (capture.points.back().updates >= capture.points[loop.end].updates + kLeastPasses) return true;
  return std::any_of(loops.begin(), loops.end(), [&](const Loop& later) {
    return later.size() >= kFewestPasses && later.points[0] > loop.end &&
           WorksFor(kLeastShareOfLaterWork * SecondsOfWork(loop), later, loops);
  });
}

uint32_t StoppedLoop(const Capture& capture) {
  return capture.end.kind == EndKind::kStopped && capture.end.loop <= capture.loops.size()
             ? capture.end.loop
             : 0;
}

double Loop::PassesAt(const Capture& capture, uint32_t clock) const {
  if (clock > capture.points[end].clock) return static_cast<double>(iterations.count);
  const auto next = std::partition_point(points.begin(), points.end(), [&](uint32_t point) {
    return capture.points[point].clock <= clock;
  });
  return next == points.begin() ? 0 : x[next - points.begin() - 1];
}

size_t Loop::PointAt(const Capture& capture, uint32_t clock) const {
  return std::partition_point(points.begin(), points.end() - 1,
                              [&](uint32_t point) { return capture.points[point].clock < clock; }) -
         points.begin();
}

size_t Loop::FirstToShow(uint32_t point) const {
  return std::lower_bound(points.begin(), points.end(), point) - points.begin();
}

Series Loop::Gauge(const Capture& capture, uint64_t PointRecord::*field) const {
  Series values;
  values.reserve(size());
  for (const uint32_t point : points)
    values.push_back(static_cast<double>(capture.points[point].*field));
  return values;
}

Iterations IterationsOf(const Capture& capture, const Stacks& stacks, const LoopRecord& loop) {
  Iterations iterations;
  iterations.count = static_cast<int64_t>(loop.passes);
  iterations.source =
      loop.kind == LoopKind::kMarks ? IterationSource::kMarks : IterationSource::kTensorFlow;
  iterations.name = capture.strings[loop.name];
  if (loop.kind == LoopKind::kCell) {
    iterations.unit = "cell";
    return iterations;
  }
  iterations.location = stacks.LocationOf(loop.stack);
  if (const std::vector<Frame> frames = stacks.Frames(loop.stack); !frames.empty()) {
    iterations.statement = {frames[0].file, frames[0].line};
    iterations.code = stacks.CodeAt(iterations.statement);
  }
  iterations.in_native_code = loop.kind == LoopKind::kImplicit;
  if (iterations.in_native_code && iterations.location) {
    ++iterations.count;  // Nothing shows that it is a loop until its second pass.
    iterations.statement = *iterations.location;
    iterations.code = stacks.CodeAt(iterations.statement);
  } else if (loop.kind == LoopKind::kRequest) {
    iterations.unit = "request";
  } else if (loop.kind != LoopKind::kMarks) {
    iterations.unit = UnitOf(iterations.code);
  }
  return iterations;
}

std::vector<Loop> FindLoops(const Capture& capture, const Stacks& stacks, const LoopChoice& choice,
                            const std::function<bool(const Loop&)>& is_set_up) {
  const std::vector<Extent> extents = ExtentsOf(capture);
  std::vector<Loop> loops;
  for (const LoopRecord* record : Candidates(capture, stacks, extents))
    loops.push_back(MakeLoop(capture, stacks, extents, *record));
  for (Loop& loop : loops) loop.work_followed = WorkFollowed(capture, loop, loops);
  const auto is_left_out = [&](const Loop& loop) {
    return loop.record.id != StoppedLoop(capture) && is_set_up(loop);
  };
  loops.erase(std::remove_if(loops.begin(), loops.end(), is_left_out), loops.end());
  Nest(capture, loops);
  FindPartsOfSteps(capture, stacks, loops);

  const LoopRecord* chosen = Chosen(capture, stacks, choice);
  if (chosen != nullptr) {
    Loop only = MakeLoop(capture, stacks, extents, *chosen);
    only.work_followed = WorkFollowed(capture, only, loops);
    return {only};
  }
  if (!choice.loop.empty()) {
    Loop missing;
    missing.length = Evidence::Length::kMissing;
    missing.iterations.name = choice.loop;
    return {missing};
  }

  // What the job did after its loops, or without any, is judged by time if that was most of it.
  uint32_t end = 0;
  double seconds_in_loops = 0;
  for (const Loop& loop : loops) {
    end = std::max(end, loop.end);
    if (!loop.parent) seconds_in_loops += static_cast<double>(loop.record.nanos) / 1e9;
  }
  Loop rest = SpanTime(capture, stacks, end);
  const double seconds = rest.Span(0) * rest.iterations.seconds_each;
  if (loops.empty() || (StoppedLoop(capture) == 0 && rest.length == Evidence::Length::kEnough &&
                        seconds > seconds_in_loops))
    loops.push_back(std::move(rest));
  return loops;
}

}  // namespace tfleak
