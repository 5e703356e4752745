#include "absl/strings/str_split.h"
#include "gmock/gmock.h"
#include "report/compare/json.h"
#include "report/compare/test_reports.h"
#include "report/compare/text.h"

namespace tfleak {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

constexpr char kHostile[] = "\x1b[2J\"\xff";

Report HostileReport() {
  Finding finding = Leak("tensors-kept", 23, 100000, kHostile);
  finding.location = Location{std::string(200, 'x') + kHostile, 23};
  finding.advice = kHostile;
  return ReportOf({Process(Verdict::kLeak, {finding})});
}

Experiment HostileExperiment() {
  Experiment experiment = {kHostile, {"python", kHostile}, 100};
  const Spread bytes = {-123e6, -124e6, -122e6};
  experiment.variants = {
      {"no-onednn", VariantStatus::kFailed, kHostile, Effect::kUnknown, "", 3, 50,
       Verdict::kAllocatorRetention, Measurements{bytes, bytes, bytes, {200}}},
      {"jemalloc", VariantStatus::kSkipped, "install libjemalloc2"}};
  experiment.conclusion = {{kHostile, kHostile}};
  return experiment;
}

TEST(OutputTest, TextIsEscapedAndFitsEightyColumns) {
  const Report report = HostileReport();
  for (const std::string& text :
       {ExperimentText(HostileExperiment(), false), DiffText(Diff(report, report), false),
        CheckText(Check(report, 0, {{"op", kHostile + std::string("x")}}), false)}) {
    EXPECT_THAT(text, HasSubstr("\\x1b[2J"));
    EXPECT_EQ(text.find_first_of("\x1b\xff"), std::string::npos) << text;
    for (const absl::string_view line : absl::StrSplit(text, '\n')) {
      EXPECT_LE(line.size(), 80U) << line;
    }
  }
}

TEST(OutputTest, JsonReplacesBytesThatAreNotUtf8) {
  const Report report = HostileReport();
  for (const std::string& json :
       {ExperimentJson(HostileExperiment()), DiffJson(Diff(report, report)),
        CheckJson(Check(report, 0, {}))}) {
    EXPECT_THAT(json, HasSubstr(R"(\u001b[2J\"\ufffd)"));
  }
}

TEST(OutputTest, ASkippedVariantIsListedWithoutFigures) {
  EXPECT_THAT(ExperimentText(HostileExperiment(), false),
              HasSubstr("jemalloc was skipped: install libjemalloc2."));
  EXPECT_THAT(ExperimentJson(HostileExperiment()), HasSubstr("\"peak_rss_bytes\": null"));
}

TEST(OutputTest, DiffShowsOnlyTheSectionsThatHaveFindings) {
  const std::string text =
      DiffText(Diff(HostileReport(), ReportOf({Process(Verdict::kHealthy)})), false);
  EXPECT_THAT(text, HasSubstr("Cured"));
  EXPECT_THAT(text, Not(HasSubstr("New")));
}

}  // namespace
}  // namespace tfleak
