#include "capture/history.h"

#include <algorithm>
#include <array>
#include <map>
#include <random>
#include <vector>

#include "gtest/gtest.h"

namespace tfleak {
namespace {

using Live = std::array<int64_t, 4>;  // By context.

// A loop whose blocks die at random, beside the truth about it.
class Job {
 public:
  explicit Job(unsigned seed) : random_(seed) { loops_.Push({1}); }

  void Allocate() {
    const Block block{static_cast<uint32_t>(1 + random_() % 3), history.clock(),
                      1 + random_() % 9999};
    history.Born(block.context, {block.bytes, 0});
    live_[block.context] += static_cast<int64_t>(block.bytes);
    blocks_.push_back(block);
  }

  void Free() {
    if (blocks_.empty()) return;
    std::swap(blocks_[random_() % blocks_.size()], blocks_.back());
    const Block& block = blocks_.back();
    history.Died(block.context, block.birth, {block.bytes, 0}, random_() % 2 == 0);
    live_[block.context] -= static_cast<int64_t>(block.bytes);
    blocks_.pop_back();
  }

  void Pass() {
    truth[history.clock()] = live_;
    history.AddPoint({0, PointKind::kOrdinary, ++loops_[0].passes * 1000});
    history.AddMark({1, loops_[0].passes});
  }

  void Coarsen() { history.Coarsen(loops_); }

  History history;
  std::map<uint32_t, Live> truth;

 private:
  struct Block {
    uint32_t context;
    uint32_t birth;
    uint64_t bytes;
  };

  std::mt19937_64 random_;
  MappedVector<LoopRecord> loops_;
  std::vector<Block> blocks_;
  Live live_{};
};

TEST(History, CoarseningLeavesTheLiveBytesAtEveryKeptPoint) {
  for (unsigned seed = 0; seed < 10; ++seed) {
    Job job(seed);
    std::mt19937 random(seed);
    for (int i = 0; i < 20000; ++i) {
      // Coarsening also comes between a change and its point.
      const unsigned dice = random() % 1000;
      dice == 0    ? job.Coarsen()
      : dice < 200 ? job.Pass()
      : dice < 620 ? job.Allocate()
                   : job.Free();
    }
    job.Pass();
    ASSERT_LT(job.history.points().size(), job.truth.size() / 2);
    Live live{};
    const History::Change* change = job.history.changes().begin();
    for (const PointRecord& point : job.history.points()) {
      for (; change != job.history.changes().end() && change->clock <= point.clock; ++change) {
        live[change->context] += change->kind == ChangeKind::kBorn ? change->bytes : -change->bytes;
      }
      ASSERT_EQ(live, job.truth[point.clock]) << "seed " << seed << ", clock " << point.clock;
    }
  }
}

TEST(History, DoesNotGrowWithTime) {
  Job job(1);
  for (int i = 0; i < 100000; ++i) {
    job.Free();
    job.Allocate();
    job.Pass();
    if (job.history.WantsCoarsening()) job.Coarsen();
  }
  job.Coarsen();
  EXPECT_LT(job.history.points().size(), 300U);
  EXPECT_LT(job.history.changes().size(), 600U);
  EXPECT_EQ(job.history.marks()[0].record.pass, 1U);
  EXPECT_EQ(job.history.marks().back().record.pass, 100000U);
}

// Runs loops one after another.
class Phases {
 public:
  uint32_t Run(uint64_t passes, uint64_t nanos, uint64_t bytes_per_pass = 0, uint32_t parent = 0) {
    const auto id = static_cast<uint32_t>(loops_.size() + 1);
    loops_.Push({id, parent, LoopKind::kUser, 0, 0, passes, /*entries=*/1, nanos});
    for (uint64_t pass = 1; pass <= passes; ++pass) {
      history_.AddPoint({});
      history_.AddMark({id, pass});
      history_.Born(1, {bytes_per_pass, 0});
    }
    history_.Coarsen(loops_);
    return id;
  }

  size_t MarksOf(uint32_t loop) const {
    return std::count_if(history_.marks().begin(), history_.marks().end(),
                         [&](const History::Mark& mark) { return mark.record.loop == loop; });
  }
  size_t points() const { return history_.points().size(); }

 private:
  History history_;
  MappedVector<LoopRecord> loops_;
};

TEST(History, KeepsTheLoopsThatRanLongOrGrewAmongHundreds) {
  Phases job;
  const uint32_t folds = job.Run(5, 9000);
  const uint32_t epochs = job.Run(10, 8000);
  const uint32_t batches = job.Run(1000, 7000, 0, epochs);
  const uint32_t short_leak = job.Run(200, 1, 4096);
  for (int i = 0; i < 300; ++i) job.Run(200, 100);
  EXPECT_EQ(job.MarksOf(folds), 5U);
  EXPECT_EQ(job.MarksOf(epochs), 10U);
  EXPECT_GE(job.MarksOf(batches), 32U);
  EXPECT_GE(job.MarksOf(short_leak), 64U);
  EXPECT_LT(job.points(), 2500U);
}

TEST(History, KeepsAnOuterLoopThatGrewAmongInnerOnesThatGrewMore) {
  Phases job;
  const uint32_t phase = job.Run(200, 1, 16 << 10);
  const uint32_t steps = job.Run(200, 9000);
  for (int i = 0; i < 100; ++i) job.Run(200, 100, 64 << 10, steps);
  EXPECT_GE(job.MarksOf(phase), 64U);
}

bool HasPoint(const History& history, uint32_t clock) {
  return std::any_of(history.points().begin(), history.points().end(),
                     [&](const PointRecord& point) { return point.clock == clock; });
}

TEST(History, KeepsThePeakOfEachMemory) {
  Catalog catalog;
  const uint32_t host = catalog.Intern(ContextRecord{});
  const uint32_t device = catalog.Intern(ContextRecord{Domain::kDevice, 0, 0, 0, 0, 0, /*pool=*/1});
  History history;
  for (uint32_t clock = 1; clock <= 1000; ++clock) {
    history.Born(host, {clock == 333 ? 9000U : 1000U, 0});
    history.Born(device, {clock == 777 ? 20U : 10U, 0});
    history.AddPoint({});
    history.Died(host, clock, {clock == 333 ? 9000U : 1000U, 0}, false);
    history.Died(device, clock, {clock == 777 ? 20U : 10U, 0}, false);
  }
  history.Coarsen({}, &catalog);
  EXPECT_LT(history.points().size(), 10U);
  EXPECT_TRUE(HasPoint(history, 333));
  EXPECT_TRUE(HasPoint(history, 777));
}

TEST(History, KeepsTheLatestFailuresWithTheirPoints) {
  History history;
  for (uint32_t clock = 1; clock <= 1000; ++clock) {
    history.AddPoint({});
    if (clock % 3 == 0) history.AddFailure({clock});
    if (history.WantsCoarsening()) history.Coarsen({});
  }
  history.Coarsen({});
  EXPECT_EQ(history.failures().size(), 32U);
  EXPECT_EQ(history.failures().back().clock, 999U);
  for (const FailureRecord& failure : history.failures())
    EXPECT_TRUE(HasPoint(history, failure.clock));
}

TEST(History, ForgetsABlockThatNoPointSaw) {
  Job job(1);
  job.Allocate();
  job.Free();
  job.Pass();
  EXPECT_TRUE(job.history.changes().empty());
}

}  // namespace
}  // namespace tfleak
