#include "interpose/recording/mark_schedule.h"

#include "gtest/gtest.h"

namespace tfleak {
namespace {

constexpr LoopTraits kDriver = {true, false};
constexpr LoopTraits kInner = {false, false};

int CountMarks(LoopTraits traits, uint64_t passes, uint64_t nanos_per_pass) {
  MarkSchedule schedule;
  int marks = 0;
  for (LoopRecord loop{1}; ++loop.passes <= passes;) {
    marks += schedule.PassBegan(loop, traits, loop.passes * nanos_per_pass).mark ? 1 : 0;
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

TEST(MarkScheduleTest, IterationsAreTheDriversPassesUntilThereAreExplicitMarks) {
  MarkSchedule schedule;
  const auto between = [&](uint32_t id, LoopKind kind, uint64_t pass, LoopTraits traits) {
    return schedule.PassBegan({id, 0, kind, 0, 0, pass}, traits, 0).between;
  };
  EXPECT_FALSE(between(1, LoopKind::kUser, 1, kDriver));
  EXPECT_TRUE(between(1, LoopKind::kUser, 2, kDriver));
  EXPECT_FALSE(between(2, LoopKind::kLibrary, 2, kInner));
  EXPECT_TRUE(between(3, LoopKind::kMarks, 2, kDriver));
  EXPECT_FALSE(between(1, LoopKind::kUser, 3, kDriver));
}

}  // namespace
}  // namespace tfleak
