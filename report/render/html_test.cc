// What the pages do in a browser is tested in tests/page_test.py.

#include "report/render/html.h"

#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "report/render/example_report.h"

namespace tfleak {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

void ExpectNoInjectedMarkup(const std::string& page) {
  const std::vector<std::string> pieces = absl::StrSplit(page, "</script>");
  EXPECT_EQ(pieces.size(), 3U);  // The data and the code end once each.
  for (const char* raw : {"<b>", "<!--", "\x1b", "\xff"}) {
    EXPECT_EQ(page.find(raw), std::string::npos) << raw;
  }
}

TEST(Html, HostileNamesAddNoMarkupToAReport) {
  ExpectNoInjectedMarkup(RenderHtml(LeakingReport(std::string(kHostileName) + "<!--")));
}

TEST(Html, HostileNamesAddNoMarkupToAnExperiment) {
  Experiment experiment;
  experiment.command = {"python", kHostileName};
  experiment.variants = {{"glibc", VariantStatus::kFailed, kHostileName}};
  experiment.conclusion = {{kHostileName, kHostileName}};
  ExpectNoInjectedMarkup(RenderHtml(experiment));
}

LoopReport LoopAt(const Location& statement, const Location& call) {
  LoopReport loop;
  loop.iterations.source = IterationSource::kTensorFlow;
  loop.iterations.statement = statement;
  loop.iterations.location = call;
  loop.memories.emplace_back();
  return loop;
}

TEST(Html, NamesEachLoopByALineThatNoOtherHas) {
  Report report = LeakingReport();
  report.folder = "-my run";
  report.processes.resize(1);
  report.processes[0].loops = {LoopAt({"/a/main.py", 3}, {"/a/main.py", 3}),
                               LoopAt({"/b/main.py", 3}, {"/b/main.py", 3}),
                               LoopAt({"/keras/trainer.py", 9}, {"/a/main.py", 5}),
                               LoopAt({"/keras/trainer.py", 9}, {"/a/main.py", 6}),
                               LoopAt({"/keras/trainer.py", 12}, {"/a/main.py", 6})};
  const std::string page = RenderHtml(report);
  const auto entry = [](const char* ambiguous, const char* name) {
    return HasSubstr(absl::StrCat("{\"ambiguous\":", ambiguous,
                                  ",\"command\":\"tfleak report './-my run' --loop ", name, " "));
  };
  EXPECT_THAT(page, entry("false", "/a/main.py:3"));
  EXPECT_THAT(page, entry("false", "/b/main.py:3"));
  EXPECT_THAT(page, entry("false", "main.py:5"));
  EXPECT_THAT(page, entry("true", "trainer.py:9"));
  EXPECT_THAT(page, entry("false", "trainer.py:12"));
}

TEST(Html, ShowsTheTextReportWithoutJavaScript) {
  const std::string page = RenderHtml(LeakingReport());
  const std::string head = page.substr(0, page.find("</noscript>"));
  EXPECT_THAT(head, HasSubstr("<title>tfleak: Leak: 197 kB per pass"));
  EXPECT_THAT(head, HasSubstr("train.py:20 in &lt;module&gt;"));
  EXPECT_THAT(head, Not(HasSubstr("<script")));
}

}  // namespace
}  // namespace tfleak
