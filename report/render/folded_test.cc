#include "report/render/folded.h"

#include <algorithm>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "report/render/example_report.h"

namespace tfleak {
namespace {

TEST(Folded, RunsFromPythonThroughStageAndKernelToNativeFrames) {
  Report report = LeakingReport();
  report.processes.front().by_stack.front().python_frames = {4};
  EXPECT_EQ(RenderFolded(report),
            "<module> (/home/ada/train.py:20);[stage] Map;"
            "[kernel] ResizeBilinear (node resize/ResizeBilinear);"
            "[libtensorflow_cc.so.2];tensorflow::ResizeOp::Compute 78800000\n");
}

TEST(Folded, LeavesOutStacksThatShrankAndNamesTheProcessAmongSeveral) {
  Report report = LeakingReport();
  report.processes.front().by_stack.front().live_bytes = -1;
  report.processes.push_back(BareProcess(7, Verdict::kLeak));
  report.processes.back().by_stack.emplace_back().live_bytes = 5;
  EXPECT_EQ(RenderFolded(report), "[process] pid 7;[unknown] 5\n");
}

TEST(Folded, HostileNamesAddNoFrameOrLine) {
  const std::string text = RenderFolded(LeakingReport(kHostileName));
  EXPECT_EQ(std::count(text.begin(), text.end(), ';'), 8);
  EXPECT_EQ(std::count(text.begin(), text.end(), '\n'), 1);
  EXPECT_THAT(text, ::testing::EndsWith("\\x3b\\x1b[31m\\x0aé\\xff 78800000\n"));
}

}  // namespace
}  // namespace tfleak
