#include "interpose/recording/quiet_calls.h"

#include "capture/mapped.h"
#include "gtest/gtest.h"

namespace tfleak {
namespace {

uint64_t Call(uint32_t number) { return Mix(0, number); }

// 0 if the pair is not remembered.
uint32_t StackAfter(const QuietCalls& calls, uint32_t last, uint32_t next) {
  const QuietCall* const found = calls.Find(Call(last), Call(next));
  return found == nullptr ? 0 : found->stack;
}

TEST(QuietCallsTest, ACallIsQuietOnlyAfterTheOneThatItFollowed) {
  QuietCalls calls;
  calls.Add({Call(1), Call(2), 7});
  EXPECT_EQ(StackAfter(calls, 1, 2), 7);
  EXPECT_EQ(StackAfter(calls, 2, 1), 0);
  for (uint32_t other = 3; other < 10000; ++other) {
    ASSERT_EQ(StackAfter(calls, other, 2), 0);
    ASSERT_EQ(StackAfter(calls, 1, other), 0);
  }
}

TEST(QuietCallsTest, BothBranchesAfterACallAreRememberedHoweverOftenOneIsAdded) {
  QuietCalls calls;
  calls.Add({Call(1), Call(2), 7});
  calls.Add({Call(1), Call(3), 8});
  calls.Add({Call(1), Call(3), 8});
  EXPECT_EQ(StackAfter(calls, 1, 2), 7);
  EXPECT_EQ(StackAfter(calls, 1, 3), 8);
}

TEST(QuietCallsTest, APassThatIsTooLongLosesPairsAndConfusesNone) {
  constexpr uint32_t kCalls = 10000;
  QuietCalls calls;
  for (uint32_t i = 1; i <= kCalls; ++i) calls.Add({Call(i), Call(i + 1), i});
  uint32_t remembered = 0;
  for (uint32_t i = 1; i <= kCalls; ++i) {
    const uint32_t stack = StackAfter(calls, i, i + 1);
    ASSERT_TRUE(stack == 0 || stack == i);
    remembered += stack == 0 ? 0 : 1;
  }
  EXPECT_GT(remembered, 2000);
}

}  // namespace
}  // namespace tfleak
