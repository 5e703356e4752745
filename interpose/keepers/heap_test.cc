#include "interpose/keepers/heap.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>
#include <vector>

namespace tfleak {
namespace {

TEST(Heap, FindsEveryBlockFromEitherEndAndNoneInTheGaps) {
  struct Run {
    uintptr_t begin;
    size_t size;
    size_t count;
  };
  for (unsigned seed = 0; seed < 10; ++seed) {
    std::mt19937_64 random(seed);
    std::vector<Run> runs;
    for (uintptr_t at = 0x7f000fff0000; runs.size() < 3000;) {
      const bool is_rare = random() % 100 == 0;
      runs.push_back(
          {at, 8 * (1 + random() % (is_rare ? 100000 : 6)), random() % 9 == 0 ? 20U : 1U});
      at += runs.back().size * runs.back().count + 8 * (1 + random() % (is_rare ? 1 << 24 : 2));
    }
    std::shuffle(runs.begin(), runs.end(), random);
    Heap heap;
    for (const Run& run : runs) heap.Add(run.begin, run.size, run.count);
    heap.Index();
    for (const Run& run : runs) {
      const uintptr_t end = run.begin + run.size * run.count;
      ASSERT_EQ(heap.Find(run.begin).begin, run.begin);
      ASSERT_EQ(heap.Find(end - 1).begin, end - run.size);
      ASSERT_EQ(heap.Get(heap.Find(end - 1).id).begin, end - run.size);
      ASSERT_EQ(heap.Find(run.begin - 1).id + heap.Find(end).id, 0U);
    }
    EXPECT_EQ(heap.Find(UINTPTR_MAX).id, 0U);
  }
}

TEST(Heap, DropsABlockThatOverlapsAnother) {
  Heap heap;
  heap.Add(4096, 100);
  heap.Add(4160, 100);
  heap.Index();
  EXPECT_EQ(heap.end(), 2U);
  EXPECT_EQ(heap.Find(4200).id, 0U);
}

}  // namespace
}  // namespace tfleak
