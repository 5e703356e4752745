#include "symbolize/call_chain.h"

#include "gtest/gtest.h"

namespace tfleak {
namespace {

int LineOfCache(std::string_view source) {
  return FindCallInChain(source, {"repeat", "map", "cache", "batch"}, 2);
}

TEST(FindCallInChain, ChoosesByTheNeighbours) {
  EXPECT_EQ(LineOfCache("a = x.map(f).cache().repeat()\nb = x.repeat().map(f).cache()\n"), 2);
  EXPECT_EQ(LineOfCache("v = v.cache()\nd = d.map(f)\nd = d.cache()\nd = (d\n  .batch(2))\n"), 3);
}

TEST(FindCallInChain, GivesNothingUnlessOneLineFitsBest) {
  EXPECT_EQ(LineOfCache("a = x.map(f).cache()\nb = y.map(f).cache()\n"), 0);
  EXPECT_EQ(LineOfCache("x.cache_clear()  # x.cache()\nprint('.cache(')\nx.cache"), 0);
}

}  // namespace
}  // namespace tfleak
