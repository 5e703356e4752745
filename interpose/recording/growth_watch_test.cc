#include "interpose/recording/growth_watch.h"

#include <random>

#include "gtest/gtest.h"

namespace tfleak {
namespace {

// The share of ten seconds of passes in which it sees growth.
template <typename Live, typename Rss>
double ShareGrowing(Live live, Rss rss) {
  GrowthWatch watch;
  int growing = 0;
  for (int64_t pass = 1; pass <= 1000; ++pass) {
    watch.Observe(pass * 10 * kMillisecond, live(pass), rss(pass));
    growing += watch.Growth() != 0 ? 1 : 0;
  }
  return growing / 1000.0;
}

TEST(GrowthWatchTest, SeesASteadyRiseOfEitherMeasure) {
  const auto flat = [](int64_t) { return 0; };
  const auto rising = [](int64_t pass) { return pass * 10000; };
  EXPECT_GT(ShareGrowing(rising, flat), 0.98);
  EXPECT_GT(ShareGrowing(flat, rising), 0.98);
}

TEST(GrowthWatchTest, NoiseAndWarmUpSoonCountForNothing) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): to be repeatable.
  const auto noisy = [&](int64_t) { return random() % 10000000; };
  const auto warming = [](int64_t pass) { return std::min<int64_t>(pass, 20) * 1000000; };
  EXPECT_LT(ShareGrowing(noisy, warming), 0.1);
}

}  // namespace
}  // namespace tfleak
