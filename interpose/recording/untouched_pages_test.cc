#include "interpose/recording/untouched_pages.h"

#include <sys/mman.h>

#include <cstring>

#include "gtest/gtest.h"
#include "interpose/system/raw_memory.h"

namespace tfleak {
namespace {

constexpr size_t kMiB = 1 << 20;
constexpr size_t kSize = 80 * kMiB;

class UntouchedPagesTest : public testing::Test {
 protected:
  UntouchedPagesTest() { madvise(block_, kSize, MADV_NOHUGEPAGE); }
  ~UntouchedPagesTest() override { UnmapPages(block_, kSize); }

  void Touch(size_t from, size_t to) { std::memset(block_ + from * kMiB, 1, (to - from) * kMiB); }

  int64_t UntouchedMebibytes(int looks = 1) {
    for (int i = 0; i < looks; ++i, ++looks_) pages_.Measure(looks_, looks_ * kSecond);
    history_.AddPoint({});
    int64_t bytes = 0;
    for (const History::Change& change : history_.changes())
      bytes += change.kind == ChangeKind::kBorn ? change.bytes : -change.bytes;
    return bytes / static_cast<int64_t>(kMiB);
  }

  char* block_ = static_cast<char*>(MapPages(kSize));
  uint64_t looks_ = 1;
  History history_;
  UntouchedPages pages_{history_};
};

TEST_F(UntouchedPagesTest, FollowsABlockThatFillsFromItsStart) {
  Touch(0, 3);
  ASSERT_TRUE(pages_.MayHaveSome(AddressOf(block_), kSize));
  pages_.Add(AddressOf(block_), kSize, 1);
  EXPECT_EQ(UntouchedMebibytes(), 77);
  Touch(3, 50);
  EXPECT_EQ(UntouchedMebibytes(), 30);
  Touch(50, 80);
  EXPECT_EQ(UntouchedMebibytes(), 0);
  EXPECT_FALSE(pages_.MayHaveSome(AddressOf(block_), kSize));
}

TEST_F(UntouchedPagesTest, FindsPagesBeyondAGapAndCountsThemOnce) {
  pages_.Add(AddressOf(block_), kSize, 1);
  Touch(60, 70);
  EXPECT_EQ(UntouchedMebibytes(8), 70);
  Touch(0, 65);
  EXPECT_EQ(UntouchedMebibytes(8), 10);
}

TEST_F(UntouchedPagesTest, ABlockThatIsFreedTakesItsPagesAlong) {
  pages_.Add(AddressOf(block_), kSize, 1);
  EXPECT_EQ(UntouchedMebibytes(), 80);
  pages_.Remove(AddressOf(block_) + kSize);
  EXPECT_EQ(UntouchedMebibytes(), 80);
  pages_.Remove(AddressOf(block_));
  EXPECT_EQ(UntouchedMebibytes(), 0);
}

}  // namespace
}  // namespace tfleak
