#include "report/analysis/verdict.h"

#include <random>

#include "gtest/gtest.h"

namespace tfleak {
namespace {

Evidence RandomEvidence(std::mt19937& random) {
  Evidence evidence;
  for (const EvidenceFigure& figure : kEvidenceFigures)
    evidence.*figure.bytes = random() % 3 == 0 ? random() % 100000000 : 0;
  evidence.length = static_cast<Evidence::Length>(random() % 5);
  evidence.blind_spot = random() % 8 == 0;
  evidence.ran_out = random() % 8 == 0;
  return evidence;
}

TEST(Verdict, NothingThatLeaksOrWentUnseenIsHealthy) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): to be repeatable.
  int healthy = 0;
  for (int run = 0; run < 100000; ++run) {
    const Evidence evidence = RandomEvidence(random);
    const Verdict verdict = Decide(evidence).verdict;
    if (evidence.steady_bytes >= kLeastLeak) {
      EXPECT_EQ(verdict, evidence.length >= Evidence::Length::kShort ? Verdict::kLeak
                                                                     : Verdict::kInconclusive);
    }
    if (verdict != Verdict::kHealthy) continue;
    ++healthy;
    EXPECT_TRUE(evidence.length == Evidence::Length::kEnough && !evidence.blind_spot &&
                !evidence.ran_out);
  }
  EXPECT_GT(healthy, 0);
}

TEST(Verdict, ABufferOrRetentionMustBeMostOfTheGrowthOfRss) {
  Evidence evidence;
  evidence.rss_growth_bytes = 200e6;
  evidence.filled_bytes = 150e6;
  evidence.retained_bytes = 40e6;
  EXPECT_EQ(Decide(evidence).rule, Rule::kFilled);
  std::swap(evidence.filled_bytes, evidence.retained_bytes);
  EXPECT_EQ(Decide(evidence).rule, Rule::kRetention);
}

TEST(Verdict, ALargeFirstPassHidesNoBuffer) {
  Evidence evidence;
  evidence.rss_growth_bytes = 900e6;
  evidence.filled_bytes = 80e6;
  EXPECT_EQ(Decide(evidence).rule, Rule::kLevel);
  evidence.first_rss_bytes = 800e6;
  EXPECT_EQ(Decide(evidence).rule, Rule::kFilled);
}

}  // namespace
}  // namespace tfleak
