#include "symbolize/clues.h"

#include "gtest/gtest.h"

namespace tfleak {
namespace {

TEST(Clues, LlvmMeansXlaOnlyInALibraryThatHasXla) {
  EXPECT_EQ(NativeClues("llvm::User::operator new", "libtensorflow_framework.so.2"), kXla);
  EXPECT_EQ(NativeClues("llvm::User::operator new", "libllvmlite.so"), 0U);
}

}  // namespace
}  // namespace tfleak
