#include "tools/cli/variants.h"

#include <fstream>

#include "gmock/gmock.h"

namespace tfleak {
namespace {

using ::testing::HasSubstr;

TEST(VariantsTest, AMissingAllocatorIsSkippedWithTheNameOfItsPackage) {
  const Variant variant = PrepareVariant("jemalloc", "/opt/tfleak/lib", {"/no/such/folder"});
  ASSERT_EQ(variant.results.trials.size(), 1U);
  EXPECT_EQ(variant.results.trials[0].status, VariantStatus::kSkipped);
  EXPECT_THAT(variant.results.trials[0].detail, HasSubstr("libjemalloc2"));
}

TEST(VariantsTest, AnInstalledAllocatorIsPreloadedAndNotOverridden) {
  const std::filesystem::path folder = ::testing::TempDir();
  std::ofstream(folder / "libmimalloc.so.2").put('\n');
  const Variant variant = PrepareVariant("mimalloc", "/opt/tfleak/lib", {"/no/such", folder});
  EXPECT_EQ(variant.preload, folder / "libmimalloc.so.2");
  EXPECT_EQ(variant.environment.at("TFLEAK_ALLOCATOR"), std::nullopt);
}

TEST(VariantsTest, TheRemedyForTcmallocIsQuotedForAShell) {
  EXPECT_EQ(PrepareVariant("tcmalloc", "/a$b/lib", {}).results.remedy,
            "export LD_PRELOAD='/a$b/lib/libtcmalloc_minimal.so'");
}

}  // namespace
}  // namespace tfleak
