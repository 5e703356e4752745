#include "interpose/recording/mappings.h"

#include <cstring>
#include <random>
#include <vector>

#include "gtest/gtest.h"
#include "interpose/system/raw_memory.h"

namespace tfleak {
namespace {

class MappingsTest : public testing::Test {
 protected:
  ~MappingsTest() override { UnmapPages(pages_, 100 * kPageBytes); }

  uintptr_t Page(size_t index) const { return AddressOf(pages_) + index * kPageBytes; }
  void Touch(size_t count) { std::memset(pages_, 1, count * kPageBytes); }

  int64_t ResidentPages(uint32_t context) {
    mappings_.MeasureNew(UINT64_MAX);
    history_.AddPoint({});
    int64_t bytes = 0;
    for (const History::Change& change : history_.changes()) {
      if (change.context != context) continue;
      bytes += change.kind == ChangeKind::kBorn ? change.bytes : -change.bytes;
    }
    return bytes / static_cast<int64_t>(kPageBytes);
  }

  void* pages_ = MapPages(100 * kPageBytes);
  History history_;
  Mappings mappings_{history_};
};

TEST_F(MappingsTest, CountsOnlyWhatIsResident) {
  mappings_.Add(Page(0), 100 * kPageBytes, 1);
  EXPECT_EQ(ResidentPages(1), 0);
  Touch(30);
  EXPECT_EQ(ResidentPages(1), 30);
  Touch(40);
  EXPECT_EQ(ResidentPages(1), 30);  // It is no longer new.
  mappings_.Unsettle();
  mappings_.MeasureInTurn(UINT64_MAX);
  EXPECT_EQ(ResidentPages(1), 40);
  Touch(50);
  mappings_.MeasureInTurn(UINT64_MAX);
  EXPECT_EQ(ResidentPages(1), 40);  // The round is over.
  mappings_.RemoveAt(Page(99));
  EXPECT_EQ(ResidentPages(1), 0);
}

TEST_F(MappingsTest, SplitsAMappingThatIsPartlyUnmappedOrReplaced) {
  Touch(100);
  mappings_.Add(Page(0), 100 * kPageBytes, 1);
  EXPECT_EQ(mappings_.Remove(Page(10), 20 * kPageBytes), 1U);
  EXPECT_EQ(mappings_.Remove(Page(10), 20 * kPageBytes), 0U);
  EXPECT_EQ(ResidentPages(1), 80);
  mappings_.Add(Page(5), 35 * kPageBytes, 2);
  EXPECT_EQ(ResidentPages(1), 65);
  EXPECT_EQ(ResidentPages(2), 35);
}

TEST_F(MappingsTest, AgreesWithATableOfPagesUnderRandomChanges) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): to be repeatable.
  std::vector<uint32_t> owners(100);
  for (uint32_t change = 1; change <= 20000; ++change) {
    const size_t first = random() % 100;
    const size_t count = 1 + random() % std::min<size_t>(100 - first, change % 7 == 0 ? 60 : 3);
    const uint32_t context = random() % 2 == 0 ? change : 0;
    if (context != 0) mappings_.Add(Page(first), count * kPageBytes, context);
    if (context == 0) mappings_.Remove(Page(first), count * kPageBytes);
    std::fill_n(&owners[first], count, context);
    for (size_t page = 0; page < 100; ++page)
      ASSERT_EQ(mappings_.ContextAt(Page(page)), owners[page]);
  }
}

TEST(LargeMappingTest, IsFollowedAtEachPointWhileItGrows) {
  constexpr size_t kBytes = 64 << 20;
  History history;
  Mappings mappings(history);
  auto* arena = static_cast<char*>(MapPages(kBytes));
  mappings.Add(AddressOf(arena), kBytes, 1);
  mappings.MeasureNew(UINT64_MAX);
  for (size_t page = 0; page < 50; ++page) {
    arena[page * kPageBytes] = 1;
    mappings.MeasureLarge(UINT64_MAX);
    ASSERT_EQ(mappings.resident_bytes(), (page + 1) * kPageBytes);
  }
  UnmapPages(arena, kBytes);
}

}  // namespace
}  // namespace tfleak
