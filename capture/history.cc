#include "capture/history.h"

#include <algorithm>
#include <tuple>
#include <utility>

#include "capture/loop_choice.h"

namespace tfleak {
namespace {

constexpr uint64_t kFullDetail = 64;
constexpr uint64_t kLeastDetail = 16;
constexpr uint64_t kSlightDetail = 8;
constexpr size_t kKeptFailures = 32;
constexpr int kKeptCollections = 3;
constexpr size_t kSparePoints = 1024;
constexpr size_t kSpareChanges = 32768;
constexpr size_t kManyDeaths = 32768;

// The power of two that cuts `total` into between `detail` and twice as many parts.
uint64_t Stride(uint64_t total, uint64_t detail) {
  return uint64_t{1} << (63 - __builtin_clzll((total / detail) | 1));
}

uint64_t PendingKey(const History::Change& change) {
  return uint64_t{change.context} << 34 | uint64_t{change.birth} << 2 |
         static_cast<uint64_t>(change.kind);
}

auto Order(const History::Change& change) {
  return std::tie(change.clock, change.birth, change.context, change.kind);
}

// A death that no point separates from its birth takes that birth back.
History::Change Normalised(History::Change change) {
  if (change.kind == ChangeKind::kBorn || change.birth != change.clock) return change;
  return {change.clock,      change.birth,  change.context,
          ChangeKind::kBorn, -change.bytes, -change.variance};
}

// What thinning knows of one loop's marks.
struct Series {
  uint32_t last_clock;
  uint64_t nanos;  // These two are 0 for a library's short loop over layers or variables.
  uint64_t rise;   // From the lowest of its marks to the highest later one.
  int64_t lowest;
  uint64_t depth;   // How many loops lie around it.
  uint64_t detail;  // 0 keeps nothing.
  uint64_t next_pass;
};

// A loop keeps its marks if it is among the first by any one of these measures.
struct Merit {
  uint64_t (*measure)(const Series& series);
  size_t detailed;    // This many loops keep enough for an exact rate,
  size_t remembered;  // and this many enough to be judged.
};

constexpr Merit kMerits[] = {
    {[](const Series& series) { return series.nanos; }, 4, 48},
    {[](const Series& series) { return series.rise; }, 4, 16},
    // A model's many inner loops all share its start-up and its time, and must not crowd out a
    // phase.
    {[](const Series& series) -> uint64_t {
       constexpr uint64_t kLeastRise = 1 << 20;
       return series.rise < kLeastRise ? 0 : series.rise | ~series.depth << 48;
     },
     2, 8},
    // A loop that has only just begun has no other merit yet, and its first marks cannot be redone.
    {[](const Series& series) -> uint64_t { return series.last_clock; }, 3, 32},
};

void GrantDetail(MappedVector<Series>& series, uint64_t full_detail) {
  MappedVector<uint32_t> ranking;
  for (uint32_t i = 0; i < series.size(); ++i) {
    if (series[i].last_clock != 0) ranking.Push(i);
  }
  for (const Merit& merit : kMerits) {
    std::sort(ranking.begin(), ranking.end(), [&](uint32_t a, uint32_t b) {
      return std::pair(merit.measure(series[a]), a) > std::pair(merit.measure(series[b]), b);
    });
    for (size_t i = 0; i < std::min(merit.remembered, ranking.size()); ++i) {
      Series& ranked = series[ranking[i]];
      if (merit.measure(ranked) == 0) break;
      ranked.detail = std::max(ranked.detail, i < merit.detailed ? full_detail : kSlightDetail);
    }
  }
}

}  // namespace

// The live bytes at each point, and the points at which the host's and each device's peaked.
class History::LiveBytes {
 public:
  LiveBytes(const History& history, const Catalog* catalog) {
    const Change* change = history.changes_.begin();
    for (const PointRecord& point : history.points_) {
      for (; change != history.changes_.end() && change->clock <= point.clock; ++change) {
        Add(catalog == nullptr ? ContextRecord{} : catalog->Get<ContextRecord>(change->context),
            change->kind == ChangeKind::kBorn ? change->bytes : -change->bytes);
      }
      int64_t total = 0;
      for (Memory& memory : memories_) {
        if (memory.live > memory.peak)
          memory = {memory.pool, point.clock, memory.live, memory.live};
        total += memory.live;
      }
      totals_.Push({point.clock, total});
    }
  }

  // Of all memories together.
  int64_t At(uint32_t clock) const {
    const Total* total = std::partition_point(
        totals_.begin(), totals_.end(), [&](const Total& each) { return each.clock < clock; });
    return total == totals_.end() ? 0 : total->bytes;
  }

  bool IsPeak(uint32_t clock) const {
    return std::any_of(memories_.begin(), memories_.end(),
                       [&](const Memory& memory) { return memory.peak_clock == clock; });
  }

 private:
  struct Memory {
    uint32_t pool;  // 0 for the host.
    uint32_t peak_clock;
    int64_t live;
    int64_t peak;
  };

  struct Total {
    uint32_t clock;
    int64_t bytes;
  };

  void Add(const ContextRecord& context, int64_t bytes) {
    // These overlap blocks, which are counted already.
    if (context.domain == Domain::kPoolReserve || context.domain == Domain::kUntouched) return;
    const uint32_t pool = context.domain == Domain::kDevice ? context.pool : 0;
    for (Memory& memory : memories_) {
      if (memory.pool != pool) continue;
      memory.live += bytes;
      return;
    }
    memories_.Push({pool, 0, bytes, 0});
  }

  MappedVector<Memory> memories_;
  MappedVector<Total> totals_;
};

void History::Born(uint32_t context, Weight weight) {
  Add({clock_, clock_, context, ChangeKind::kBorn, static_cast<int64_t>(weight.bytes),
       weight.variance});
}

void History::Died(uint32_t context, uint32_t birth, Weight weight, ChangeKind kind) {
  Add(Normalised(
      {clock_, birth, context, kind, static_cast<int64_t>(weight.bytes), weight.variance}));
}

void History::Add(const Change& change) {
  if (change.context == 0 || change.bytes == 0) return;
  if (const uint32_t position = pending_.Find(PendingKey(change))) {
    changes_[position - 1].bytes += change.bytes;
    changes_[position - 1].variance += change.variance;
  } else if (changes_.Push(change)) {
    pending_.Set(PendingKey(change), changes_.size());
  }
}

void History::AddPoint(PointRecord point) {
  for (size_t i = settled_; i < changes_.size(); ++i) pending_.Erase(PendingKey(changes_[i]));
  changes_.RemoveIf([](const Change& change) { return change.bytes <= 0; }, settled_);
  settled_ = changes_.size();
  point.clock = clock_++;
  points_.Push(point);
}

bool History::MarkIsDue(uint64_t pass, uint64_t last_marked_pass) {
  const uint64_t stride = Stride(pass, kFullDetail);
  return last_marked_pass == 0 || (pass - 1) / stride != (last_marked_pass - 1) / stride;
}

bool History::WantsCoarsening() const {
  return points_.size() > points_kept_ + kSparePoints || failures_.size() > 2 * kKeptFailures ||
         changes_.size() > changes_kept_ + std::max(kSpareChanges, changes_kept_ / 2);
}

void History::Coarsen(const MappedVector<LoopRecord>& loops, const Catalog* catalog) {
  if (points_.empty()) return;
  pending_.Clear();
  if (failures_.size() > kKeptFailures) {
    std::copy(failures_.end() - kKeptFailures, failures_.end(), failures_.begin());
    failures_.Resize(kKeptFailures);
  }
  const LiveBytes live(*this, catalog);
  ThinMarks(loops, live);
  ThinPoints(live);
  MergeChanges();
  settled_ = changes_kept_ = changes_.size();
  for (; settled_ > 0 && changes_[settled_ - 1].clock == clock_; --settled_) {
    pending_.Set(PendingKey(changes_[settled_ - 1]), settled_);
  }
  points_kept_ = points_.size();
  const size_t deaths = std::count_if(changes_.begin(), changes_.end(), [](const Change& change) {
    return change.kind != ChangeKind::kBorn;
  });
  if (deaths > kManyDeaths) detail_ = std::max(kLeastDetail, detail_ / 2);
  if (deaths < kManyDeaths / 4) detail_ = std::min(kFullDetail, detail_ * 2);
}

void History::ThinMarks(const MappedVector<LoopRecord>& loops, const LiveBytes& live) {
  MappedVector<Series> series;
  if (!series.Resize(loops.size())) return;
  for (const Mark& mark : marks_) {
    const LoopRecord& loop = loops[mark.record.loop - 1];
    Series& own = series[loop.id - 1];
    const int64_t bytes = live.At(mark.clock);
    own.lowest = own.last_clock == 0 ? bytes : std::min(own.lowest, bytes);
    own.last_clock = mark.clock;
    if (loop.kind == LoopKind::kLibrary && !RanEnough(loop)) continue;
    own.nanos = loop.nanos + 1;
    own.rise = std::max<uint64_t>(own.rise, bytes - own.lowest);
  }
  for (const LoopRecord& loop : loops)
    series[loop.id - 1].depth = loop.parent == 0 ? 0 : series[loop.parent - 1].depth + 1;
  GrantDetail(series, detail_);
  if (const LoopRecord* chosen = ChooseLoop(loops.begin(), loops.size()))
    series[chosen->id - 1].detail = detail_;
  for (const LoopRecord& loop : loops) {
    uint64_t& detail = series[loop.id - 1].detail;
    if (detail > kSlightDetail && IsOutranked(loops.begin(), loop)) detail /= 2;
  }
  marks_.RemoveIf([&](const Mark& mark) {
    Series& own = series[mark.record.loop - 1];
    const uint64_t pass = mark.record.pass;
    if (own.detail == 0) return true;
    if (pass < own.next_pass && pass > kLeastPasses && mark.clock != own.last_clock) return true;
    const uint64_t stride = Stride(loops[mark.record.loop - 1].passes, own.detail);
    own.next_pass = ((pass - 1) / stride + 1) * stride + 1;
    return false;
  });
}

void History::ThinPoints(const LiveBytes& live) {
  int collections = std::count_if(points_.begin(), points_.end(), [](const PointRecord& point) {
    return point.kind == PointKind::kCollected;
  });
  const uint32_t last_clock = points_.back().clock;
  const uint64_t stride = Stride(points_.back().nanos, detail_);
  uint64_t next_nanos = 0;
  const Mark* mark = marks_.begin();
  points_.RemoveIf([&](const PointRecord& point) {
    while (mark != marks_.end() && mark->clock < point.clock) ++mark;
    const bool marked = mark != marks_.end() && mark->clock == point.clock;
    const bool special = point.kind == PointKind::kCollected ? --collections < kKeptCollections
                                                             : point.kind != PointKind::kOrdinary;
    const bool failed =
        std::any_of(failures_.begin(), failures_.end(),
                    [&](const FailureRecord& failure) { return failure.clock == point.clock; });
    const bool needed =
        marked || special || failed || live.IsPeak(point.clock) || point.clock == last_clock;
    if (!needed && point.nanos < next_nanos) return true;
    next_nanos = (point.nanos / stride + 1) * stride;
    return false;
  });
}

void History::MergeChanges() {
  const auto next_kept = [&](uint32_t clock) {
    if (clock == clock_) return clock;
    return std::partition_point(points_.begin(), points_.end() - 1,
                                [&](const PointRecord& point) { return point.clock < clock; })
        ->clock;
  };
  for (Change& change : changes_) {
    change.clock = next_kept(change.clock);
    change.birth = next_kept(change.birth);
    change = Normalised(change);
  }
  std::sort(changes_.begin(), changes_.end(),
            [](const Change& a, const Change& b) { return Order(a) < Order(b); });
  for (size_t i = 1; i < changes_.size(); ++i) {
    if (Order(changes_[i - 1]) != Order(changes_[i])) continue;
    changes_[i].bytes += changes_[i - 1].bytes;
    changes_[i].variance += changes_[i - 1].variance;
    changes_[i - 1].bytes = 0;
  }
  changes_.RemoveIf([](const Change& change) { return change.bytes <= 0; });
}

}  // namespace tfleak
