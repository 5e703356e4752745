#include "interpose/recording/free_memory.h"

#include "gtest/gtest.h"
#include "interpose/system/system.h"

namespace tfleak {
namespace {

constexpr int64_t kGiB = int64_t{1} << 30;
// A sample that stands for 512 blocks of 64 bytes.
constexpr Weight kSample = {32768, 32768.0F * (32768 - 64)};

TEST(FreeMemoryGaugeTest, DoesNotAskWhileMillionsOfBlocksHaveDiedUnreplaced) {
  FreeMemoryGauge gauge;
  for (int i = 0; i < 8000; ++i) gauge.Count(kSample, 1);
  EXPECT_TRUE(gauge.IsQuickToAsk());
  for (int i = 0; i < 4000; ++i) gauge.Count(kSample, -1);
  EXPECT_FALSE(gauge.IsQuickToAsk());
  for (int i = 0; i < 4000; ++i) gauge.Count(kSample, 1);
  EXPECT_TRUE(gauge.IsQuickToAsk());
}

TEST(FreeMemoryGaugeTest, ChurnLeavesNoChunks) {
  FreeMemoryGauge gauge;
  for (int i = 0; i < 100000; ++i) gauge.Count({4 << 20, 1.759e13F}, i % 2 == 0 ? 1 : -1);
  EXPECT_TRUE(gauge.IsQuickToAsk());
}

TEST(FreeMemoryGaugeTest, FollowsRssAfterASlowAnswer) {
  FreeMemoryGauge gauge;
  gauge.Answered({1000, 100000, false}, 50 * kMillisecond, 5000);
  EXPECT_FALSE(gauge.IsQuickToAsk());
  gauge.Extrapolate(7000);
  EXPECT_EQ(gauge.free_bytes(), 3000);
  EXPECT_EQ(gauge.extrapolated_bytes(), 2000);
}

TEST(FreeMemoryGaugeTest, AnAnswerStandsUntilTheUnexplainedPartMovesEitherWay) {
  FreeMemoryGauge gauge;
  gauge.Answered({kGiB, 1, false}, 0, kGiB);
  EXPECT_FALSE(gauge.MayHaveMoved(kGiB + 100000));
  EXPECT_TRUE(gauge.MayHaveMoved(kGiB + 4000000));
  EXPECT_TRUE(gauge.MayHaveMoved(kGiB - 4000000));
}

TEST(FreeMemoryGaugeTest, AnInferredFigureDoesNotStandWhenTheHeapHasFilledAgain) {
  FreeMemoryGauge gauge;
  gauge.Answered({1000, 1, false}, 0, 5000);
  gauge.Extrapolate(kGiB);
  EXPECT_TRUE(gauge.MayHaveMoved(5000));
}

TEST(FreeMemoryGaugeTest, RestoresTheBitsThatOldGlibcDrops) {
  FreeMemoryGauge gauge;
  for (const int64_t gibibytes : {1, 3, 5, 14, 9, 3, 0}) {
    const int64_t bytes = gibibytes * kGiB + 12345;
    gauge.Answered({static_cast<uint32_t>(bytes), 0, true}, 0, bytes - gibibytes * kGiB / 10);
    EXPECT_EQ(gauge.free_bytes(), bytes);
  }
}

}  // namespace
}  // namespace tfleak
