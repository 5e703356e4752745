#include "capture/history.h"

#include <algorithm>
#include <array>
#include <tuple>
#include <utility>

#include "capture/loop_choice.h"

namespace tfleak {
namespace {

constexpr uint64_t kFullDetail = 64;
constexpr uint64_t kLeastDetail = 16;
constexpr uint64_t kSiblingDetail = 8;
// Besides the chosen loop, the latest few keep full detail and some more keep a little.
constexpr uint32_t kDetailedLoops = 4;
constexpr uint32_t kRememberedLoops = 32;
// So that a run can be compared with one that was killed before its outer loop had run enough.
constexpr int kRememberedInnerLoops = 3;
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

// The nanos and id of the shortest inner loop that is remembered; zeros if all of them are.
std::pair<uint64_t, uint32_t> InnerLoopCutoff(const MappedVector<LoopRecord>& loops) {
  std::array<std::pair<uint64_t, uint32_t>, kRememberedInnerLoops> longest{};
  for (const LoopRecord& loop : loops) {
    if (!RanEnough(loop) || !IsOutranked(loops.begin(), loop)) continue;
    auto& shortest = *std::min_element(longest.begin(), longest.end());
    shortest = std::max(shortest, std::pair(loop.nanos, loop.id));
  }
  return *std::min_element(longest.begin(), longest.end());
}

}  // namespace

void History::Born(uint32_t context, Weight weight) {
  Add({clock_, clock_, context, ChangeKind::kBorn, static_cast<int64_t>(weight.bytes),
       weight.variance});
}

void History::Died(uint32_t context, uint32_t birth, Weight weight, bool collected) {
  Add(Normalised({clock_, birth, context, collected ? ChangeKind::kCollected : ChangeKind::kFreed,
                  static_cast<int64_t>(weight.bytes), weight.variance}));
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
  return points_.size() > points_kept_ + kSparePoints ||
         changes_.size() > changes_kept_ + std::max(kSpareChanges, changes_kept_ / 2);
}

void History::Coarsen(const MappedVector<LoopRecord>& loops) {
  if (points_.empty()) return;
  pending_.Clear();
  ThinMarks(loops);
  ThinPoints();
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

void History::ThinMarks(const MappedVector<LoopRecord>& loops) {
  struct Series {
    uint32_t last_clock;
    uint64_t stride;  // 0 keeps nothing.
    uint64_t next_pass;
  };
  MappedVector<Series> series;
  if (!series.Resize(loops.size())) return;
  const LoopRecord* chosen = ChooseLoop(loops.begin(), loops.size());
  const auto cutoff = InnerLoopCutoff(loops);
  uint32_t recent = 0;
  for (size_t i = marks_.size(); i-- > 0;) {
    const LoopRecord& loop = loops[marks_[i].record.loop - 1];
    Series& own = series[loop.id - 1];
    if (own.last_clock != 0) continue;
    own.last_clock = marks_[i].clock;
    if (IsOutranked(loops.begin(), loop)) {
      if (RanEnough(loop) && std::pair(loop.nanos, loop.id) >= cutoff)
        own.stride = Stride(loop.passes, detail_ / 2);
      continue;
    }
    // A slow outer loop is marked rarely and may yet be chosen.
    const bool may_be_chosen = loop.kind == LoopKind::kUser && loop.passes < kLeastPasses;
    if (&loop == chosen || ++recent <= kDetailedLoops) {
      own.stride = Stride(loop.passes, detail_);
    } else if (recent <= kRememberedLoops || may_be_chosen) {
      own.stride = Stride(loop.passes, kSiblingDetail);
    }
  }
  marks_.RemoveIf([&](const Mark& mark) {
    Series& own = series[mark.record.loop - 1];
    const uint64_t pass = mark.record.pass;
    if (own.stride == 0) return true;
    if (pass < own.next_pass && pass > kLeastPasses && mark.clock != own.last_clock) return true;
    own.next_pass = ((pass - 1) / own.stride + 1) * own.stride + 1;
    return false;
  });
}

void History::ThinPoints() {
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
    if (!marked && !special && point.nanos < next_nanos && point.clock != last_clock) return true;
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
