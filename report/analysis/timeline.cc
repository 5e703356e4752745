#include "report/analysis/timeline.h"

#include <algorithm>
#include <cmath>

#include "capture/strings.h"
#include "report/analysis/filling.h"

namespace tfleak {
namespace {

constexpr size_t kGenerations = 10;

Series Levels(const Profile& profile, Domain domain) {
  CohortSum sum(profile.loop, 0);
  for (uint32_t context = 0; context < profile.contexts.size(); ++context) {
    if (profile.contexts.capture.contexts[context].domain == domain)
      sum.Add(profile.series.Of(context), Part::kAll);
  }
  return sum.Levels();
}

// The regions of the pool of pinned memory are shared pages, which the kernel counts with files.
Series PinnedRegions(const Profile& profile) {
  const Capture& capture = profile.contexts.capture;
  CohortSum sum(profile.loop, 0);
  for (uint32_t number = 0; number < profile.contexts.size(); ++number) {
    const ContextRecord& context = capture.contexts[number];
    if (context.domain == Domain::kPoolReserve && Contains(capture.strings[context.pool], "host"))
      sum.Add(profile.series.Of(number), Part::kAll);
  }
  return sum.Levels();
}

Series Garbage(const Profile& profile) {
  CohortSum sum(profile.loop, 0);
  for (uint32_t context = 0; context < profile.contexts.size(); ++context) {
    if (profile.Counts(context, "") && !profile.contexts.IsMapping(context))
      sum.Add(profile.series.Of(context), Part::kGarbage);
  }
  return sum.Levels();
}

Series Change(const Profile& profile, uint64_t PointRecord::*field) {
  Series values = profile.loop.Gauge(profile.contexts.capture, field);
  for (size_t i = values.size(); i-- > 0;) values[i] -= values[0];
  return values;
}

}  // namespace

std::vector<TimelinePoint> MakeTimeline(const Profile& profile) {
  const Series heap = Levels(profile, Domain::kHeap);
  const Series small = Levels(profile, Domain::kPythonSmall);
  const Series large = Levels(profile, Domain::kPythonLarge);
  const Series pool = Levels(profile, Domain::kPool);
  const Series regions = Levels(profile, Domain::kPoolReserve);
  const Series mapped = Levels(profile, Domain::kMapping);
  const Series devices = Levels(profile, Domain::kDevice);
  const Series written = WrittenIntoOlderBlocks(profile);
  const Series garbage = Garbage(profile);
  Series files = Change(profile, &PointRecord::file_rss);
  AddTo(files, PinnedRegions(profile), -1);
  const Series held_free = Change(profile, &PointRecord::allocator_free);
  const Series arenas = Change(profile, &PointRecord::python_arenas);
  const Series nanos = Change(profile, &PointRecord::nanos);
  Series rss = profile.loop.Gauge(profile.contexts.capture, &PointRecord::rss);
  AddTo(rss, profile.loop.Gauge(profile.contexts.capture, &PointRecord::own), -1);
  std::vector<TimelinePoint> timeline;
  for (size_t i = 0; i < rss.size(); ++i) {
    RssParts parts;
    parts.heap = std::llround(heap[i] + pool[i] + written[i]);
    parts.python_objects = std::llround(small[i] + large[i]);
    parts.pool_reserve = std::llround(regions[i] - pool[i]);
    parts.mappings = std::llround(mapped[i] + files[i]);
    const int64_t rest = std::llround(rss[i] - rss[0]) - parts.heap - parts.python_objects -
                         parts.pool_reserve - parts.mappings;
    // Allocators count free memory that is not resident, so they get no more than RSS leaves.
    parts.allocator_kept =
        std::clamp<int64_t>(std::llround(held_free[i] + arenas[i] - small[i]),
                            std::min<int64_t>(rest, 0), std::max<int64_t>(rest, 0));
    parts.unexplained = rest - parts.allocator_kept;
    timeline.push_back({std::llround(profile.loop.x[i]), nanos[i] / 1e9, std::llround(rss[i]),
                        parts.heap + parts.python_objects, std::llround(garbage[i]), parts,
                        std::llround(devices[i])});
  }
  return timeline;
}

std::vector<Generation> MakeGenerations(const Profile& profile) {
  const Loop& loop = profile.loop;
  std::vector<Generation> generations;
  std::vector<size_t> ends;
  std::vector<size_t> generation_of(loop.size());
  for (size_t i = 1; i < loop.size(); ++i) {
    generation_of[i] = ends.size();
    if (loop.x[i] < loop.x.back() * static_cast<double>(ends.size() + 1) / kGenerations &&
        i + 1 < loop.size())
      continue;
    const int64_t first = ends.empty() ? 0 : std::llround(loop.x[ends.back()]);
    generations.push_back({first + 1, std::max<int64_t>(std::llround(loop.x[i]), first + 1)});
    ends.push_back(i);
  }
  for (uint32_t context = 0; context < profile.contexts.size(); ++context) {
    if (!profile.Counts(context, "")) continue;
    for (const Cohort& cohort : profile.series.Of(context)) {
      if (cohort.birth == 0) continue;
      const size_t number = generation_of[cohort.birth];
      if (cohort.death > ends[number]) generations[number].born_bytes += std::llround(cohort.bytes);
      if (cohort.death == loop.size())
        generations[number].surviving_bytes += std::llround(cohort.bytes);
    }
  }
  return generations;
}

}  // namespace tfleak
