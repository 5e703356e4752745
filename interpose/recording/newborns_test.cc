#include "interpose/recording/newborns.h"

#include <map>
#include <random>

#include "gtest/gtest.h"

namespace tfleak {
namespace {

TEST(NewbornsTest, GivesBackTheOriginOfEachSurvivorOnce) {
  Newborns newborns;
  std::map<uintptr_t, uint32_t> tickets;
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): to be repeatable.
  int drains = 0;
  for (uint32_t i = 0; i < 20000; ++i) {
    const uint32_t key = 1 + random() % 200;
    if (const auto known = tickets.extract(key)) {
      newborns.Remove(known.mapped());
      continue;
    }
    const Domain domain = key % 2 == 0 ? Domain::kHeap : Domain::kDevice;
    newborns.Next().context = {domain, 3 * key};
    const uint32_t ticket = tickets[key] = newborns.Add(key);
    ASSERT_TRUE(Newborns::IsTicket(ticket));
    ASSERT_EQ(Newborns::DomainOf(ticket), domain);
    if (!newborns.full()) continue;
    ++drains;
    newborns.Drain([&](uintptr_t survivor, const Origin& origin) {
      EXPECT_EQ(origin.context.python, 3 * survivor);
      EXPECT_EQ(tickets.erase(survivor), 1);
    });
    ASSERT_TRUE(tickets.empty());
  }
  EXPECT_GT(drains, 10);
}

}  // namespace
}  // namespace tfleak
