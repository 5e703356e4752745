#include "interpose/recording/recent_contexts.h"

#include "gtest/gtest.h"

namespace tfleak {
namespace {

// Asks for the ids from 1 to `count`, and gives how many had to be looked up.
uint32_t CountMisses(RecentContexts& recent, uint32_t count) {
  uint32_t misses = 0;
  for (uint32_t id = 1; id <= count; ++id) {
    const auto find = [&] {
      ++misses;
      return id;
    };
    EXPECT_EQ(recent.Get(Mix(0, id), find), id);
  }
  return misses;
}

TEST(RecentContextsTest, ALoopThatFitsIsLookedUpOnce) {
  RecentContexts recent(8);
  EXPECT_EQ(CountMisses(recent, 100), 100);
  EXPECT_EQ(CountMisses(recent, 100), 0);
}

TEST(RecentContextsTest, ALoopThatIsTooLargeStillGetsTheRightIds) {
  RecentContexts recent(2);
  CountMisses(recent, 1000);
  EXPECT_GT(CountMisses(recent, 1000), 980);
}

TEST(RecentContextsTest, AFailedLookupIsTriedAgain) {
  RecentContexts recent(2);
  EXPECT_EQ(recent.Get(5, [] { return 0U; }), 0);
  EXPECT_EQ(recent.Get(5, [] { return 7U; }), 7);
}

}  // namespace
}  // namespace tfleak
