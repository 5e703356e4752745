#include "report/render/text.h"

#include <algorithm>
#include <vector>

#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "report/render/example_report.h"
#include "report/render/terminal.h"

namespace tfleak {
namespace {

using ::testing::EndsWith;
using ::testing::HasSubstr;
using ::testing::Not;

std::vector<std::string> Lines(const std::string& text) { return absl::StrSplit(text, '\n'); }

std::string Unwrapped(const std::string& text) {
  return absl::StrReplaceAll(text, {{"\n          ", " "}, {"\n", " "}});
}

std::string EveryView(const Report& report, bool color = false) {
  std::string text =
      RenderSummary(report, {color}) + RenderWatch(report, {color}) + RenderText(report, {color});
  for (const GroupBy by : {GroupBy::kKernel, GroupBy::kDataset, GroupBy::kLine, GroupBy::kStack,
                           GroupBy::kModule, GroupBy::kKeeper, GroupBy::kPeak}) {
    text += RenderText(report, {color, by});
  }
  return text + RenderText(report, {color, std::nullopt, /*explain=*/true});
}

TEST(Text, TheFirstScreenAnswersEveryQuestion) {
  for (const std::string& text : {RenderSummary(LeakingReport()), RenderText(LeakingReport())}) {
    const std::vector<std::string> lines = Lines(text);
    const std::string screen = absl::StrJoin(lines.begin(), lines.begin() + 18, "\n");
    for (const char* answer :
         {"Leak: 197 kB per pass of train.py:24", "Kept by  images (CacheDataset)",
          "181 kB to 212 kB", "/home/ada/train.py:20", "data = data.cache()", "ResizeBilinear",
          "made by Map, held by Cache", "dataset-buffer", "Call `cache()` before `repeat()`.",
          "400 iterations", "15 minutes"}) {
      EXPECT_THAT(screen, HasSubstr(answer));
    }
  }
}

TEST(Text, AFindingWithNoLineNamesItsLibrary) {
  Report report = LeakingReport();
  Finding& finding = report.processes.front().findings.front();
  finding.location.reset();
  finding.native_stack.front().module = "libframes.so";
  EXPECT_THAT(RenderSummary(report), HasSubstr("Made in  libframes.so\n"));
}

TEST(Text, AKilledJobsLargestPartIsNoImport) {
  Report report = LeakingReport();
  ProcessReport& process = report.processes.front();
  Snapshot& snapshot = process.when_killed.emplace();
  snapshot.parts.assign(2, process.findings.front());
  snapshot.parts[0].python_stack = {{"_find_and_load", "<frozen importlib._bootstrap>"}};
  EXPECT_THAT(RenderText(report), HasSubstr("the largest part but for imports was"));
  snapshot.parts.pop_back();
  EXPECT_THAT(RenderText(report), HasSubstr("mostly from imports"));
}

TEST(Text, TheSummaryOfManyProcessesFitsOneScreen) {
  Report report = LeakingReport();
  for (int pid = 1; pid <= 50; ++pid) {
    report.processes.push_back(BareProcess(pid, Verdict::kHealthy));
    report.processes.back().run = report.processes.front().run;
  }
  const std::string summary = RenderSummary(report);
  EXPECT_LE(std::count(summary.begin(), summary.end(), '\n'), 24) << summary;
  EXPECT_THAT(summary, HasSubstr("pid 1 "));
  EXPECT_THAT(summary, HasSubstr(" more\n"));
}

TEST(Text, ALongSummaryLosesDetailsAndKeepsTheAnswers) {
  Report report = LeakingReport();
  report.processes.push_back(BareProcess(1, Verdict::kHealthy));
  report.processes.back().run = report.processes.front().run;
  report.processes.push_back(report.processes.front());
  Finding& finding = report.processes.front().findings.front();
  for (int line = 0; line < 24; ++line) {
    finding.explanation += " " + std::string(60, 'x');
    const std::string summary = RenderSummary(report);
    EXPECT_LE(std::count(summary.begin(), summary.end(), '\n'), 24) << summary;
    EXPECT_THAT(summary, ::testing::AnyOf(HasSubstr("Other processes"),
                                          HasSubstr("2 more processes, 1 with a leak.")));
    for (const char* answer : {"Leak: 197 kB", "Kept by  images", "train.py:20", "dataset-buffer",
                               "Call `cache()` before `repeat()`.", "15 minutes"}) {
      EXPECT_THAT(summary, HasSubstr(answer));
    }
  }
}

TEST(Text, TheCommandForTheFullReportIsQuotedAndWhole) {
  Report report = LeakingReport();
  report.folder = "/my runs/" + std::string(100, 'x');
  EXPECT_THAT(RenderSummary(report), EndsWith("\ntfleak report '" + report.folder + "'\n"));
  EXPECT_EQ(RenderText(report), RenderText(LeakingReport()));
}

TEST(Text, AnyNameIsPrintableAndFitsTheColumns) {
  std::string wide;
  for (int i = 0; i < 60; ++i) wide += "学";
  for (const std::string& name : {std::string(kHostileName), std::string(300, 'x'), wide}) {
    Report report = LeakingReport(name);
    report.folder = "capture";
    report.processes.push_back(report.processes.front());
    report.processes.push_back(LeakingReport(name + "2").processes.front());
    for (const std::string& line : Lines(EveryView(report))) {
      EXPECT_EQ(Printable(line), line);
      EXPECT_LE(DisplayWidth(line), kColumns) << line;
    }
  }
}

TEST(Text, ColourAddsOnlyEscapeCodes) {
  const std::string coloured = EveryView(LeakingReport(), /*color=*/true);
  EXPECT_THAT(coloured, HasSubstr("\x1b[1;31mLeak"));
  EXPECT_EQ(absl::StrReplaceAll(
                coloured, {{"\x1b[0m", ""}, {"\x1b[1m", ""}, {"\x1b[2m", ""}, {"\x1b[1;31m", ""}}),
            EveryView(LeakingReport()));
}

TEST(Text, AHealthyVerdictStatesTheSmallestLeakAndStillListsSmallGrowth) {
  Report report = LeakingReport();
  ProcessReport& process = report.processes.front();
  process.verdict = Verdict::kHealthy;
  process.smallest_detectable_rate = 1500;
  process.findings.front().rate.value = 300;
  const std::string summary = Unwrapped(RenderSummary(report));
  EXPECT_THAT(summary, HasSubstr("would have caught is 1.5 kB per pass"));
  EXPECT_THAT(summary, HasSubstr("300 B per pass at train.py:20"));
  EXPECT_THAT(summary, Not(HasSubstr("Cure")));
  EXPECT_THAT(RenderText(report), HasSubstr("Cure"));
}

TEST(Text, TheHeadlineOfADeviceSaysWhenItIsFull) {
  Report report = LeakingReport();
  ProcessReport& process = report.processes.front();
  process.device = process.loops[0].memories[0].device = "GPU:0";
  process.iterations.unit = "step";
  process.devices[0].limit_bytes = 15000000000;
  process.devices[0].iterations_until_full = 2777;
  EXPECT_THAT(Unwrapped(RenderSummary(report)),
              HasSubstr("Leak on GPU:0: 197 kB per pass of train.py:24 (step); 400 kB of 15 GB "
                        "used; full in about 2,800 steps"));
}

TEST(Text, SaysWhenTheMainFindingIsOnlyPartOfTheLeak) {
  Report report = LeakingReport();
  EXPECT_THAT(RenderSummary(report), Not(HasSubstr("Share")));
  report.processes.front().loops[0].memories[0].steady_rate.value *= 2;
  EXPECT_THAT(RenderSummary(report), HasSubstr("Share    197 kB per pass"));
}

TEST(Text, SaysWhatAnIterationIsWhenNoLoopWasFound) {
  Report report = LeakingReport();
  report.processes.front().iterations = {50, IterationSource::kTime, std::nullopt, 0, 0.1};
  EXPECT_THAT(Unwrapped(RenderSummary(report)),
              HasSubstr("No loop was found, so an iteration is a slice of time: 100 ms."));
}

TEST(Text, NamesEachVerdictEvenWhenNothingElseIsKnown) {
  for (const Verdict verdict : {Verdict::kLeak, Verdict::kGcCycles, Verdict::kAllocatorRetention,
                                Verdict::kBounded, Verdict::kInconclusive, Verdict::kHealthy}) {
    EXPECT_THAT(Lines(EveryView({"capture", {BareProcess(1, verdict)}}))[1],
                HasSubstr(Name(verdict) + 1));
  }
}

TEST(Text, FoldsFrameworkFramesButKeepsBothEnds) {
  EXPECT_THAT(RenderText(LeakingReport()),
              HasSubstr("  Python   tensorflow/ops.py:1 in execute\n"
                        "           ... 2 framework frames\n"
                        "           tensorflow/ops.py:4 in cache\n"
                        "           /home/ada/train.py:20 in <module>\n"));
}

TEST(Text, PlotsUnevenPointsWhereTheyBelong) {
  Report report = LeakingReport();
  report.processes.front().timeline = {{0, 0, 0, 0}, {1, 0, 8000000, 0}, {66, 0, 8000000, 8000000}};
  const std::vector<std::string> lines = Lines(RenderWatch(report));
  EXPECT_EQ(lines[2], "    +8 MB |" + std::string(61, ':') + std::string(5, '#'));
  EXPECT_EQ(lines[9], "          |" + std::string(5, ':') + std::string(61, '#'));
}

TEST(Text, ByShowsOneTableInFull) {
  Report report = LeakingReport();
  auto& rows = report.processes.front().by_module;
  rows.resize(30, rows.front());
  rows.back().module = "liblast.so";
  EXPECT_THAT(RenderText(report), HasSubstr("and 25 more"));
  const std::string text = RenderText(report, {false, GroupBy::kModule});
  EXPECT_THAT(text, EndsWith("197 kB  78.8 MB  liblast.so\n"));
  EXPECT_THAT(text, Not(HasSubstr("by kernel")));
}

TEST(Text, GoesRunByRunButSummarizesOnlyTheNewest) {
  Report report = LeakingReport();
  report.processes.push_back(BareProcess(77, Verdict::kHealthy));
  const std::string text = RenderText(report);
  EXPECT_LT(text.find("Run 1 of 2"), text.find("pid 4242"));
  EXPECT_LT(text.find("pid 4242"), text.find("Run 2 of 2"));
  EXPECT_LT(text.find("Run 2 of 2"), text.find("pid 77"));
  EXPECT_THAT(RenderSummary(report), Not(HasSubstr("pid 77")));
}

}  // namespace
}  // namespace tfleak
