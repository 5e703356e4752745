#include "interpose/recording/mappings.h"

#include <cstring>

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
  mappings_.MeasureInTurn(UINT64_MAX);
  EXPECT_EQ(ResidentPages(1), 40);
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

}  // namespace
}  // namespace tfleak
