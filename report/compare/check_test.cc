#include "report/compare/check.h"

#include "gmock/gmock.h"
#include "report/compare/test_reports.h"

namespace tfleak {
namespace {

using ::testing::ElementsAre;

Outcome OutcomeOf(std::vector<ProcessReport> processes, std::optional<uint64_t> limit,
                  const std::vector<Suppression>& rules = {}) {
  return Check(ReportOf(std::move(processes)), limit, rules).outcome;
}

ProcessReport Leaking() { return Process(Verdict::kLeak, {Leak("tensors-kept", 23, 100000)}); }

TEST(CheckTest, TheWholeIntervalMustLieOnOneSideOfTheLimit) {
  EXPECT_EQ(OutcomeOf({Leaking()}, 80000), Outcome::kFail);
  EXPECT_EQ(OutcomeOf({Leaking()}, 105000), Outcome::kUndecided);
  EXPECT_EQ(OutcomeOf({Leaking()}, 120000), Outcome::kPass);
}

TEST(CheckTest, GrowthTooSmallForALeakCountsAgainstALimit) {
  const ProcessReport healthy = Process(Verdict::kHealthy, {Leak("python-objects", 9, 500)});
  EXPECT_EQ(OutcomeOf({healthy}, 100), Outcome::kFail);
  EXPECT_EQ(OutcomeOf({healthy}, std::nullopt), Outcome::kPass);
  EXPECT_EQ(OutcomeOf({Leaking()}, std::nullopt), Outcome::kFail);
}

TEST(CheckTest, AnInconclusiveRunNeverPasses) {
  EXPECT_EQ(OutcomeOf({Process(Verdict::kInconclusive)}, 1 << 30, {{"", "*"}}),
            Outcome::kUndecided);
  EXPECT_EQ(OutcomeOf({Idler()}, std::nullopt), Outcome::kUndecided);
  EXPECT_EQ(OutcomeOf({Process(Verdict::kInconclusive), Leaking()}, 0), Outcome::kFail);
}

TEST(CheckTest, AHelperDoesNotSpoilAHealthyJob) {
  EXPECT_EQ(OutcomeOf({Idler(), Process(Verdict::kHealthy)}, 1000), Outcome::kPass);
}

TEST(CheckTest, AnUnreadableFileForbidsAPass) {
  Report report = ReportOf({Process(Verdict::kHealthy)});
  report.warnings = {"7.tfleak is damaged"};
  EXPECT_EQ(Check(report, 1000, {}).outcome, Outcome::kUndecided);
}

TEST(CheckTest, ALeakWithNoLoopCannotPassALimitPerIteration) {
  ProcessReport process = Leaking();
  process.loops[0].iterations.source = IterationSource::kTime;
  EXPECT_EQ(OutcomeOf({process}, 1 << 30), Outcome::kUndecided);
}

TEST(CheckTest, DevicesAreJudgedApartFromTheHost) {
  Finding finding = Leak("tensors-kept", 23, 100000);
  finding.device = "GPU:0";
  ProcessReport process = Process(Verdict::kHealthy);
  Judgement& device = process.loops[0].memories.emplace_back(Leaking().loops[0].memories[0]);
  device.device = finding.device;
  device.findings = {finding};
  const CheckResult result = Check(ReportOf({process}), 1000, {});
  EXPECT_EQ(result.outcome, Outcome::kFail);
  EXPECT_EQ(result.checked.front().device, "GPU:0");
  EXPECT_EQ(OutcomeOf({process}, 1000, {{"cause", "tensors-kept"}}), Outcome::kPass);
}

TEST(CheckTest, ASuppressionForOneLoopLeavesTheLeakOfAnother) {
  ProcessReport process = Leaking();
  process.loops.push_back(Process(Verdict::kLeak, {Leak("retracing", 40, 50000)}).loops[0]);
  process.loops[1].memories[0].speaks_for_memory = false;
  EXPECT_EQ(OutcomeOf({process}, std::nullopt, {{"cause", "tensors-kept"}}), Outcome::kFail);
  EXPECT_EQ(OutcomeOf({process}, std::nullopt, {{"line", "train.py:*"}}), Outcome::kPass);
}

TEST(CheckTest, TheErrorOfSuppressedGrowthIsNotCounted) {
  ProcessReport process = Leaking();
  process.loops[0].memories[0].steady_rate = About(104000);
  const CheckResult result = Check(ReportOf({process}), 0, {{"", "train.py:23"}, {"op", "Fill"}});
  EXPECT_EQ(result.outcome, Outcome::kPass);
  EXPECT_THAT(result.unused_suppressions, ElementsAre("op:Fill"));
}

TEST(CheckTest, GrowthThatNoFindingExplainsCannotBeSuppressed) {
  ProcessReport process = Leaking();
  process.loops[0].memories[0].steady_rate = About(200000);
  EXPECT_EQ(OutcomeOf({process}, 10000, {{"", "*"}}), Outcome::kFail);
}

TEST(CheckTest, ARuleForOneLineLeavesTheOtherLinesOfItsFinding) {
  ProcessReport process = Leaking();
  const Location other = {"/home/me/train.py", 40};
  Judgement& host = process.loops[0].memories[0];
  host.findings[0].other_locations = {other};
  host.by_line = {{{}, {}, process.findings[0].location, "", 0, 70000},
                  {{}, {}, other, "", 0, 30000}};
  const CheckResult result = Check(ReportOf({process}), 10000, {{"line", "train.py:23"}});
  EXPECT_EQ(result.outcome, Outcome::kFail);
  EXPECT_NEAR(result.checked[0].growth.value, 30000, 1);
  EXPECT_EQ(result.checked[0].findings[0].location.value_or(Location{}).line, 40);
}

}  // namespace
}  // namespace tfleak
