#include "report/compare/suppressions.h"

#include "gmock/gmock.h"
#include "report/compare/test_reports.h"

namespace tfleak {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

std::vector<std::string> Rules(std::string_view text) {
  const std::vector<Suppression> rules = ParseSuppressions(text, "known.txt").value();
  std::vector<std::string> described(rules.size());
  std::transform(rules.begin(), rules.end(), described.begin(), Describe);
  return described;
}

std::string Error(std::string_view text) {
  return std::string(ParseSuppressions(text, "known.txt").status().message());
}

bool Hides(std::string_view text, const Finding& finding) {
  const Suppression rule = ParseSuppressions(text, "known.txt").value().at(0);
  return MatchesKind(rule, finding) || MatchesLocation(rule, finding.location.value_or(Location{}));
}

TEST(SuppressionsTest, AnUntidyFileReadsLikeACleanOne) {
  EXPECT_THAT(Rules("\uFEFF Cause : retracing\t\r\n\r\n  # why\r\nop:Conv*\u00A0 # ours\ra.py:3 "),
              ElementsAre("cause:retracing", "op:Conv*", "a.py:3"));
}

TEST(SuppressionsTest, AFaultIsNamedWithItsLine) {
  EXPECT_THAT(Error("op:A\r\ncasue:x"), HasSubstr("known.txt:2: \"casue\" is not one of cause,"));
  EXPECT_THAT(Error("op: "), HasSubstr("known.txt:1: nothing follows"));
  EXPECT_THAT(Error(std::string_view("o\0p\0", 4)), HasSubstr("UTF-8"));
  EXPECT_THAT(Error(std::string(kMaxSuppressionsBytes + 1, '\n')), HasSubstr("1 MiB"));
}

TEST(SuppressionsTest, RulesMatchWholeNames) {
  Finding finding = Leak("tensors-kept", 23, 1, "MatMul");
  finding.dataset = DatasetStage{"Map", "Cache"};
  finding.native_stack = {{"Table::operator[]", "", 0, "/lib/libops.so"}};
  for (const char* rule :
       {"cause:tensors-kept", "tensors-kept", "op:Mat*", "node:dense/*", "stage:Map",
        "holder:Cache", "line:train.py:23", "train.py:23", "file:me/train.py", "function:<module>",
        "Table::operator[]", "module:libops.so"}) {
    EXPECT_TRUE(Hides(rule, finding)) << rule;
  }
  for (const char* rule : {"cause:tensors", "op:tensors-kept", "line:train.py:2", "file:rain.py",
                           "stage:Cache", "module:libother.so"}) {
    EXPECT_FALSE(Hides(rule, finding)) << rule;
  }
}

TEST(SuppressionsTest, AWildcardDoesNotMatchWhatIsUnknown) {
  EXPECT_FALSE(Hides("op:*", Leak("python-objects", 23, 1)));
}

}  // namespace
}  // namespace tfleak
