#include "report/analysis/timeline.h"

#include <algorithm>
#include <cmath>

namespace tfleak {
namespace {

constexpr size_t kGenerations = 10;

Series Levels(const Study& study, Domain domain) {
  Tally tally(study.window, 0);
  for (uint32_t context = 0; context < study.context_count(); ++context) {
    if (study.capture.contexts[context].domain == domain)
      tally.Add(study.ledger().Of(context), Part::kAll);
  }
  return tally.Levels();
}

Series Garbage(const Study& study) {
  Tally tally(study.window, 0);
  for (uint32_t context = 0; context < study.context_count(); ++context) {
    if (study.Counts(context) && !study.IsMapping(context))
      tally.Add(study.ledger().Of(context), Part::kGarbage);
  }
  return tally.Levels();
}

Series Change(const Study& study, uint64_t PointRecord::*field) {
  Series values = study.Gauge(field);
  for (size_t i = values.size(); i-- > 0;) values[i] -= values[0];
  return values;
}

}  // namespace

std::vector<TimelinePoint> MakeTimeline(const Study& study) {
  const Series heap = Levels(study, Domain::kHeap);
  const Series small = Levels(study, Domain::kPythonSmall);
  const Series large = Levels(study, Domain::kPythonLarge);
  const Series pool = Levels(study, Domain::kPool);
  const Series regions = Levels(study, Domain::kPoolReserve);
  const Series mapped = Levels(study, Domain::kMapping);
  const Series garbage = Garbage(study);
  const Series files = Change(study, &PointRecord::file_rss);
  const Series held_free = Change(study, &PointRecord::allocator_free);
  const Series arenas = Change(study, &PointRecord::python_arenas);
  const Series nanos = Change(study, &PointRecord::nanos);
  Series rss = study.Gauge(&PointRecord::rss);
  AddTo(rss, study.Gauge(&PointRecord::own), -1);
  std::vector<TimelinePoint> timeline;
  for (size_t i = 0; i < rss.size(); ++i) {
    RssParts parts;
    parts.heap = std::llround(heap[i] + pool[i]);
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
    timeline.push_back({std::llround(study.window.x[i]), nanos[i] / 1e9, std::llround(rss[i]),
                        parts.heap + parts.python_objects, std::llround(garbage[i]), parts});
  }
  return timeline;
}

std::vector<Generation> MakeGenerations(const Study& study) {
  const Window& window = study.window;
  std::vector<Generation> generations;
  std::vector<size_t> ends;
  std::vector<size_t> generation_of(window.size());
  for (size_t i = 1; i < window.size(); ++i) {
    generation_of[i] = ends.size();
    if (window.x[i] < window.x.back() * static_cast<double>(ends.size() + 1) / kGenerations &&
        i + 1 < window.size())
      continue;
    const int64_t first = ends.empty() ? 0 : std::llround(window.x[ends.back()]);
    generations.push_back({first + 1, std::max<int64_t>(std::llround(window.x[i]), first + 1)});
    ends.push_back(i);
  }
  for (uint32_t context = 0; context < study.context_count(); ++context) {
    if (!study.Counts(context)) continue;
    for (const Cohort& cohort : study.ledger().Of(context)) {
      if (cohort.birth == 0) continue;
      const size_t number = generation_of[cohort.birth];
      if (cohort.death > ends[number]) generations[number].born_bytes += std::llround(cohort.bytes);
      if (cohort.death == window.size())
        generations[number].surviving_bytes += std::llround(cohort.bytes);
    }
  }
  return generations;
}

}  // namespace tfleak
