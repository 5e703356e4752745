#include "interpose/recording/sample_table.h"

#include <map>
#include <memory>
#include <random>
#include <thread>

#include "gtest/gtest.h"

namespace tfleak {
namespace {

using Contexts = std::multimap<uintptr_t, uint32_t>;

Contexts ContextsIn(const SampleTable& table) {
  Contexts contexts;
  table.ForEach(
      [](void* found, uintptr_t key, const Sample& sample) {
        static_cast<Contexts*>(found)->emplace(key, sample.context);
      },
      &contexts);
  return contexts;
}

TEST(SampleTable, AgreesWithAMapThroughGrowthAndRemoval) {
  const auto table = std::make_unique<SampleTable>();
  std::map<uintptr_t, uint32_t> model;
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): to be repeatable.
  for (uint32_t i = 1; i < 100000; ++i) {
    const uintptr_t key = 16 * (1 + random() % 30000);
    Sample sample{};
    ASSERT_EQ(table->MayHold(key), model.count(key) != 0);
    ASSERT_EQ(table->MayHoldAtAGlance(key), model.count(key) != 0);
    const Sample* const found = table->Find(key);
    ASSERT_EQ(found == nullptr ? 0 : found->context, model.count(key) != 0 ? model[key] : 0);
    if (table->Remove(key, sample)) {
      ASSERT_EQ(sample.context, model.extract(key).mapped());
    } else {
      ASSERT_TRUE(table->Insert(key, {1, 0, 0, model[key] = i, 0}));
    }
  }
  EXPECT_EQ(table->size(), model.size());
  EXPECT_EQ(ContextsIn(*table), Contexts(model.begin(), model.end()));
  table->Reset();
  EXPECT_EQ(ContextsIn(*table), Contexts());
  for (const auto& [key, context] : model)
    ASSERT_FALSE(table->MayHoldAtAGlance(key) || table->MayHold(key));
}

TEST(SampleTable, AnAddressThatIsUsedAgainHoldsOnlyItsLatestBlock) {
  const auto table = std::make_unique<SampleTable>();
  Sample sample{};
  for (uint32_t context = 1; context <= 3; ++context) {
    ASSERT_TRUE(table->Insert(4096, {1, 0, 0, context, 0}));
    EXPECT_EQ(ContextsIn(*table), Contexts({{4096, context}}));
    ASSERT_TRUE(table->Remove(4096, sample));
    EXPECT_FALSE(table->MayHold(4096) || table->Remove(4096, sample));
  }
}

TEST(SampleTable, AGlanceSeesAPlaceUntilTheLastOfItsBlocksIsGone) {
  const auto table = std::make_unique<SampleTable>();
  const auto key = [](uintptr_t i) { return (i << 32) + 4096; };
  Sample sample{};
  table->Insert(key(1) + 16, sample);
  for (int round = 0; round < 2; ++round) {
    for (const uintptr_t i : {1, 2, 3}) table->Insert(key(i), sample);
    for (const uintptr_t i : {1, 3, 2}) {
      EXPECT_TRUE(table->MayHoldAtAGlance(key(2)));
      table->Remove(key(i), sample);
    }
    EXPECT_FALSE(table->MayHoldAtAGlance(key(2)));
    EXPECT_TRUE(table->MayHoldAtAGlance(key(1) + 16));
  }
}

TEST(SampleTable, ACounterThatOverflowsHidesNoBlock) {
  const auto table = std::make_unique<SampleTable>();
  Sample sample{};
  for (uintptr_t i = 1; i <= 300; ++i) table->Insert(i << 32, sample);
  for (uintptr_t i = 1; i <= 300; ++i) {
    ASSERT_TRUE(table->MayHoldAtAGlance(i << 32));
    table->Remove(i << 32, sample);
  }
}

TEST(SampleTable, ReadersWithNoLockNeverMissABlockWhileItGrowsAndShifts) {
  const auto table = std::make_unique<SampleTable>();
  const auto key = [](uint64_t i) { return Mix(0, i) << 4; };
  constexpr uint64_t kKeys = 200000;
  std::atomic<uint64_t> inserted{0};  // Even keys below this stay; odd ones come and go.
  const auto read = [&] {
    for (uint64_t turn = 0, count = 0; (count = inserted) < kKeys; ++turn) {
      if (count == 0) continue;
      const uintptr_t kept = key((count - 1 - turn % std::min<uint64_t>(count, 4000)) / 2 * 2);
      ASSERT_TRUE(table->MayHoldAtAGlance(kept) && table->MayHold(kept));
    }
  };
  std::thread first(read);
  std::thread second(read);
  Sample sample{};
  for (uint64_t i = 0; i < kKeys; inserted = ++i) {
    table->Insert(key(i), sample);
    // Half go while they are in the nursery, and half once they have mostly left it.
    const uint64_t age = i % 4 == 1 ? 100 : 4000;
    if (i % 2 == 1 && i > age) table->Remove(key(i - age), sample);
  }
  first.join();
  second.join();
}

}  // namespace
}  // namespace tfleak
