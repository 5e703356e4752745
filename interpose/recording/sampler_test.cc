#include "interpose/recording/sampler.h"

#include <cfenv>
#include <cmath>

#include "gtest/gtest.h"
#include "interpose/system/system.h"

namespace tfleak {
namespace {

struct Estimate {
  double truth = 0;
  double bytes = 0;
  double variance = 0;
  int samples = 0;

  void Allocate(size_t size) {
    const Weight weight = PassesUnsampled(size) ? Weight{} : DrawSample(size);
    truth += static_cast<double>(size);
    bytes += static_cast<double>(weight.bytes);
    variance += weight.variance;
    samples += weight.bytes != 0 ? 1 : 0;
  }

  double Deviations() const { return std::abs(bytes - truth) / std::sqrt(variance + 1); }
};

class SamplerTest : public testing::Test {
 protected:
  SamplerTest() { this_thread.sampler = {{}, {}, /*random=*/1}; }
};

TEST_F(SamplerTest, IsUnbiasedForEachSizeInARepeatingPattern) {
  const SamplingBudget budget(32768, false);
  constexpr size_t kSizes[] = {16, 1008, 1024, 1025, 16384, 32768, 262144, 300000};
  Estimate estimates[std::size(kSizes)];
  for (int pass = 0; pass < 400000; ++pass) {
    for (size_t i = 0; i < std::size(kSizes); ++i) estimates[i].Allocate(kSizes[i]);
  }
  for (const Estimate& estimate : estimates) {
    EXPECT_GT(estimate.samples, 100);
    EXPECT_LT(estimate.Deviations(), 4) << estimate.truth;
  }
}

TEST_F(SamplerTest, IsUnbiasedWhileTheMeanChanges) {
  Estimate small;
  Estimate large;
  for (int pass = 0; pass < 100000; ++pass) {
    const SamplingBudget budget(pass % 2 == 0 ? 2000 : 50000, false);
    for (int i = 0; i < 10; ++i) {
      small.Allocate(500);
      large.Allocate(5000);
    }
  }
  EXPECT_LT(small.Deviations(), 4);
  EXPECT_LT(large.Deviations(), 4);
}

TEST_F(SamplerTest, ItsVarianceGivesIntervalsThatCover) {
  const SamplingBudget budget(4096, false);
  int covered = 0;
  for (int trial = 0; trial < 1000; ++trial) {
    Estimate estimate;
    for (int i = 0; i < 500; ++i) estimate.Allocate(2000);
    covered += estimate.Deviations() < 1.96 ? 1 : 0;
  }
  EXPECT_NEAR(covered, 950, 25);
}

TEST_F(SamplerTest, AMeanOfZeroTakesEveryBlockAndStoppingTakesNone) {
  const SamplingBudget budget(0, true);
  Estimate estimate;
  for (size_t size = 1; size <= 5000; ++size) estimate.Allocate(size);
  EXPECT_EQ(estimate.bytes, estimate.truth);
  SamplingBudget::StopSampling();
  for (size_t size = 1; size <= 5000; ++size) estimate.Allocate(size);
  EXPECT_EQ(estimate.samples, 5000);
}

void Storm(SamplingBudget& budget, int size_class) {
  for (int i = 0; i < 1280; ++i) {
    budget.CountDeath(size_class);
    budget.CountBirth(size_class, 0);
  }
}

TEST_F(SamplerTest, NeitherGrowthNorFreeingAPileCoarsensButRefillingItQuicklyDoes) {
  SamplingBudget budget(1000, true);
  for (int i = 0; i < 5000; ++i) budget.CountBirth(0, 0);
  for (int i = 0; i < 5000; ++i) budget.CountDeath(0);
  for (uint64_t i = 0; i < 1000; ++i) budget.CountBirth(0, i * 2 * kMillisecond);
  EXPECT_EQ(budget.SmallBlockMean(), 1000);
  for (int i = 0; i < 1000; ++i) budget.CountBirth(0, 2 * kSecond);
  EXPECT_GT(budget.SmallBlockMean(), 1000);
}

TEST_F(SamplerTest, AStormCoarsensOnlyItsOwnSizeClassAndOnlyWhileItLasts) {
  const auto samples = [](size_t size) {
    Estimate estimate;
    for (int i = 0; i < 1000; ++i) estimate.Allocate(size);
    return estimate.samples;
  };
  SamplingBudget budget(1000, true);
  Storm(budget, SizeClass(16000));
  EXPECT_LT(samples(16000), 200);
  EXPECT_GT(samples(100000), 990);
  for (uint64_t second = 1; second <= 10; ++second) budget.Review(0, second * kSecond);
  EXPECT_EQ(samples(16000), 1000);
  budget.Review(200000, 11 * kSecond);
  EXPECT_TRUE(budget.crowded());
  EXPECT_LT(samples(16000), 200);
}

TEST_F(SamplerTest, KeepingFineUndoesAStormAndIgnoresTheNext) {
  SamplingBudget budget(1000, true);
  const auto storm = [&] {
    Storm(budget, 0);
    return budget.SmallBlockMean();
  };
  EXPECT_GT(storm(), 1000);
  budget.KeepFine(true);
  EXPECT_EQ(storm(), 1000);
  budget.KeepFine(false);
  EXPECT_GT(storm(), 1000);
}

TEST_F(SamplerTest, SmallBlocksAreSampledMoreFinelyWhileASmallGrowthLasts) {
  SamplingBudget budget(1000, true);
  Storm(budget, 0);
  const uint64_t coarse = budget.SmallBlockMean();
  budget.SetGrowth(1 << 20);
  EXPECT_EQ(budget.SmallBlockMean(), coarse / 16);
  budget.SetGrowth(int64_t{1} << 40);
  EXPECT_EQ(budget.SmallBlockMean(), coarse);
  budget.SetGrowth(0);
  EXPECT_EQ(budget.SmallBlockMean(), coarse);
}

TEST_F(SamplerTest, SoAreLargeBlocks) {
  SamplingBudget budget(kDefaultSampleBytes, true);
  constexpr size_t kSize = 64 << 10;
  const auto samples = [&] {
    Estimate estimate;
    for (int i = 0; i < 1000; ++i) estimate.Allocate(kSize);
    return estimate.samples;
  };
  Storm(budget, SizeClass(kSize));
  EXPECT_LT(samples(), 500);
  budget.SetGrowth(1 << 20);
  EXPECT_GT(samples(), 800);
}

TEST_F(SamplerTest, NoStormHidesABlockOfAMebibyte) {
  SamplingBudget budget(kDefaultSampleBytes, true);
  Storm(budget, SizeClass(1 << 20));
  Estimate estimate;
  for (int i = 0; i < 1000; ++i) estimate.Allocate(1 << 20);
  EXPECT_EQ(estimate.samples, 1000);
}

TEST_F(SamplerTest, AnImpossibleSizeRaisesNoFloatingPointException) {
  const SamplingBudget budget(32768, false);
  std::feclearexcept(FE_ALL_EXCEPT);
  for (int bits = 0; bits < 64; ++bits) DrawSample(SIZE_MAX >> bits);
  EXPECT_EQ(std::fetestexcept(FE_ALL_EXCEPT & ~FE_INEXACT), 0);
}

}  // namespace
}  // namespace tfleak
