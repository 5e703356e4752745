#include "report/units.h"

#include "gtest/gtest.h"

namespace tfleak {
namespace {

TEST(Units, BytesKeepThreeDigits) {
  EXPECT_EQ(FormatBytes(580), "580 B");
  EXPECT_EQ(FormatBytes(131072), "131 kB");
  EXPECT_EQ(FormatBytes(999999), "1 MB");
  EXPECT_EQ(FormatBytes(-1950000), "-1.95 MB");
}

TEST(Units, DurationsPickTheirUnit) {
  EXPECT_EQ(FormatSeconds(0.012), "12 ms");
  EXPECT_EQ(FormatSeconds(3.42), "3.4 s");
  EXPECT_EQ(FormatSeconds(27000), "7.5 hours");
}

TEST(Units, CountsGroupThousands) {
  EXPECT_EQ(FormatCount(999), "999");
  EXPECT_EQ(FormatCount(-100000), "-100,000");
}

}  // namespace
}  // namespace tfleak
