#include "report/analysis/pipelines.h"

#include "gtest/gtest.h"

namespace tfleak {
namespace {

// The path of a map that feeds a prefetch, from their counts.
StagePath PathOfMap(StageCountRecord map, StageCountRecord prefetch) {
  Capture capture;
  for (const char* path : {"Iterator::Prefetch", "Iterator::Prefetch::Map"}) {
    capture.stages.push_back({static_cast<uint32_t>(capture.strings.size())});
    capture.strings.emplace_back(path);
  }
  capture.stage_counts = {{}, prefetch, map};
  Symbolizer symbolizer(testing::TempDir());
  return TracePipelines(capture, Stacks(capture, symbolizer)).back();
}

// Of so many epochs that are over, and the present one.
StageCountRecord Epochs(uint64_t past, uint64_t elements_each, uint64_t present) {
  return {0, past * elements_each + present, past, past * elements_each};
}

TEST(Pipelines, WhatPastEpochsThrewAwayIsNotInTheBuffer) {
  const StagePath path = PathOfMap(Epochs(9, 70, 70), Epochs(9, 30, 30));
  EXPECT_EQ(path.buffered, 40);
  EXPECT_EQ(path.delivered, 300);
  EXPECT_EQ(path.delivered_in_one_reading, 30);
  EXPECT_TRUE(path.passes_most_on);
}

TEST(Pipelines, EpochsThatDrainedTheBufferDoNotHideThatItIsFullNow) {
  EXPECT_EQ(PathOfMap(Epochs(9, 100, 70), Epochs(9, 100, 30)).buffered, 40);
}

TEST(Pipelines, ALastPeekDoesNotHideHowFullTheBufferWas) {
  const StagePath path = PathOfMap(Epochs(1, 900, 1), Epochs(1, 100, 1));
  EXPECT_EQ(path.buffered, 800);
  EXPECT_FALSE(path.passes_most_on);
}

TEST(Pipelines, AnInputThatIsBegunAnewByItselfLeavesTheCountWhole) {
  EXPECT_EQ(PathOfMap(Epochs(9, 100, 40), Epochs(0, 0, 900)).buffered, 40);
}

}  // namespace
}  // namespace tfleak
