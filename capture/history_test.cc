#include "capture/history.h"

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

TEST(History, RemembersTheLongestLoopsInsideTheChosenOne) {
  History history;
  MappedVector<LoopRecord> loops;
  loops.Push({1, 0, LoopKind::kUser, 0, 0, /*passes=*/10, /*entries=*/1, /*nanos=*/100});
  for (uint32_t id = 2; id <= 6; ++id) {
    loops.Push({id, 1, LoopKind::kUser, 0, 0, /*passes=*/1000, /*entries=*/7, /*nanos=*/id});
    for (uint64_t pass = 1; pass <= 1000; ++pass) {
      history.AddPoint({});
      history.AddMark({id, pass});
    }
  }
  history.Coarsen(loops);
  std::map<uint32_t, int> marks;
  for (const auto& mark : history.marks()) ++marks[mark.record.loop];
  EXPECT_EQ(marks[2] + marks[3], 0);
  for (const uint32_t id : {4, 5, 6}) {
    EXPECT_GE(marks[id], 32);
    EXPECT_LE(marks[id], 80);
  }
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
