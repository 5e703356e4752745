#include "interpose/recording/gauges.h"

#include <sys/mman.h>

#include <cstring>

#include "gtest/gtest.h"
#include "interpose/system/raw_memory.h"

namespace tfleak {
namespace {

// Older kernels update a process's RSS in batches, so each step is far larger than those.
constexpr int64_t kStep = 16 << 20;
constexpr size_t kBytes = 4 * kStep;

class GaugesTest : public testing::Test {
 protected:
  GaugesTest() { Settle(); }
  ~GaugesTest() override { UnmapPages(pages_, kBytes); }

  void Settle() {
    for (int i = 0; i < 200; ++i) Rss(false);
  }

  void Grow() {
    std::memset(pages_ + touched_, 1, kStep);
    touched_ += kStep;
  }

  int64_t Rss(bool routine) {
    PointRecord point;
    gauges_.Measure(0, routine, mappings_, point);
    return static_cast<int64_t>(point.rss);
  }

  char* pages_ = static_cast<char*>(MapPages(kBytes));
  size_t touched_ = 0;
  History history_;
  Mappings mappings_{history_};
  Gauges gauges_;
};

TEST_F(GaugesTest, RoutinePointsRepeatALevelRssAndFollowARisingOne) {
  const int64_t level = Rss(true);
  Grow();
  EXPECT_EQ(Rss(true), level);
  EXPECT_GT(Rss(false), level + kStep / 2);
  for (int i = 0; i < 40; ++i) Rss(true);  // A pause between two steps.
  Grow();
  EXPECT_GT(Rss(true), level + 3 * kStep / 2);
}

TEST_F(GaugesTest, RoutinePointsFollowAFallingRss) {
  Grow();
  Grow();
  Settle();
  madvise(pages_, kStep, MADV_DONTNEED);
  const int64_t lower = Rss(false);
  madvise(pages_ + kStep, kStep, MADV_DONTNEED);
  EXPECT_LT(Rss(true), lower - kStep / 2);
}

TEST_F(GaugesTest, ANewMappingIsMeasuredAtARoutinePoint) {
  Grow();
  mappings_.Add(AddressOf(pages_), kBytes, 1);
  Rss(true);
  EXPECT_EQ(mappings_.resident_bytes(), kStep);
}

TEST_F(GaugesTest, AnOldSmallMappingIsMeasuredAgainWhenRssMoves) {
  mappings_.Add(AddressOf(pages_), 1 << 20, 1);
  Settle();
  EXPECT_EQ(mappings_.resident_bytes(), 0);
  Grow();
  Rss(false);
  EXPECT_EQ(mappings_.resident_bytes(), 1 << 20);
}

}  // namespace
}  // namespace tfleak
