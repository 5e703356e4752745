#include "tools/attach/target.h"

#include "absl/strings/match.h"
#include "gtest/gtest.h"

namespace tfleak {
namespace {

TEST(ExplainYama, NamesTheSettingAndAWayOutThatWorksAtThatValue) {
  EXPECT_EQ(ExplainYama(0), "");
  EXPECT_TRUE(absl::StrContains(ExplainYama(1), "ptrace_scope is 1"));
  EXPECT_TRUE(absl::StrContains(ExplainYama(2), "sudo"));
  EXPECT_FALSE(absl::StrContains(ExplainYama(3), "sudo"));
}

}  // namespace
}  // namespace tfleak
