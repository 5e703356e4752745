#include "interpose/recording/mark_schedule.h"

#include <algorithm>

#include "gtest/gtest.h"

namespace tfleak {
namespace {

constexpr LoopTraits kDriver = {true, false};
constexpr LoopTraits kInner = {false, false};

int CountMarks(LoopTraits traits, uint64_t passes, uint64_t nanos_per_pass) {
  MarkSchedule schedule;
  int marks = 0;
  for (LoopRecord loop{1}; ++loop.passes <= passes;) {
    const uint64_t now = loop.passes * nanos_per_pass;
    marks += schedule.PassBegan(loop, traits, now, now).mark ? 1 : 0;
  }
  return marks;
}

TEST(MarkScheduleTest, EachEarlyPassIsMarked) { EXPECT_EQ(CountMarks(kDriver, 127, 1), 127); }

TEST(MarkScheduleTest, AFastLoopGetsEquallyManyMarksInEachDoubling) {
  EXPECT_EQ(CountMarks(kDriver, 1 << 16, 1) - CountMarks(kDriver, 1 << 15, 1), 64);
}

TEST(MarkScheduleTest, OnlyALoopThatDrivesTheJobIsMarkedByTime) {
  EXPECT_EQ(CountMarks(kDriver, 5000, kSecond), 5000);
  EXPECT_EQ(CountMarks(kInner, 5000, kSecond), CountMarks(kInner, 5000, 1));
}

TEST(MarkScheduleTest, AShortPhaseAfterALongOneGetsMarksFromItsFirstPass) {
  MarkSchedule schedule;
  LoopRecord loop{2, 1};
  const auto marks_in_run = [&](int passes) {
    int marks = 0;
    for (++loop.entries; passes > 0; --passes) {
      ++loop.passes;
      marks += schedule.PassBegan(loop, kDriver, 1, 1).mark ? 1 : 0;
    }
    return marks;
  };
  marks_in_run(100000);
  EXPECT_EQ(marks_in_run(1), 1);
  EXPECT_NEAR(marks_in_run(150), 30, 10);
}

TEST(MarkScheduleTest, AKilledLoopLosesLittleAndALongOneWritesRarely) {
  MarkSchedule schedule;
  uint64_t synced = 0;
  int syncs = 0;
  for (LoopRecord loop{1}; ++loop.passes <= 10000;) {
    if (schedule.PassBegan(loop, kDriver, loop.passes * kMillisecond, synced * kMillisecond).sync) {
      synced = loop.passes;
      ++syncs;
    }
    ASSERT_LE(loop.passes - synced, std::clamp<uint64_t>(loop.passes / 16, 8, 100));
  }
  EXPECT_LT(syncs, 150);
}

TEST(MarkScheduleTest, OnlyALateMarkThatIsNotWrittenAtOnceIsRoutine) {
  MarkSchedule schedule;
  EXPECT_FALSE(schedule.PassBegan({1, 0, LoopKind::kUser, 0, 0, 8}, kDriver, 1, 1).routine);
  EXPECT_TRUE(schedule.PassBegan({1, 0, LoopKind::kUser, 0, 0, 100}, kDriver, 1, 1).routine);
  EXPECT_FALSE(schedule.PassBegan({1, 0, LoopKind::kUser, 0, 0, 101}, kDriver, kSecond, 1).routine);
  const LoopRecord second_phase{2, 1, LoopKind::kUser, 0, 0, 5000, 2};
  EXPECT_FALSE(schedule.PassBegan(second_phase, kDriver, kSecond, kSecond).routine);
}

TEST(MarkScheduleTest, IterationsAreTheDriversPassesUntilThereAreExplicitMarks) {
  MarkSchedule schedule;
  const auto between = [&](uint32_t id, LoopKind kind, uint64_t pass, LoopTraits traits) {
    return schedule.PassBegan({id, 0, kind, 0, 0, pass}, traits, 0, 0).between;
  };
  EXPECT_FALSE(between(1, LoopKind::kUser, 1, kDriver));
  EXPECT_TRUE(between(1, LoopKind::kUser, 2, kDriver));
  EXPECT_FALSE(between(2, LoopKind::kLibrary, 2, kInner));
  EXPECT_TRUE(between(3, LoopKind::kMarks, 2, kDriver));
  EXPECT_FALSE(between(1, LoopKind::kUser, 3, kDriver));
}

}  // namespace
}  // namespace tfleak
