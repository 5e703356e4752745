#include "capture/searches/reader.h"

#include <gtest/gtest.h>

#include <fstream>
#include <string>

#include "capture/searches/test_search.h"

namespace tfleak {
namespace {

TestSearch Example(uint32_t clock = 7) {
  TestSearch search(clock);
  const uint32_t list = search.Variable("outputs", "list");
  for (uint32_t birth = 1; birth < 7; ++birth) search.Sample(search.Item(list, "bytes"), birth);
  return search;
}

TEST(SearchReader, ReadsWhatWasWritten) {
  const std::string file = Example().File();
  TestSearch read(0);
  static_cast<Search&>(read) = ParseSearch(file).value();
  EXPECT_EQ(read.samples.size(), 6U);
  EXPECT_EQ(read.texts[read.links[1].name], "outputs");
  EXPECT_EQ(read.File(), file);
}

TEST(SearchReader, RefusesEveryCutAndEveryChangedByte) {
  const std::string file = Example().File();
  for (size_t at = 0; at < file.size(); ++at) {
    EXPECT_FALSE(ParseSearch(file.substr(0, at)).ok()) << at;
    std::string changed = file;
    changed[at] ^= 0x40;
    EXPECT_FALSE(ParseSearch(changed).ok()) << at;
  }
}

TEST(SearchReader, RefusesLinksThatAreNoForest) {
  const auto parses = [](auto change) {
    TestSearch search = Example();
    change(search);
    return ParseSearch(search.File()).ok();
  };
  EXPECT_FALSE(parses([](TestSearch& search) { search.links[2].parent = 2; }));
  EXPECT_FALSE(parses([](TestSearch& search) { search.links[2].parent = 0; }));
  EXPECT_FALSE(parses([](TestSearch& search) { search.links[2].kind = LinkKind::kGarbage; }));
  EXPECT_FALSE(parses([](TestSearch& search) { search.Refers(3, LinkKind::kItem, "", 2); }));
  EXPECT_TRUE(parses([](TestSearch& search) { search.Refers(3, LinkKind::kItem, "", 1); }));
  EXPECT_FALSE(parses([](TestSearch& search) {
    for (uint32_t i = 0, at = 1; i <= kDeepestSearchLink; ++i) at = search.Item(at, "list");
  }));
}

TEST(SearchReader, SortsTheFilesByClockAndSkipsDamagedOnes) {
  const std::string stem = testing::TempDir() + "/job";
  std::ofstream(stem + ".0.keepers") << Example(9).File();
  std::ofstream(stem + ".1.keepers") << "damaged";
  std::ofstream(stem + ".23.keepers") << Example(8).File();
  const std::vector<Search> searches = ReadSearches(stem + ".tfleak");
  ASSERT_EQ(searches.size(), 2U);
  EXPECT_EQ(searches[0].header.clock, 8U);
}

TEST(SearchFiles, KeepTheFirstSearchesAndTheLatest) {
  EXPECT_EQ(FileOfSearch(3), 3U);
  for (uint32_t number = kMostSearchFiles; number < 100; ++number) {
    EXPECT_GE(FileOfSearch(number), kMostSearchFiles / 2);
    EXPECT_LT(FileOfSearch(number), kMostSearchFiles);
  }
}

}  // namespace
}  // namespace tfleak
