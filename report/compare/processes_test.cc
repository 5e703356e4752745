#include "report/compare/processes.h"

#include "gtest/gtest.h"
#include "report/compare/test_reports.h"

namespace tfleak {
namespace {

bool HelpsHealthyMain(const ProcessReport& process) {
  const Report report = ReportOf({process, Process(Verdict::kHealthy)});
  return IsHelper(report.processes.front(), report);
}

TEST(ProcessesTest, AnIdleChildIsAHelperEvenWithTensorFlowLoaded) {
  ProcessReport worker = Idler();
  EXPECT_TRUE(HelpsHealthyMain(worker));
  worker.tensorflow_version = "2.19";
  EXPECT_TRUE(HelpsHealthyMain(worker));
}

TEST(ProcessesTest, AnUnrelatedTensorFlowScriptIsNoHelper) {
  ProcessReport script = Idler();
  script.tensorflow_version = "2.19";
  script.parent_pid = 1;
  EXPECT_FALSE(HelpsHealthyMain(script));
}

TEST(ProcessesTest, AnotherRankOrRunIsNoHelper) {
  ProcessReport rank = Idler();
  rank.id.rank = "3";
  EXPECT_FALSE(HelpsHealthyMain(rank));
  ProcessReport older = Idler();
  older.run = "older";
  EXPECT_FALSE(HelpsHealthyMain(older));
}

TEST(ProcessesTest, AWaitingShellDoesNotSpeakForItsShortJob) {
  ProcessReport shell = Process(Verdict::kHealthy);
  shell.python_version = shell.tensorflow_version = "";
  shell.iterations.source = IterationSource::kTime;
  const Report report = ReportOf({Idler(), shell});
  EXPECT_FALSE(IsHelper(report.processes.front(), report));
  EXPECT_EQ(MainProcess(report).verdict, Verdict::kInconclusive);
}

TEST(ProcessesTest, TheMainProcessIsTheWorstThatIsNoHelper) {
  EXPECT_EQ(MainProcess(ReportOf({Idler(), Process(Verdict::kHealthy)})).verdict,
            Verdict::kHealthy);
  ProcessReport leaking_child = Idler();
  leaking_child.verdict = Verdict::kLeak;
  EXPECT_EQ(MainProcess(ReportOf({leaking_child, Process(Verdict::kHealthy)})).id.pid, 101);
}

}  // namespace
}  // namespace tfleak
