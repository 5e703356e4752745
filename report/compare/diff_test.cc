#include "report/compare/diff.h"

#include "absl/strings/str_cat.h"
#include "gmock/gmock.h"
#include "report/compare/test_reports.h"

namespace tfleak {
namespace {

using ::testing::ElementsAre;

int LineOf(const std::optional<Finding>& finding) {
  return finding && finding->location ? finding->location->line : 0;
}

// "unchanged 23>30": the change, and the lines before and after.
std::vector<std::string> Changes(const Report& before, const Report& after) {
  std::vector<std::string> changes;
  for (const FindingChange& entry : Diff(before, after).changes) {
    changes.push_back(
        absl::StrCat(Name(entry.change), " ", LineOf(entry.before), ">", LineOf(entry.after)));
  }
  return changes;
}

Report Leaking(std::vector<Finding> findings) {
  return ReportOf({Process(Verdict::kLeak, std::move(findings))});
}

Finding Statement(int line, const std::string& text, double rate = 1000) {
  Finding finding = Leak("python-objects", line, rate);
  finding.source = {line, {text}};
  return finding;
}

TEST(DiffTest, FindingsMatchAcrossMovedLinesAndFolders) {
  Finding moved = Leak("tensors-kept", 30, 1100, "MatMul");
  moved.location = Location{"/elsewhere/train_v2.py", 30};
  EXPECT_THAT(Changes(Leaking({Leak("tensors-kept", 23, 1000, "MatMul"), Leak("retracing", 9, 5)}),
                      Leaking({moved, Leak("graph-growth", 9, 5)})),
              ElementsAre("new 0>9", "unchanged 23>30", "cured 9>0"));
}

TEST(DiffTest, AnotherKernelWithTheSameCauseIsAnotherFinding) {
  EXPECT_THAT(Changes(Leaking({Leak("tensors-kept", 23, 1000, "MatMul")}),
                      Leaking({Leak("tensors-kept", 23, 1000, "Fill")})),
              ElementsAre("new 0>23", "cured 23>0"));
}

TEST(DiffTest, TheStatementOutranksTheLineNumber) {
  EXPECT_THAT(
      Changes(Leaking({Statement(10, "a.append(x)"), Statement(11, "b.append(y)")}),
              Leaking({Statement(10, "  b.append(y)  # later"), Statement(20, "c += [z]")})),
      ElementsAre("new 0>20", "unchanged 11>10", "cured 10>0"));
}

TEST(DiffTest, LessIsNotCured) {
  const Report before = Leaking({Statement(10, "a", 1e6)});
  EXPECT_THAT(Changes(before, Leaking({Statement(10, "a", 4e4)})), ElementsAre("smaller 10>10"));
  EXPECT_THAT(Changes(before, Leaking({Statement(10, "a", 2e6)})), ElementsAre("larger 10>10"));
  EXPECT_THAT(Changes(before, ReportOf({Process(Verdict::kHealthy, {Statement(10, "a", 50)})})),
              ElementsAre("cured 10>10"));
}

TEST(DiffTest, ARunThatCouldMissAFindingDoesNotCureIt) {
  const Report before = Leaking({Statement(10, "a")});
  EXPECT_THAT(Changes(before, ReportOf({Process(Verdict::kInconclusive)})),
              ElementsAre("unconfirmed 10>0"));
  ProcessReport coarse = Process(Verdict::kHealthy);
  coarse.smallest_detectable_rate = 5000;
  EXPECT_THAT(Changes(before, ReportOf({coarse})), ElementsAre("unconfirmed 10>0"));
}

TEST(DiffTest, WorkersShareAFindingAndOlderRunsAreLeftOut) {
  const ProcessReport worker = Process(Verdict::kLeak, {Statement(10, "a")});
  ProcessReport older = worker;
  older.run = "older";
  EXPECT_THAT(
      Changes(ReportOf({worker, worker}), ReportOf({Idler(), Process(Verdict::kHealthy), older})),
      ElementsAre("cured 10>0"));
}

TEST(DiffTest, ARunOfAnotherLoopCuresNothing) {
  const Report folds = ReportOf({Process(Verdict::kLeak, {Leak("models-kept", 23, 5e7)})});
  ProcessReport epochs = Process(Verdict::kHealthy);
  epochs.iterations.location = Location{"train.py", 9};
  epochs.loops[0].iterations = epochs.iterations;
  const DiffResult diff = Diff(folds, ReportOf({epochs}));
  EXPECT_FALSE(diff.same_loop);
  EXPECT_EQ(diff.changes[0].change, Change::kUnconfirmed);
}

}  // namespace
}  // namespace tfleak
