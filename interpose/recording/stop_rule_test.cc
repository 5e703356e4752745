#include "interpose/recording/stop_rule.h"

#include <map>
#include <vector>

#include "gtest/gtest.h"

namespace tfleak {
namespace {

constexpr uint64_t kCount = 20;

// A program whose loops the test turns by hand.
class Job final : public LoopInspector {
 public:
  explicit Job(uint32_t named = 0) : rule(kCount, named != 0), named_(named) {}

  // A `length` of -1 cannot be read.
  uint32_t AddLoop(LoopKind kind, uint32_t parent = 0, int64_t length = -1) {
    loops_.push_back({static_cast<uint32_t>(loops_.size() + 1), parent, kind});
    lengths_[loops_.size()] = length;
    return loops_.size();
  }

  // Enters the loop and makes so many passes, or fewer if the rule has anything to say. An
  // outermost loop goes on where it was.
  StopRule::Decision Run(uint32_t loop, uint64_t passes, bool trains = false) {
    if (loops_[loop - 1].parent != 0 || loops_[loop - 1].entries == 0) ++loops_[loop - 1].entries;
    for (uint64_t i = 0; i < passes; ++i, updates_ += trains ? 1 : 0) {
      ++loops_[loop - 1].passes;
      const auto decision =
          rule.PassBegan({loops_.data(), loop, true, on_main_thread, updates_}, *this);
      if (decision != StopRule::kGoOn) return decision;
    }
    return StopRule::kGoOn;
  }

  uint64_t Passes(uint32_t loop) const { return loops_[loop - 1].passes; }
  bool IsNamed(const LoopRecord& loop) override { return loop.id == named_; }
  int64_t PassesLeft(const LoopRecord& loop) override {
    return lengths_[loop.id] < 0 ? -1 : lengths_[loop.id] - static_cast<int64_t>(loop.passes);
  }

  StopRule rule;
  bool on_main_thread = true;

 private:
  uint32_t named_;
  std::vector<LoopRecord> loops_;
  std::map<uint32_t, int64_t> lengths_;
  uint64_t updates_ = 0;
};

TEST(StopRuleTest, ALoopStopsAfterItsLastPassAndMarksAtTheNext) {
  for (const LoopKind kind : {LoopKind::kUser, LoopKind::kMarks}) {
    Job job;
    const uint32_t loop = job.AddLoop(kind);
    EXPECT_EQ(job.Run(loop, 100), StopRule::kStop);
    EXPECT_EQ(job.Passes(loop), kind == LoopKind::kMarks ? kCount + 1 : kCount);
    EXPECT_EQ(job.rule.counted(), loop);
  }
}

TEST(StopRuleTest, AnOuterLoopThatMayReachTheCountKeepsIt) {
  for (const int64_t length : {int64_t{-1}, int64_t{kCount}}) {
    Job job;
    const uint32_t outer = job.AddLoop(LoopKind::kUser, 0, length);
    const uint32_t inner = job.AddLoop(LoopKind::kUser, outer);
    job.Run(outer, 1);
    EXPECT_EQ(job.Run(inner, 100, true), StopRule::kLeaveToOuterLoop);
    EXPECT_EQ(job.Run(inner, 100, true), StopRule::kGoOn);
    EXPECT_EQ(job.Run(outer, 100), StopRule::kStop);
  }
}

TEST(StopRuleTest, InAShortOuterLoopOnlyTrainingIsStoppedWithoutALookAtFiles) {
  for (const bool trains : {true, false}) {
    Job job;
    const uint32_t outer = job.AddLoop(LoopKind::kUser, 0, kCount - 1);
    job.Run(outer, 1);
    EXPECT_EQ(job.Run(job.AddLoop(LoopKind::kUser, outer), 100, trains),
              trains ? StopRule::kStop : StopRule::kStopUnlessWriting);
  }
}

TEST(StopRuleTest, AFrameworksBatchesAreCountedAcrossItsEpochsUnlessTheyAreFew) {
  for (const uint64_t batches : {9, 4}) {
    Job job;
    const uint32_t epochs = job.AddLoop(LoopKind::kLibrary);
    const uint32_t steps = job.AddLoop(LoopKind::kLibrary, epochs);
    while (job.Run(epochs, 1) == StopRule::kGoOn && job.Run(steps, batches) == StopRule::kGoOn) {
    }
    EXPECT_EQ(job.rule.counted(), batches == 9 ? steps : epochs);
    EXPECT_EQ(job.Passes(job.rule.counted()), kCount);
  }
}

TEST(StopRuleTest, ALoopBesideTheMainThreadsMayBeSavingAFile) {
  Job job;
  job.Run(job.AddLoop(LoopKind::kUser), 3, true);
  job.on_main_thread = false;
  const uint32_t saver = job.AddLoop(LoopKind::kUser);
  EXPECT_EQ(job.Run(saver, 100), StopRule::kStopUnlessWriting);
  job.rule.Exclude(saver);
  EXPECT_EQ(job.Run(saver, 100), StopRule::kGoOn);
  EXPECT_EQ(job.rule.counted(), 0);
}

TEST(StopRuleTest, MarksOutrankLoopsAndANameOutranksBoth) {
  Job marked;
  marked.Run(marked.AddLoop(LoopKind::kMarks), 1);
  EXPECT_EQ(marked.Run(marked.AddLoop(LoopKind::kUser), 100), StopRule::kGoOn);

  Job named(3);
  EXPECT_EQ(named.Run(named.AddLoop(LoopKind::kMarks), 100), StopRule::kGoOn);
  EXPECT_EQ(named.Run(named.AddLoop(LoopKind::kUser), 100), StopRule::kGoOn);
  EXPECT_FALSE(named.rule.found_named_loop());
  EXPECT_EQ(named.Run(named.AddLoop(LoopKind::kUser, 2), 100), StopRule::kStop);
}

TEST(StopRuleTest, ThereIsNoSecondStopAfterOneThatWasCaught) {
  Job job;
  const uint32_t loop = job.AddLoop(LoopKind::kUser);
  job.Run(loop, 100);
  EXPECT_EQ(job.Run(loop, 1), StopRule::kStop);
  job.rule.GiveUp();
  EXPECT_EQ(job.Run(loop, 100), StopRule::kGoOn);
}

}  // namespace
}  // namespace tfleak
