#include "capture/mapped.h"

#include <map>
#include <random>

#include "gtest/gtest.h"

namespace tfleak {
namespace {

TEST(MappedIndex, AgreesWithAMapThroughGrowthAndErasure) {
  std::mt19937_64 random(1);  // NOLINT(bugprone-random-generator-seed): to be repeatable.
  MappedIndex index;
  std::map<uint64_t, uint32_t> model;
  for (uint32_t i = 1; i < 100000; ++i) {
    const uint64_t key = 1 + random() % 20000;
    ASSERT_EQ(index.Find(key), model.count(key) != 0 ? model[key] : 0);
    if (random() % 3 == 0) {
      index.Erase(key);
      model.erase(key);
    } else {
      index.Set(key, model[key] = i);
    }
  }
  EXPECT_EQ(index.size(), model.size());
}

TEST(MappedVector, KeepsItsElementsAsItGrowsAndAccountsForItsMemory) {
  const uint64_t before = OwnBytes();
  {
    MappedVector<uint32_t> numbers;
    for (uint32_t i = 0; i < 102400; ++i) numbers.Push(i);
    numbers.RemoveIf([](uint32_t number) { return number % 2 == 1; });
    numbers.Insert(1, 7);
    EXPECT_EQ(numbers[1], 7U);
    EXPECT_EQ(numbers.back(), 102398U);
    EXPECT_EQ(OwnBytes() - before, 409600U);
  }
  EXPECT_EQ(OwnBytes(), before);
}

TEST(MappedVector, StaysAsItWasWhenTheKernelRefuses) {
  MappedVector<char> bytes;
  bytes.Push('a');
  EXPECT_FALSE(bytes.Resize(size_t{1} << 60));
  EXPECT_TRUE(OutOfMemory());
  EXPECT_EQ(bytes.size(), 1U);
  EXPECT_EQ(bytes[0], 'a');
}

}  // namespace
}  // namespace tfleak
