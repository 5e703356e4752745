#include "report/analysis/findings.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "absl/strings/str_cat.h"
#include "report/units.h"

namespace tfleak {
namespace {

constexpr size_t kMostOtherLocations = 4;
constexpr double kLeastShareOfOtherLocation = 0.05;
constexpr double kLeastShareOfLabel = 0.3;  // For a kernel or a stage to stand for a finding.

using Weighed = std::vector<std::pair<uint32_t, double>>;  // Contexts and their bytes.

double Total(const Weighed& contexts) {
  double total = 0;
  for (const auto& [context, bytes] : contexts) total += bytes;
  return total;
}

// Splits the contexts by a key, heaviest part first.
template <typename KeyOf>
std::vector<Weighed> Split(const Weighed& contexts, KeyOf key_of) {
  std::map<decltype(key_of(0)), Weighed> by_key;
  for (const auto& entry : contexts) by_key[key_of(entry.first)].push_back(entry);
  std::vector<std::pair<double, Weighed*>> order;
  order.reserve(by_key.size());
  for (auto& [key, part] : by_key) order.emplace_back(Total(part), &part);
  std::stable_sort(order.begin(), order.end(),
                   [](const auto& a, const auto& b) { return a.first > b.first; });
  std::vector<Weighed> parts;
  parts.reserve(order.size());
  for (const auto& [total, part] : order) parts.push_back(std::move(*part));
  return parts;
}

uint32_t Heaviest(const Weighed& contexts) {
  return std::max_element(contexts.begin(), contexts.end(),
                          [](const auto& a, const auto& b) { return a.second < b.second; })
      ->first;
}

// What a context added: after warm-up for a leak, and for garbage all that ever waited.
Weighed Weigh(const Study& study, const Group& group, Verdict kind) {
  const size_t from = kind == Verdict::kLeak ? study.window.warm : 0;
  Weighed contexts;
  for (const uint32_t context : group.contexts) {
    double bytes = 0;
    for (const Cohort& cohort : study.ledger().Of(context)) {
      if (cohort.garbage != (kind == Verdict::kGcCycles)) continue;
      if (kind == Verdict::kGcCycles) {
        bytes += cohort.bytes * (cohort.death - cohort.birth);
      } else {
        bytes += cohort.bytes * ((cohort.death == study.window.size() ? 1 : 0) -
                                 (cohort.birth <= from && from < cohort.death ? 1 : 0));
      }
    }
    if (bytes > 0) contexts.emplace_back(context, bytes);
  }
  return contexts;
}

// What a session builds from new ops may outweigh them, but the line that adds them is the one to
// change. The heaviest line stays first if it adds some itself, or calls what does.
void PutOriginFirst(const Study& study, Clues origin, std::vector<Weighed>& lines) {
  const Frame& heaviest =
      study.stacks.frames()[study.stacks.UserFrame(study.BlamedStack(lines[0][0].first))];
  auto builder = lines.end();
  for (auto line = lines.begin(); line != lines.end(); ++line) {
    for (const auto& [context, bytes] : *line) {
      const uint32_t stack = study.BlamedStack(context);
      if ((study.stacks.CluesOf(stack) & origin) == 0) continue;
      for (const uint32_t number : study.stacks.FrameNumbers(stack)) {
        const Frame& frame = study.stacks.frames()[number];
        if (frame.line == heaviest.line && frame.file == heaviest.file) return;
      }
      builder = std::min(builder, line);
    }
  }
  if (builder != lines.end()) std::rotate(lines.begin(), builder, builder + 1);
}

void AddPlaces(const Study& study, const Cause& cause, const Weighed& contexts, Finding& finding) {
  const double total = Total(contexts);
  std::vector<Weighed> lines = Split(contexts, [&](uint32_t context) {
    const Frame& frame = study.stacks.frames()[study.stacks.UserFrame(study.BlamedStack(context))];
    return std::make_pair(std::string_view(frame.file), frame.line);
  });
  if (cause.origin != 0) PutOriginFirst(study, cause.origin, lines);
  const Weighed* blamed = lines.data();
  for (const Weighed& line : lines) {
    const std::optional<Location> location =
        study.stacks.LocationOf(study.BlamedStack(line[0].first));
    if (!location || (&line != lines.data() && Total(line) < kLeastShareOfOtherLocation * total))
      continue;
    if (!finding.location) {
      finding.location = location;
      finding.source = study.stacks.SourceAt(*location);
      blamed = &line;
    } else if (finding.other_locations.size() < kMostOtherLocations) {
      finding.other_locations.push_back(*location);
    }
  }
  const auto record = [&](uint32_t context) { return study.capture.contexts[context]; };
  const Weighed op = Split(contexts, [&](uint32_t context) { return record(context).op; })[0];
  const Weighed node = Split(op, [&](uint32_t context) { return record(context).node; })[0];
  if (Total(op) >= kLeastShareOfLabel * total) finding.kernel = study.KernelOf(node[0].first);
  const Weighed stage =
      Split(contexts, [&](uint32_t context) { return study.StageOf(context); })[0];
  if (Total(stage) >= kLeastShareOfLabel * total)
    finding.dataset = study.DatasetOf(Heaviest(stage));
  const uint32_t heaviest =
      Heaviest(Split(*blamed, [&](uint32_t context) { return study.BlamedStack(context); })[0]);
  finding.python_stack = study.stacks.Frames(study.BlamedStack(heaviest));
  finding.native_stack = study.stacks.Frames(record(heaviest).native);
  finding.device = study.DeviceOf(heaviest);
}

void SpeakOfHolder(const StagePath& path, Finding& finding) {
  const std::string& holder = path.steps[path.holder].name;
  const std::string& maker = path.steps.back().name;
  finding.explanation =
      absl::StrCat("The ", holder, " stage keeps ",
                   holder == maker ? "its elements" : "the elements that " + maker + " makes");
  if (path.buffered > 0 && holder != "Cache")
    absl::StrAppend(&finding.explanation, ", about ", FormatCount(path.buffered), " of them");
  finding.explanation += ".";
  if (holder != "Cache") return;
  const bool endless = finding.kind == Verdict::kLeak;
  finding.advice =
      absl::StrCat(endless ? "Call cache() before repeat(), as it keeps all that it sees until its "
                             "input ends. If the data is just large, cache to a file"
                           : "To save the memory, cache to a file",
                   ", or before the stage that enlarges the elements.");
}

}  // namespace

Finding Describe(const Study& study, const Group& group, Verdict kind) {
  Finding finding{
      kind,       group.cause->name,         group.cause->explanation, group.cause->advice,
      group.rate, std::llround(group.gained)};
  const Weighed contexts = Weigh(study, group, kind);
  if (contexts.empty()) return finding;
  AddPlaces(study, *group.cause, contexts, finding);
  const StagePath& path = study.stages[study.StageOf(Heaviest(contexts))];
  if (kind != Verdict::kGcCycles && path.holder >= 0) SpeakOfHolder(path, finding);
  return finding;
}

Finding DescribeRetention(const Study& study, const Cause& cause, const Series& kept) {
  const Window& window = study.window;
  const double rate = Slope(window.x, kept, window.warm);
  const double half = 2 * std::sqrt(ScatterVariance(window.x, kept, window.warm));
  Finding finding{Verdict::kAllocatorRetention,
                  cause.name,
                  cause.explanation,
                  cause.advice,
                  {rate, rate - half, rate + half},
                  std::llround(kept.back())};
  std::map<uint32_t, double> freed;
  for (const Capture::Change& change : study.capture.changes) {
    const bool pooled = study.capture.contexts[change.context].domain == Domain::kPool;
    if (change.kind == ChangeKind::kFreed && change.birth > window.points[0] &&
        change.point <= window.points.back() && pooled == (&cause == &kPoolReserve)) {
      freed[change.context] += change.bytes;
    }
  }
  if (!freed.empty()) AddPlaces(study, cause, Weighed(freed.begin(), freed.end()), finding);
  return finding;
}

}  // namespace tfleak
