// What the pages do in a browser is tested in tests/page_test.py.

#include "report/render/html.h"

#include <vector>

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

TEST(Html, ShowsTheTextReportWithoutJavaScript) {
  const std::string page = RenderHtml(LeakingReport());
  const std::string head = page.substr(0, page.find("</noscript>"));
  EXPECT_THAT(head, HasSubstr("<title>tfleak: Leak: 197 kB per iteration"));
  EXPECT_THAT(head, HasSubstr("train.py:20 in &lt;module&gt;"));
  EXPECT_THAT(head, Not(HasSubstr("<script")));
}

}  // namespace
}  // namespace tfleak
