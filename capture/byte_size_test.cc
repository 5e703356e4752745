#include "capture/byte_size.h"

#include "gtest/gtest.h"

namespace tfleak {
namespace {

TEST(ByteSize, ReadsWhatPeopleType) {
  EXPECT_EQ(ParseByteSize("10240"), 10240U);
  EXPECT_EQ(ParseByteSize("0"), 0U);
  EXPECT_EQ(ParseByteSize("10k"), 10000U);
  EXPECT_EQ(ParseByteSize(" 10 kB\r"), 10000U);
  EXPECT_EQ(ParseByteSize("10KiB"), 10240U);
  EXPECT_EQ(ParseByteSize("1.5M"), 1500000U);
  EXPECT_EQ(ParseByteSize("2 gib"), 2147483648U);
}

TEST(ByteSize, RefusesTheRest) {
  for (const char* text : {"", "k", "-1", "1,5M", "1.2.3", "10 kg", "1e3", "99999999999T"}) {
    EXPECT_EQ(ParseByteSize(text), std::nullopt) << text;
  }
}

}  // namespace
}  // namespace tfleak
