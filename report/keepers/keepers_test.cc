#include "report/keepers/keepers.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>
#include <map>
#include <random>
#include <string>
#include <vector>

#include "capture/reseal.h"
#include "capture/searches/test_search.h"

namespace tfleak {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::Pair;

constexpr uint32_t kLast = 100;
constexpr const char* kFunction = "tensorflow.Function";

// Two contexts, in which all that `survivors` saw lives to the end.
Capture CaptureOf(const Search& survivors) {
  Capture capture;
  capture.contexts.resize(3);
  for (uint32_t id = 1; id < 3; ++id) capture.contexts[id].id = id;
  for (uint32_t clock = 0; clock <= 2 * kLast; ++clock) capture.points.push_back({clock});
  for (const SampleRecord& one : survivors.samples) {
    capture.changes.push_back(
        {ChangeKind::kBorn, one.context, one.birth, one.birth, static_cast<double>(one.bytes)});
  }
  return capture;
}

KeeperMap KeepersOf(const TestSearch& search, uint32_t first = 10) {
  return Searches({search}, CaptureOf(search)).KeepersOf(first, kLast);
}

// Percentages by name.
std::map<std::string, int> Shares(const KeeperMap& map, uint32_t context = 1) {
  std::map<std::string, int> shares;
  for (const KeeperShare& one : map.of_context[context]) {
    shares[map.keepers[one.keeper].name] = static_cast<int>(std::lround(100 * one.share));
  }
  return shares;
}

auto IsAll(const std::string& name) { return ElementsAre(Pair(name, 100)); }

// Gives a container an item every ten clocks up to the search's.
void Fill(TestSearch& search, uint32_t container, uint32_t context = 1) {
  const uint32_t end = std::min(search.header.clock, kLast);
  for (uint32_t birth = 10; birth <= end; birth += 10) {
    search.Sample(search.Native(search.Item(container, "bytearray")), birth, context);
  }
  search.links[container].items = end / 10 + 1;
}

void AddCycles(TestSearch& search, uint32_t count) {
  for (uint32_t i = 0; i < count; ++i) {
    const uint32_t parent = search.Link(0, LinkKind::kGarbage, "", "Node");
    const uint32_t child = search.Attribute(parent, "child", "Leaf");
    search.Refers(child, LinkKind::kNamed, ".parent", parent);
    search.Sample(search.Attribute(child, "data", "bytes"), 20 + 10 * i);
  }
}

TEST(Keepers, OneListIsOneKeeperAcrossContexts) {
  TestSearch search(kLast);
  const uint32_t list = search.Attribute(search.Variable("Meter", "type"), "results", "list");
  Fill(search, list, 1);
  Fill(search, list, 2);
  const KeeperMap map = KeepersOf(search);
  ASSERT_EQ(map.keepers.size(), 1U);
  EXPECT_THAT(Shares(map, 2), IsAll("Meter.results"));
  const Keeper& keeper = map.keepers[0];
  EXPECT_EQ(keeper.type, "list");
  EXPECT_TRUE(keeper.is_users);
  EXPECT_EQ(keeper.path[keeper.link].name, ".results");
  EXPECT_EQ(keeper.path.back().type, "bytearray");
  EXPECT_EQ(map.clock, kLast);
}

TEST(Keepers, TheUsersObjectIsTheirsThoughOnlyALibraryRefersToIt) {
  TestSearch search(kLast);
  const uint32_t callbacks = search.Link(0, LinkKind::kLibraryVariable, "callbacks", "keras.List");
  Fill(search, search.Attribute(search.Attribute(callbacks, "first", "Snap"), "outputs", "list"));
  const KeeperMap map = KeepersOf(search);
  EXPECT_THAT(Shares(map), IsAll("Snap.outputs"));
  EXPECT_TRUE(map.keepers[0].is_users);
  EXPECT_EQ(map.keepers[0].path[map.keepers[0].first_named].type, "Snap");
}

TEST(Keepers, TheDefaultGraphIsNotBlamedForWhatTheUsersObjectInItKeeps) {
  TestSearch search(kLast);
  const uint32_t stack = search.Link(0, LinkKind::kLibraryVariable, "stack", "tensorflow.Stack");
  const uint32_t graph = search.Attribute(stack, "_global_default_graph", "tensorflow.Graph");
  Fill(search, search.Attribute(search.Attribute(graph, "_source", "Batches"), "cache", "dict"));
  EXPECT_THAT(Shares(KeepersOf(search)), IsAll("Batches.cache"));
}

TEST(Keepers, TwoListsOfOneObjectAreTwoKeepers) {
  TestSearch search(kLast);
  const uint32_t log = search.Variable("log", "Log");
  Fill(search, search.Attribute(log, "inputs", "list"));
  Fill(search, search.Attribute(log, "outputs", "list"));
  EXPECT_THAT(Shares(KeepersOf(search)),
              ElementsAre(Pair("log.inputs", 50), Pair("log.outputs", 50)));
}

TEST(Keepers, ThePrivatePartsOfALibrarysObjectAreOneKeeper) {
  TestSearch search(kLast);
  const uint32_t function = search.Variable("train", kFunction);
  Fill(search, search.Attribute(function, "_cache", "dict"));
  Fill(search, search.Attribute(function, "_table", "list"));
  const KeeperMap map = KeepersOf(search);
  EXPECT_THAT(Shares(map), IsAll("train"));
  EXPECT_EQ(map.keepers[0].type, kFunction);
}

TEST(Keepers, AListWhoseItemsAllGrowIsNotTheKeeper) {
  TestSearch search(kLast);
  const uint32_t layers = search.Variable("layers", "list");
  search.links[layers].most_items = 4;
  for (int i = 0; i < 3; ++i)
    Fill(search, search.Attribute(search.Item(layers, "Layer"), "kept", "list"));
  const KeeperMap map = KeepersOf(search);
  EXPECT_THAT(Shares(map), IsAll("layers[...].kept"));
  EXPECT_EQ(map.keepers[0].lengths.back().items, 30);
  EXPECT_FALSE(map.keepers[0].most_items);
}

TEST(Keepers, AnOldPartOfEachItemDoesNotMoveTheKeeperInsideIt) {
  TestSearch search(kLast);
  const uint32_t list = search.Variable("models", "list");
  for (uint32_t birth = 30; birth < kLast; birth += 30) {
    const uint32_t layers = search.Attribute(search.Item(list, "Model"), "layers", "list");
    for (uint32_t i = 0; i < 4; ++i)
      search.Sample(search.Item(layers, "Layer"), birth + i, 1, 50000);
    search.Sample(layers, 1);
  }
  EXPECT_THAT(Shares(KeepersOf(search)), IsAll("models"));
}

TEST(Keepers, TheLatestItemBelongsToItsContainerAndNotItsVariable) {
  TestSearch search(kLast);
  const uint32_t list = search.Variable("histories", "list");
  const uint32_t latest = search.Variable("history", "History");
  const uint32_t model = search.Variable("model", "Model");
  search.Sample(search.Attribute(search.Item(list, "History"), "model", "Model"), 5);
  search.Sample(model, 60);
  search.Refers(latest, LinkKind::kNamed, ".model", model);
  search.Refers(list, LinkKind::kItem, "", latest);
  EXPECT_THAT(Shares(KeepersOf(search)), IsAll("histories"));
}

TEST(Keepers, BlocksInFlightCountOnlyWhenAllThatIsLiveIsAskedFor) {
  TestSearch search(kLast);
  Fill(search, search.Variable("outputs", "list"));
  search.Sample(search.Variable("batch", "bytes"), kLast, 1, 10000);
  EXPECT_THAT(Shares(KeepersOf(search)), IsAll("outputs"));
  EXPECT_THAT(Shares(KeepersOf(search, 0)), ElementsAre(Pair("batch", 50), Pair("outputs", 50)));
}

TEST(Keepers, AnEarlySearchOfWorkInProgressNamesNothing) {
  TestSearch early(50);
  const uint32_t graph = early.Variable("graph", "list");
  for (uint32_t birth = 45; birth < 50; ++birth) early.Sample(early.Item(graph, "Op"), birth);
  EXPECT_THAT(Shares(KeepersOf(early)), IsEmpty());
}

TEST(Keepers, ANativeContainerGoesByItsClassUnlessAVariableOwnsIt) {
  for (const int hops : {0, 3}) {
    TestSearch search(kLast);
    uint32_t at = search.Variable("x", "tensorflow.Tensor");
    for (int i = 0; i < hops; ++i) at = search.Native(at);
    at = search.Native(at, "N10tensorflow12EagerContextE");
    for (uint32_t birth = 10; birth < kLast; birth += 10) {
      at = search.Native(at);  // The nodes of a list.
      search.Sample(search.Native(at, "St23_Sp_counted_ptr_inplaceIN10tensorflow6KernelESaIvEE"),
                    birth);
    }
    const KeeperMap map = KeepersOf(search);
    EXPECT_THAT(Shares(map), IsAll(hops == 0 ? "x" : "EagerContext"));
    EXPECT_EQ(map.keepers[0].path.back().type, "tensorflow::Kernel");
  }
}

TEST(Keepers, APointerIntoTheMiddleOfABlockNamesNoVariable) {
  TestSearch search(kLast);
  const uint32_t stale = search.Native(search.Variable("x", "bytearray"), "", LinkKind::kInterior);
  search.Sample(stale, 50);
  EXPECT_THAT(Shares(KeepersOf(search)), IsEmpty());
}

TEST(Keepers, AStalePointerInOneItemGivesItsContainerNothing) {
  TestSearch search(kLast);
  const uint32_t list = search.Variable("products", "list");
  uint32_t handle = 0;
  for (uint32_t birth = 10; birth < kLast; ++birth) {
    handle = search.Native(search.Item(list, "Tensor"));
    search.Sample(search.Native(handle), birth, 1);
  }
  const uint32_t buffer = search.Native(handle);
  for (uint32_t birth = 90; birth < kLast; ++birth) search.Sample(search.Native(buffer), birth, 2);
  const KeeperMap map = KeepersOf(search);
  EXPECT_THAT(Shares(map, 1), IsAll("products"));
  EXPECT_THAT(Shares(map, 2), IsEmpty());
}

TEST(Keepers, GarbageIsNamedByItsCycleAndALeakBesideItKeepsItsShare) {
  TestSearch search(kLast);
  AddCycles(search, 9);
  Fill(search, search.Variable("kept", "list"));
  const KeeperMap map = KeepersOf(search);
  EXPECT_THAT(Shares(map), ElementsAre(Pair("Node.child.parent", 50), Pair("kept", 50)));
  EXPECT_EQ(map.keepers[0].kind, Keeper::Kind::kGarbage);
}

TEST(Keepers, ANativeObjectThatFilledAllAlongIsNoGarbageThoughGarbagePointsToIt) {
  for (const uint32_t clock : {40U, kLast}) {
    TestSearch search(clock);
    const uint32_t cache = search.Native(search.Link(0, LinkKind::kGarbage, "", "Node"), "5Cache");
    for (uint32_t birth = 11; birth < clock; ++birth) search.Sample(search.Native(cache), birth);
    EXPECT_THAT(Shares(KeepersOf(search)), IsEmpty());
  }
}

TEST(Keepers, NativeObjectsThatFilledInTurnAreGarbage) {
  TestSearch search(kLast);
  for (uint32_t fold = 10; fold < kLast; fold += 30) {
    const uint32_t cache = search.Native(search.Link(0, LinkKind::kGarbage, "", "Node"), "5Cache");
    for (uint32_t step = 1; step <= 30; ++step) search.Sample(search.Native(cache), fold + step);
  }
  const KeeperMap map = KeepersOf(search);
  ASSERT_THAT(Shares(map), IsAll("Node"));
  EXPECT_EQ(map.keepers[0].kind, Keeper::Kind::kGarbage);
}

TEST(Keepers, BlocksThatNothingPointsToHaveAnEmptyPath) {
  TestSearch search(kLast);
  search.Sample(0, 50);
  const KeeperMap map = KeepersOf(search);
  ASSERT_EQ(map.keepers.size(), 1U);
  EXPECT_EQ(map.keepers[0].kind, Keeper::Kind::kUnreferenced);
  EXPECT_THAT(map.keepers[0].path, IsEmpty());
}

TEST(Keepers, ALocalThatDiedIsNeitherLostNorTakenForGarbage) {
  TestSearch early(40);
  Fill(early, early.Variable("local", "list"));
  TestSearch garbage(kLast + 5);
  AddCycles(garbage, 9);
  for (const TestSearch& late : {garbage, TestSearch(kLast + 5)}) {
    const KeeperMap map = Searches({early, late}, CaptureOf(garbage)).KeepersOf(50, kLast);
    EXPECT_THAT(Shares(map), IsAll("local"));
    EXPECT_EQ(map.clock, 40U);
  }
}

TEST(Keepers, LengthsComeFromEverySearchAndTheLimitFromTheContainer) {
  std::vector<Search> searches;
  for (const uint32_t clock : {30, 100}) {
    TestSearch search(clock);
    Fill(search, search.Variable("replay", "collections.deque"));
    search.links[1].most_items = 501;
    if (clock < kLast) search.links[1].file = search.Text("train.py");  // It is gone at the end.
    searches.push_back(search);
  }
  const Keeper keeper =
      Searches(searches, CaptureOf(searches[1])).KeepersOf(10, kLast).keepers.at(0);
  ASSERT_EQ(keeper.lengths.size(), 2U);
  EXPECT_EQ(keeper.lengths[0].clock, 30U);
  EXPECT_EQ(keeper.lengths[0].items, 3);
  EXPECT_EQ(keeper.lengths[1].items, 10);
  EXPECT_EQ(keeper.most_items, 500);
}

TEST(Keepers, WhatWasSeenOfACellHoldsForItsLaterRuns) {
  TestSearch search(kLast);
  Fill(search, search.Variable("Out", "dict"));
  Capture capture = CaptureOf(search);
  capture.strings = {"", "<ipython-input-1-9f2c>", "<ipython-input-2-9f2c>"};
  for (uint32_t run = 1; run < 3; ++run) {
    capture.frames.push_back({0, run, 0, 1});
    capture.nodes.push_back({0, run});
    capture.contexts[run].python = run;
  }
  EXPECT_THAT(Shares(Searches({search}, capture).KeepersOf(10, kLast), 2), IsAll("Out"));
}

TEST(Keepers, AnyFileThatParsesGivesSoundKeepers) {
  TestSearch search(kLast);
  const uint32_t list = search.Variable("outputs", "list");
  const uint32_t latest = search.Variable("output", "bytearray");
  Fill(search, list);
  Fill(search, search.Native(search.Link(0, LinkKind::kStaticData, "", ""), "N3tsl5CacheE"), 2);
  AddCycles(search, 3);
  search.Refers(list, LinkKind::kItem, "", latest);
  search.Sample(latest, kLast);
  const Capture capture = CaptureOf(search);
  const std::string whole = search.File();
  int parsed = 0;
  for (unsigned seed = 0; seed < 20000; ++seed) {
    std::mt19937 random(seed);
    std::string file = whole;
    for (unsigned changes = 1 + seed % 4; changes > 0; --changes) {
      file[random() % file.size()] = static_cast<char>(random() % (seed % 2 == 0 ? 12 : 256));
    }
    absl::StatusOr<Search> changed = ParseSearch(Resealed(file));
    if (!changed.ok()) continue;
    ++parsed;
    const KeeperMap map = Searches({search, *changed}, capture).KeepersOf(seed % 3 * 20, kLast);
    for (const Keeper& one : map.keepers)
      ASSERT_TRUE(one.path.empty() || one.link < one.path.size());
    for (const std::vector<KeeperShare>& shares : map.of_context) {
      double sum = 0;
      for (const KeeperShare& one : shares) {
        ASSERT_LT(one.keeper, map.keepers.size()) << seed;
        sum += one.share;
      }
      ASSERT_LE(sum, 1.0001) << seed;
    }
  }
  EXPECT_GT(parsed, 1000);
}

}  // namespace
}  // namespace tfleak
