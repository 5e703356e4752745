// Seeded synthetic captures, sampled as the recorder samples, with known answers.

#include "report/analysis/diagnose.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <iostream>
#include <random>
#include <utility>

#include "capture/searches/test_search.h"
#include "gtest/gtest.h"

namespace tfleak {
namespace {

constexpr double kMean = 32768;
constexpr uint32_t kForever = UINT32_MAX;

class Job {
 public:
  Job(uint32_t iterations, uint32_t seed) : iterations_(iterations), random_(seed) {
    capture_.header.sample_bytes = kMean;
    capture_.loops.push_back({1, 0, LoopKind::kUser, 0, 0, iterations, 1, 1000});
    for (uint32_t i = 0; i < iterations; ++i) {
      capture_.points.push_back({i + 1, PointKind::kOrdinary, i * uint64_t{1000000}, 1 << 30});
      capture_.marks.push_back({1, i, i + 1});
    }
  }

  // In each pass, makes `count(pass)` blocks, which die in pass `death(pass)`.
  Job& Allocate(double size, const std::function<double(uint32_t)>& count,
                const std::function<uint32_t(uint32_t)>& death,
                ChangeKind end = ChangeKind::kFreed) {
    const auto context = static_cast<uint32_t>(capture_.contexts.size());
    capture_.frames.push_back({0, static_cast<uint32_t>(capture_.strings.size()), 0, context});
    capture_.strings.emplace_back("train.py");
    capture_.nodes.push_back({0, context});
    capture_.contexts.push_back({Domain::kHeap, context});
    capture_.contexts.back().id = context;
    const double chance = -std::expm1(-size / kMean);
    for (uint32_t pass = 1; pass < iterations_; ++pass) {
      const int picked = std::binomial_distribution(static_cast<int>(count(pass)), chance)(random_);
      const double bytes = picked * size / chance;
      const double variance = bytes * (size / chance - size);
      if (picked == 0) continue;
      capture_.changes.push_back({ChangeKind::kBorn, context, pass, pass, bytes, variance});
      if (death(pass) < iterations_)
        capture_.changes.push_back({end, context, pass, death(pass), bytes, variance});
    }
    return *this;
  }

  Job& Leak(double size, double count) {
    return Allocate(
        size, [=](uint32_t) { return count; }, [](uint32_t) { return kForever; });
  }

  Job& Churn(double size, double count, uint32_t life) {
    return Allocate(
        size, [=](uint32_t) { return count; }, [=](uint32_t pass) { return pass + life; });
  }

  // The last line had made `bytes` before the loop, which go in pass `death`.
  Job& LetGo(double bytes, uint32_t death) {
    const uint32_t context = capture_.contexts.back().id;
    capture_.changes.push_back({ChangeKind::kBorn, context, 0, 0, bytes, 0});
    capture_.changes.push_back({ChangeKind::kFreed, context, 0, death, bytes, 0});
    return *this;
  }

  // A storm of small blocks has made their sampling this coarse. Allocate's blocks are sampled as
  // before, so make them large.
  Job& SampleSmallBlocksEvery(uint32_t bytes) {
    for (PointRecord& point : capture_.points) point.sample_bytes = bytes;
    return *this;
  }

  // The allocator holds `bytes(pass)` free as each pass begins.
  Job& Retain(const std::function<uint64_t(uint32_t)>& bytes) {
    for (uint32_t pass = 0; pass < iterations_; ++pass)
      capture_.points[pass].rss += capture_.points[pass].allocator_free = bytes(pass);
    return *this;
  }

  // All that was allocated so far has the first context.
  Job& OnOneLine() {
    for (Capture::Change& change : capture_.changes) change.context = 1;
    return *this;
  }

  // What was allocated last was made by a tf.data stage.
  Job& InCache() {
    capture_.contexts.back().stage = capture_.stages.size();
    capture_.stages.push_back({static_cast<uint32_t>(capture_.strings.size())});
    capture_.strings.emplace_back("Iterator::MemoryCache");
    capture_.stage_counts.resize(capture_.stages.size());
    return *this;
  }

  // The same, for a prefetch that ends with `buffered` elements, and gave one to all passes but
  // `idle`.
  Job& InPrefetch(uint32_t buffered = 8, uint32_t idle = 0) {
    capture_.stage_counts.resize(capture_.stages.size());
    uint32_t asked = iterations_ - idle;
    for (const char* path : {"Iterator::Prefetch", "Iterator::Prefetch::Map"}) {
      capture_.contexts.back().stage = capture_.stages.size();
      capture_.stage_counts.push_back({0, std::exchange(asked, asked + buffered)});
      capture_.stages.push_back({static_cast<uint32_t>(capture_.strings.size())});
      capture_.strings.emplace_back(path);
    }
    return *this;
  }

  // What was allocated last was made by a kernel that is older than the attach, so it has no stage.
  // The job has a map that feeds a cache.
  Job& InKernelBeforeAttach() {
    capture_.notes.push_back({NoteKind::kAttached});
    ContextRecord& context = capture_.contexts.back();
    context.op = context.node = capture_.strings.size();
    capture_.strings.emplace_back("Resize");
    capture_.stages.push_back({static_cast<uint32_t>(capture_.strings.size())});
    capture_.strings.emplace_back("Iterator::MemoryCache::ParallelMap");
    capture_.stage_counts.resize(capture_.stages.size());
    return *this;
  }

  // What was allocated last is a pool's region, added for the blocks of the first line.
  Job& AsRegion() {
    capture_.contexts.back() = {Domain::kPoolReserve, 1};
    capture_.contexts.back().stage = capture_.contexts[1].stage;
    return *this;
  }

  // The passes are those of an inner loop, which an outer one begins anew after each `length`.
  Job& InsideOuterLoop(uint32_t length) {
    const uint32_t runs = iterations_ / length;
    capture_.loops = {{1, 0, LoopKind::kUser, 0, 0, runs, 1, 1000},
                      {2, 1, LoopKind::kUser, 0, 0, iterations_, runs, 1000}};
    capture_.marks.clear();
    for (uint32_t i = 0; i < iterations_; ++i) {
      if (i % length == 0) capture_.marks.push_back({1, i, i / length + 1});
      capture_.marks.push_back({2, i, i + 1});
    }
    return *this;
  }

  // The first `length` passes are one loop, and the others a second.
  Job& InTwoPhases(uint32_t length) {
    capture_.loops = {{1, 0, LoopKind::kUser, 0, 0, length, 1, length},
                      {2, 0, LoopKind::kUser, 0, 0, iterations_ - length, 1, iterations_ - length}};
    for (uint32_t i = length; i < iterations_; ++i) capture_.marks[i] = {2, i, i - length + 1};
    return *this;
  }

  // The first of two phases spent ten seconds before its passes came as fast as the second's.
  Job& StartSlowly() {
    for (LoopRecord& loop : capture_.loops) {
      loop.kind = LoopKind::kMarks;  // Without source, no other kind is known to be a statement.
      loop.nanos = loop.passes * 1000000;
    }
    capture_.loops[0].nanos += 10000000000;
    return *this;
  }

  // Each pass from `first` on changes a variable.
  Job& TrainFrom(uint32_t first) {
    for (uint32_t i = first; i < iterations_; ++i) capture_.points[i].updates = i - first;
    return *this;
  }

  // What was allocated last was made as a tf.function looked for its trace.
  Job& InTracing(uint32_t graphs_per_pass) {
    capture_.strings.back() = "/site-packages/tensorflow/python/eager/tracing_compilation.py";
    capture_.frames.back().function = capture_.strings.size();
    capture_.strings.emplace_back("trace_function");
    for (uint32_t i = 0; i < iterations_; ++i)
      capture_.points[i].graphs_made = capture_.points[i].graphs_deleted = 1 + i * graphs_per_pass;
    return *this;
  }

  // A full collection ends where this pass would begin.
  Job& CollectFullyAt(uint32_t point) {
    capture_.points[point].kind = PointKind::kCollected;
    return *this;
  }

  ProcessReport Diagnose(const std::vector<Search>& searches = {}) {
    std::stable_sort(capture_.changes.begin(), capture_.changes.end(),
                     [](const auto& a, const auto& b) { return a.point < b.point; });
    Symbolizer symbolizer(testing::TempDir());
    return tfleak::Diagnose(capture_, symbolizer, Searches(searches, capture_));
  }

 private:
  uint32_t iterations_;
  std::mt19937 random_;
  Capture capture_;
};

TEST(Diagnose, IntervalsHoldTheTrueRateAsOftenAsTheyClaim) {
  constexpr int kRuns = 400;
  for (const double blocks : {30, 300, 3000}) {
    int held = 0;
    for (int seed = 0; seed < kRuns; ++seed) {
      const Rate rate = Job(150, seed).Leak(100, blocks).Churn(500, 200, 2).Diagnose().live_rate;
      held += rate.low <= 100 * blocks && 100 * blocks <= rate.high ? 1 : 0;
    }
    std::cout << "held " << held << " of " << kRuns << " at " << 100 * blocks << " B\n";
    EXPECT_GE(held, 0.92 * kRuns);
    EXPECT_LT(held, kRuns);  // Nor are they just wide.
  }
}

TEST(Diagnose, AFlatRunIsNotCalledALeak) {
  constexpr int kRuns = 1000;
  int alarms = 0;
  for (int seed = 0; seed < kRuns; ++seed) {
    const uint32_t iterations = 10 + seed % 190;
    Job job(iterations, seed);
    job.Churn(200, 20000, 1).Churn(4000, 500, 1 + iterations / 12).Churn(1e6, 8, 2);
    alarms += job.Diagnose().verdict == Verdict::kLeak ? 1 : 0;
  }
  std::cout << alarms << " false alarms in " << kRuns << "\n";
  EXPECT_LE(alarms, kRuns / 200);
}

TEST(Diagnose, TheSamplesOfAFullBufferDriftAsItTurnsOverButThatIsNoLeak) {
  constexpr int kRuns = 1000;
  int alarms = 0;
  for (int seed = 0; seed < kRuns; ++seed) {
    Job job(50, seed);
    for (uint32_t death = 2; death < 50; ++death) {
      job.Allocate(
          1000, [](uint32_t pass) { return pass == 1 ? 2000 : 0; },
          [=](uint32_t) { return death; });
    }
    job.Allocate(
        1000, [](uint32_t pass) { return pass == 1 ? 0 : 2000; },
        [](uint32_t) { return kForever; });
    alarms += job.OnOneLine().Diagnose().verdict == Verdict::kLeak ? 1 : 0;
  }
  std::cout << alarms << " full buffers in " << kRuns << " leak\n";
  EXPECT_LE(alarms, kRuns / 200);
}

TEST(Diagnose, ASmallLeakShowsBesideAThousandTimesMoreChurn) {
  constexpr int kRuns = 20;
  double sum = 0;
  for (int seed = 0; seed < kRuns; ++seed) {
    const ProcessReport report = Job(200, seed).Leak(200, 100).Churn(2000, 10000, 1).Diagnose();
    ASSERT_EQ(report.verdict, Verdict::kLeak);
    EXPECT_EQ(report.findings[0].location.value_or(Location()).line, 1);
    sum += report.findings[0].rate.value;
  }
  EXPECT_NEAR(sum / kRuns, 20000, 1500);
}

// Each of `passes`, of 1,000, makes 50 MB, which last for `life` passes.
ProcessReport KeepsIn(const std::vector<uint32_t>& passes, uint32_t life = 1000) {
  const auto count = [&](uint32_t pass) { return std::count(passes.begin(), passes.end(), pass); };
  return Job(1000, 1).Allocate(50e6, count, [&](uint32_t pass) { return pass + life; }).Diagnose();
}

TEST(Diagnose, ThreeEvenRisesAreALeakThoughOneIsInWarmUpOrAtTheEnd) {
  for (const ProcessReport& report : {KeepsIn({1, 401, 801}), KeepsIn({333, 666, 999})}) {
    ASSERT_EQ(report.verdict, Verdict::kLeak);
    EXPECT_NEAR(report.steady_rate.value, 135e3, 30e3);
  }
}

TEST(Diagnose, TwoRisesAreInconclusiveUntilAThirdIsOverdue) {
  for (const ProcessReport& report : {KeepsIn({1, 500}), KeepsIn({400, 800})}) {
    EXPECT_EQ(report.judgement()->rule, Rule::kRareGrowth);
    ASSERT_EQ(report.findings.size(), 1);
    EXPECT_NEAR(report.findings[0].live_bytes, 100e6, 1e6);
  }
  EXPECT_EQ(KeepsIn({200, 400}).verdict, Verdict::kBounded);
  EXPECT_EQ(KeepsIn({1, 200, 400}).verdict, Verdict::kBounded);
}

TEST(Diagnose, OneRiseIsHealthyAndIsMentionedAndSoIsASnapshotThatIsReplaced) {
  const ProcessReport once = KeepsIn({500});
  EXPECT_EQ(once.verdict, Verdict::kHealthy);
  EXPECT_NEAR(once.judgement()->evidence.stopped_bytes, 50e6, 1e6);
  EXPECT_EQ(KeepsIn({1, 401, 801}, 400).verdict, Verdict::kHealthy);
}

TEST(Diagnose, ACacheThatFillsIsBoundedAndHidesNoLeak) {
  EXPECT_EQ(Job(200, 1).Churn(1e5, 10, 80).Diagnose().verdict, Verdict::kBounded);
  const ProcessReport both = Job(200, 1).Churn(1e5, 10, 80).Leak(200, 150).Diagnose();
  ASSERT_EQ(both.verdict, Verdict::kLeak);
  EXPECT_NEAR(both.steady_rate.value, 30000, 8000);
}

TEST(Diagnose, TheDriftOfAFullCachesSamplesIsNoLeak) {
  int bounded = 0;
  for (int seed = 0; seed < 200; ++seed) {
    bounded += Job(200, seed).Churn(2e4, 60, 40).Diagnose().verdict == Verdict::kBounded ? 1 : 0;
  }
  EXPECT_GE(bounded, 198);
}

TEST(Diagnose, ACacheThatIsFullOnlyAfterWarmUpLeaksOnlyIfItGrowsOn) {
  constexpr int kRuns = 500;
  const auto leaks = [](int seed, double kept) {
    const uint32_t life = 23 + seed % 8;
    Job job(200, seed);
    job.Churn(2e4, 90, life).Leak(2e4, kept).OnOneLine();
    return job.Diagnose().verdict == Verdict::kLeak ? 1 : 0;
  };
  int alarms = 0;
  int found = 0;
  for (int seed = 0; seed < kRuns; ++seed) {
    alarms += leaks(seed, 0);
    found += leaks(seed, 1);
  }
  std::cout << alarms << " late caches in " << kRuns << " leak, and " << found << " with a leak\n";
  EXPECT_LE(alarms, kRuns / 100);
  EXPECT_GE(found, kRuns - kRuns / 100);
}

TEST(Diagnose, SawTeethAreAPileUnlessTheyAreSmallOrTheCollectorMakesThem) {
  const auto ten = [](uint32_t) { return 10; };
  const auto next_flush = [](uint32_t pass) { return (pass / 45 + 1) * 45; };
  EXPECT_EQ(Job(200, 1).Allocate(1e4, ten, next_flush).Diagnose().verdict, Verdict::kHealthy);
  const ProcessReport pile = Job(200, 1).Allocate(1e5, ten, next_flush).Diagnose();
  ASSERT_EQ(pile.verdict, Verdict::kBounded);
  EXPECT_NEAR(pile.findings[0].live_bytes, 45e6, 2e6);
  EXPECT_EQ(Job(200, 1).Allocate(1e5, ten, next_flush, ChangeKind::kCollected).Diagnose().verdict,
            Verdict::kGcCycles);
}

TEST(Diagnose, ALateRiseAboveAllEarlierGarbageIsALeak) {
  const auto count = [](uint32_t pass) { return pass < 180 ? 1 : 20; };
  const auto next_flush = [](uint32_t pass) { return (pass / 45 + 1) * 45; };
  EXPECT_EQ(Job(200, 1).Allocate(1e5, count, next_flush, ChangeKind::kCollected).Diagnose().verdict,
            Verdict::kLeak);
}

TEST(Diagnose, GarbageIsKnownWhicheverCollectionFreedIt) {
  for (const uint32_t freed_at : {9, 10}) {
    const auto diagnose = [&](uint32_t first_to_survive) {
      return Job(100, 1)
          .Allocate(
              1e6, [](uint32_t) { return 1; },
              [&](uint32_t pass) { return pass < first_to_survive ? freed_at : kForever; },
              ChangeKind::kCollected)
          .Allocate(
              4e6, [](uint32_t pass) { return pass == 6; }, [](uint32_t) { return kForever; })
          .AsRegion()
          .CollectFullyAt(10)
          .Diagnose();
    };
    EXPECT_EQ(diagnose(9).verdict, Verdict::kGcCycles) << freed_at;
    EXPECT_EQ(diagnose(4).verdict, Verdict::kLeak) << freed_at;
  }
}

TEST(Diagnose, ADoublingContainerIsALeakWhereverItsLoopEnds) {
  const auto doubles = [](uint32_t pass) { return (pass & (pass - 1)) == 0 ? pass : 0; };
  for (uint32_t passes = 130; passes <= 260; ++passes) {
    Job job(passes, 1);
    job.Allocate(1e6, doubles, [](uint32_t pass) { return 2 * pass; });
    EXPECT_EQ(job.Diagnose().verdict, Verdict::kLeak) << passes << " passes";
  }
}

// A list that loses its oldest `cut` items whenever it has `most`, where `most` rises by `more`.
Verdict VerdictOnTrimmedList(uint32_t passes, uint32_t most, uint32_t cut, uint32_t more) {
  const auto death = [=](uint32_t pass) { return most + (pass - 1) / cut * (cut + more); };
  return Job(passes, 1)
      .Allocate(
          1e6, [](uint32_t) { return 1; }, death)
      .Diagnose()
      .verdict;
}

TEST(Diagnose, AListThatWasTwiceCutBackFromOneLengthIsBounded) {
  for (const uint32_t cut : {10, 25, 50, 75}) {
    for (uint32_t passes = 103 + cut; passes < 400; passes += 7)
      EXPECT_EQ(VerdictOnTrimmedList(passes, 100, cut, 0), Verdict::kBounded)
          << cut << " " << passes;
  }
}

TEST(Diagnose, AListThatIsCutBackFromEverGreaterLengthsLeaks) {
  for (const uint32_t cut : {10, 25}) {
    for (uint32_t passes = 300; passes < 400; passes += 7)
      EXPECT_EQ(VerdictOnTrimmedList(passes, 100, cut, cut), Verdict::kLeak)
          << cut << " " << passes;
  }
}

TEST(Diagnose, OneJumpIsNoLeakButALateOnsetIs) {
  const auto never = [](uint32_t) { return kForever; };
  EXPECT_EQ(Job(200, 1)
                .Allocate(
                    1e7, [](uint32_t pass) { return pass == 170; }, never)
                .Diagnose()
                .verdict,
            Verdict::kHealthy);
  EXPECT_EQ(Job(200, 1)
                .Allocate(
                    2e5, [](uint32_t pass) { return pass > 150; }, never)
                .Diagnose()
                .verdict,
            Verdict::kLeak);
}

TEST(Diagnose, ALeakThatBeginsLateHasItsPresentRate) {
  for (const uint32_t onset : {200, 300, 400, 480}) {
    Job job(600, onset);
    job.Churn(500, 200, 2)
        .Allocate(
            65536, [=](uint32_t pass) { return pass > onset; }, [](uint32_t) { return kForever; });
    const ProcessReport report = job.Diagnose();
    ASSERT_EQ(report.verdict, Verdict::kLeak);
    EXPECT_NEAR(report.findings[0].rate.value, 65536, 10000) << onset;
    EXPECT_NEAR(report.iterations.warm_up, onset, 30);
    EXPECT_NEAR(report.judgement()->evidence.onset, onset, 30);
  }
}

TEST(Diagnose, ALargerLeakThatBeginsLateGivesThePresentRate) {
  const auto blocks = [](uint32_t pass) { return pass < 1500 ? 1 : 32; };
  const ProcessReport report =
      Job(1900, 1).Allocate(8000, blocks, [](uint32_t) { return kForever; }).Diagnose();
  EXPECT_NEAR(report.steady_rate.value, 256e3, 25e3);
}

TEST(Diagnose, ACacheThatGoesWithItsPipelineStillLeaked) {
  // The release begins in pass 192 and takes this many; the last one outlasts the loop.
  for (const uint32_t passes : {1, 7, 20}) {
    Job job(200, passes);
    job.Allocate(
        1e5, [](uint32_t pass) { return pass < 192; },
        [=](uint32_t pass) { return 192 + pass * passes / 192; });
    const ProcessReport report = job.InCache().Diagnose();
    EXPECT_EQ(report.verdict, Verdict::kLeak) << passes;
    EXPECT_NEAR(report.live_rate.value, 1e5, 1e4) << passes;
  }
}

TEST(Diagnose, APrefetchThatDeepensIsNoLeakButItsKeptElementsAre) {
  const auto one = [](uint32_t) { return 1; };
  const auto verdict = [&](const std::function<uint32_t(uint32_t)>& death) {
    return Job(300, 1).Allocate(4e6, one, death).InPrefetch().Diagnose().verdict;
  };
  EXPECT_EQ(verdict([](uint32_t pass) { return pass + 2 + pass / 50; }), Verdict::kHealthy);
  EXPECT_EQ(verdict([](uint32_t pass) { return pass % 50 == 0 ? kForever : pass + 2; }),
            Verdict::kLeak);
  EXPECT_EQ(verdict([](uint32_t pass) { return pass > 270 ? kForever : pass + 2; }),
            Verdict::kLeak);
  // A queue whose reader falls ever further behind.
  EXPECT_EQ(verdict([](uint32_t pass) { return pass + pass / 3; }), Verdict::kLeak);
}

TEST(Diagnose, ThePoolsRegionsForADeeperPrefetchAreNoKeptElements) {
  const auto one = [](uint32_t) { return 1; };
  const auto ever_later = [](uint32_t pass) { return pass + 2 + pass / 20; };
  const auto at_each_deepening = [](uint32_t pass) { return pass % 20 == 0; };
  const auto never = [](uint32_t) { return kForever; };
  Job job(300, 1);
  job.Allocate(4e6, one, ever_later);
  EXPECT_EQ(job.Diagnose().verdict, Verdict::kLeak) << "with no prefetch";
  job.InPrefetch(17).Allocate(4e6, at_each_deepening, never).AsRegion();
  EXPECT_NE(job.Diagnose().verdict, Verdict::kLeak);
}

TEST(Diagnose, SteadyGrowthBelowTheThresholdIsListed) {
  const ProcessReport report = Job(200, 1).Leak(100, 60).Diagnose();
  EXPECT_EQ(report.verdict, Verdict::kHealthy);
  EXPECT_EQ(report.findings.size(), 1U);
  EXPECT_GT(report.steady_rate.low, 0);
}

TEST(Diagnose, WhatTheFirstPassLeavesWithTheAllocatorIsNoRetention) {
  const auto verdict_with = [](uint64_t each_later) {
    const auto bytes = [=](uint32_t pass) {
      return pass == 0 ? 0 : (96 << 20) + pass * each_later;
    };
    return Job(12, 1).Retain(bytes).Diagnose().verdict;
  };
  EXPECT_EQ(verdict_with(2 << 20), Verdict::kHealthy);
  EXPECT_EQ(verdict_with(8 << 20), Verdict::kAllocatorRetention);
}

TEST(Diagnose, TooFewIterationsAreInconclusive) {
  EXPECT_EQ(Job(2, 1).Leak(1e6, 10).Diagnose().verdict, Verdict::kInconclusive);
  EXPECT_EQ(Job(5, 1).Leak(1e4, 10).Diagnose().verdict, Verdict::kInconclusive);
}

uint32_t Never(uint32_t) { return kForever; }

// Of so many runs of 100 passes that keep 20 kB in each up to the last given, those that still
// grow.
int CountStillGrowing(int runs, uint32_t last_pass) {
  int growing = 0;
  for (int seed = 0; seed < runs; ++seed) {
    Job job(100, seed);
    job.Allocate(
        2e4, [=](uint32_t pass) { return pass <= last_pass; }, Never);
    growing += job.Diagnose().steady_rate.low > 0 ? 1 : 0;
  }
  return growing;
}

TEST(Diagnose, AChancePauseInTheSamplesIsNotTheEndOfALeak) {
  const int missed = 10000 - CountStillGrowing(10000, 100);
  const int late = CountStillGrowing(1000, 70);
  const int early = CountStillGrowing(1000, 60);
  std::cout << missed << " of 10000 missed; of 1000 that stopped at 70 and 60, " << late << " and "
            << early << " grow\n";
  EXPECT_LE(missed, 3);
  EXPECT_LE(late, 350);
  EXPECT_LE(early, 3);
}

TEST(Diagnose, AStormOfSmallBlocksChangesNoVerdictOnLargeOnes) {
  constexpr uint32_t kCoarse = 1 << 20;
  const auto one = [](uint32_t) { return 1; };
  EXPECT_EQ(Job(4, 1).SampleSmallBlocksEvery(kCoarse).Allocate(4e6, one, Never).Diagnose().verdict,
            Verdict::kLeak);
  const auto until_70 = [](uint32_t pass) { return pass <= 70; };
  EXPECT_EQ(
      Job(100, 1).SampleSmallBlocksEvery(kCoarse).Allocate(2e5, until_70, Never).Diagnose().verdict,
      Verdict::kHealthy);
}

TEST(Diagnose, KeptElementsLeakThoughThePipelineMadeTheLastOnesEarly) {
  const auto until_75 = [](uint32_t pass) { return pass <= 75; };
  const ProcessReport report = Job(100, 1).Allocate(1e6, until_75, Never).InPrefetch(0).Diagnose();
  ASSERT_EQ(report.verdict, Verdict::kLeak);
  for (const Rate& rate : {report.findings[0].rate, report.steady_rate, report.live_rate})
    EXPECT_NEAR(rate.value, 1e6, 1e4);
  EXPECT_EQ(Job(100, 1).Allocate(1e6, until_75, Never).InPrefetch(0, 25).Diagnose().verdict,
            Verdict::kBounded)
      << "the last passes took no element";
  const auto keep_75 = [](uint32_t pass) { return pass <= 75 ? kForever : pass + 1; };
  const auto one = [](uint32_t) { return 1; };
  EXPECT_EQ(Job(100, 1).Allocate(1e6, one, keep_75).InPrefetch(0).Diagnose().verdict,
            Verdict::kBounded)
      << "the last passes let their elements go";
}

TEST(Diagnose, ADeepPrefetchIsBlamedOnlyIfWhatItHandedOnWasFreed) {
  const auto cause = [](const std::function<uint32_t(uint32_t)>& death) {
    const auto one = [](uint32_t) { return 1; };
    return Job(100, 1).Allocate(1e6, one, death).InPrefetch(40).Diagnose().findings.at(0).cause;
  };
  EXPECT_NE(cause(Never), "dataset-buffer");
  EXPECT_EQ(cause([](uint32_t pass) { return pass * 7 / 5 + 1; }), "dataset-buffer");
}

TEST(Diagnose, WhatEachFoldKeepsIsALeakPerFold) {
  const auto at_start_of_fold = [](uint32_t pass) { return pass % 20 == 1; };
  for (uint32_t folds = 3; folds <= 7; ++folds) {
    const ProcessReport report = Job(20 * folds, folds)
                                     .InsideOuterLoop(20)
                                     .Allocate(5e7, at_start_of_fold, Never)
                                     .Diagnose();
    ASSERT_EQ(report.verdict, Verdict::kLeak) << folds;
    EXPECT_EQ(report.iterations.count, folds);
    EXPECT_NEAR(report.steady_rate.value, 5e7, 1e6);
    const auto two_folds_later = [](uint32_t pass) { return pass + 40; };
    EXPECT_NE(Job(20 * folds, folds)
                  .InsideOuterLoop(20)
                  .Allocate(5e7, at_start_of_fold, two_folds_later)
                  .Diagnose()
                  .verdict,
              Verdict::kLeak)
        << folds;
  }
}

TEST(Diagnose, WarmUpInTheFirstFoldIsNoLeak) {
  const auto early = [](uint32_t pass) { return pass == 1 || pass == 21; };
  EXPECT_EQ(Job(100, 1).InsideOuterLoop(20).Allocate(5e7, early, Never).Diagnose().verdict,
            Verdict::kHealthy);
}

TEST(Diagnose, FoldsOfWhichOnlySomeKeepMuchAreNotHealthy) {
  const auto most_folds = [](uint32_t pass) { return pass % 20 == 1 && pass != 41; };
  EXPECT_EQ(
      Job(120, 1).InsideOuterLoop(20).Allocate(5e7, most_folds, Never).Diagnose().judgement()->rule,
      Rule::kUnevenPasses);
}

TEST(Diagnose, ALeakOfEveryStepIsPerStepUnlessThereAreManyEpochs) {
  EXPECT_EQ(Job(120, 1).InsideOuterLoop(40).Leak(1e6, 1).Diagnose().iterations.count, 120);
  EXPECT_EQ(Job(120, 1).InsideOuterLoop(10).Leak(1e6, 1).Diagnose().iterations.count, 12);
}

TEST(Diagnose, WhatOnlyEveryFifthEpochKeepsIsNoLeakOfTheSteps) {
  Job job(360, 1);
  job.Allocate(
      1e6, [](uint32_t pass) { return pass % 100 < 20; }, [](uint32_t) { return kForever; });
  const ProcessReport report = job.InsideOuterLoop(20).Diagnose();
  EXPECT_EQ(report.loops[0].worst().verdict, Verdict::kLeak);
  EXPECT_EQ(report.loops[1].worst().verdict, Verdict::kHealthy);
}

TEST(Diagnose, WhatEachFoldKeepsInOneOfItsStepsIsALeakPerFold) {
  Job job(100, 1);
  job.Allocate(
      4e6, [](uint32_t pass) { return pass % 20 == 15; }, [](uint32_t) { return kForever; });
  const ProcessReport report = job.InsideOuterLoop(20).Diagnose();
  EXPECT_EQ(report.verdict, Verdict::kLeak);
  EXPECT_EQ(report.iterations.count, 5);
}

TEST(Diagnose, APileThatGoesWithEachEpochIsBounded) {
  for (const uint32_t epochs : {2, 3, 9}) {
    const auto with_epoch = [](uint32_t pass) { return (pass + 19) / 20 * 20; };
    const ProcessReport report =
        Job(20 * epochs, 1)
            .InsideOuterLoop(20)
            .Allocate(
                4e6, [](uint32_t pass) { return pass % 20 != 0; }, with_epoch)
            .Diagnose();
    ASSERT_EQ(report.verdict, Verdict::kBounded) << epochs;
    EXPECT_EQ(report.findings[0].bound, Bound::kPile);
    EXPECT_NEAR(report.findings[0].live_bytes, 76e6, 1e6);
  }
}

TEST(Diagnose, AnEarlierPhaseLeaksIfItTrainsAndLoadsIfItDoesNot) {
  const auto diagnose = [](uint32_t first_to_train) {
    return Job(200, 1)
        .InTwoPhases(50)
        .TrainFrom(first_to_train)
        .Allocate(
            1e6, [](uint32_t pass) { return pass < 50; }, Never)
        .Diagnose();
  };
  EXPECT_EQ(diagnose(0).verdict, Verdict::kLeak);
  EXPECT_EQ(diagnose(0).iterations.count, 50);
  EXPECT_EQ(diagnose(0).loops.size(), 2U);
  EXPECT_EQ(diagnose(50).judgement()->rule, Rule::kLoaded);
}

TEST(Diagnose, ASlowStartDoesNotMakeTheWorkAfterLoadingSeemSmall) {
  const auto count = [](uint32_t pass) { return pass < 50; };
  Job job(200, 1);
  job.InTwoPhases(50).StartSlowly().Allocate(1e6, count, Never);
  EXPECT_EQ(job.Diagnose().judgement()->rule, Rule::kLoaded);
}

TEST(Diagnose, WhatShrinksHidesNoOtherGrowth) {
  Job job(200, 1);
  for (uint32_t death = 2; death < 200; death += 4) {
    job.Allocate(
        4e6, [](uint32_t pass) { return pass == 1; }, [=](uint32_t) { return death; });
  }
  const ProcessReport report = job.Leak(1e5, 1).Diagnose();
  ASSERT_EQ(report.verdict, Verdict::kLeak);
  EXPECT_NEAR(report.steady_rate.value, 1e5, 1e4);
}

// Each of these adds `bytes` to a job, or takes them away, in a way that ends.
struct Event {
  double bytes;
  uint32_t at;
  uint32_t length;
};
constexpr std::pair<const char*, void (*)(Job&, Event)> kEvents[] = {
    {"a jump",
     [](Job& job, Event e) {
       job.Allocate(
           e.bytes, [=](uint32_t pass) { return pass == e.at; }, [](uint32_t) { return kForever; });
     }},
    {"a spike",
     [](Job& job, Event e) {
       job.Allocate(
           e.bytes, [=](uint32_t pass) { return pass == e.at; },
           [=](uint32_t) { return e.at + e.length; });
     }},
    {"a pile",
     [](Job& job, Event e) {
       job.Allocate(
           e.bytes / e.length, [=](uint32_t pass) { return pass < e.at && pass + e.length > e.at; },
           [=](uint32_t) { return e.at; });
     }},
    {"a fall", [](Job& job, Event e) { job.LetGo(e.bytes, e.at); }},
    {"a drain",
     [](Job& job, Event e) {
       for (uint32_t pass = 1; pass <= e.length; ++pass) job.LetGo(e.bytes / e.length, pass);
     }},
    {"a buffer that fills",
     [](Job& job, Event e) {
       job.Allocate(
           e.bytes / e.length, [=](uint32_t pass) { return pass <= e.length; },
           [](uint32_t) { return kForever; });
     }},
    {"a cache that fills",
     [](Job& job, Event e) {
       job.Allocate(
           e.bytes / e.length / 16,
           [=](uint32_t pass) { return 50 * std::exp(-3.0 * pass / e.length); },
           [](uint32_t) { return kForever; });
     }},
};

TEST(Diagnose, WhatElseALineDoesOnceIsNoLeakAndChangesNoLeaksRate) {
  constexpr double kLeak = 2e7;
  for (const auto& [name, add] : kEvents) {
    int wrong = 0;
    for (uint32_t seed = 0; seed < 100; ++seed) {
      std::mt19937 random(seed);
      const auto between = [&](double low, double high) {
        return low * std::pow(high / low, std::uniform_real_distribution()(random));
      };
      const auto passes = static_cast<uint32_t>(between(40, 600));
      const Event event{between(kLeak / 5, kLeak * 10),
                        static_cast<uint32_t>(passes * between(0.05, 0.95)),
                        static_cast<uint32_t>(passes * between(0.05, 0.5))};
      const auto diagnose = [&, add = add](int leaked_blocks) {
        Job job(passes, seed);
        add(job.Leak(kLeak / passes, leaked_blocks), event);
        return job.OnOneLine().Diagnose();
      };
      EXPECT_NE(diagnose(0).verdict, Verdict::kLeak) << name << ", seed " << seed;
      const ProcessReport report = diagnose(1);
      wrong += report.verdict != Verdict::kLeak ||
               std::abs(report.findings[0].rate.value * passes - kLeak) > kLeak / 4;
    }
    std::cout << "Leaks missed or misjudged beside " << name << ": " << wrong << " of 100\n";
    EXPECT_LE(wrong, 3) << name;
  }
}

TEST(Diagnose, ThePileAfterTheOnlyFallIsNoLeak) {
  for (uint32_t passes = 8; passes < 40; ++passes) {
    for (const uint32_t length : {(passes + 1) / 2, (passes + 2) / 3}) {
      const auto end = [=](uint32_t pass) { return (pass + length - 1) / length * length; };
      EXPECT_NE(Job(passes, 1)
                    .Allocate(
                        2e6, [](uint32_t) { return 1; }, end)
                    .Diagnose()
                    .verdict,
                Verdict::kLeak)
          << passes << " " << length;
    }
  }
  Job job(200, 1);
  job.Allocate(
      1e6, [](uint32_t) { return 1; }, [](uint32_t pass) { return pass < 110 ? 110 : kForever; });
  EXPECT_EQ(job.Diagnose().verdict, Verdict::kBounded);
}

TEST(Diagnose, AnAttachFindsTheStageThatKeepsWhetherOrNotAVariableNamesIt) {
  for (const int hops : {0, 3}) {
    TestSearch search(100);
    uint32_t at = search.Variable("batches", "tensorflow.Iterator");
    for (int i = 0; i < hops; ++i) at = search.Native(at);
    at = search.Native(at, "N14CacheDatasetOp14MemoryIteratorE");
    for (uint32_t birth = 2; birth < 100; ++birth) search.Sample(search.Native(at), birth, 1, 1e6);
    const ProcessReport report = Job(100, 1).Leak(1e6, 1).InKernelBeforeAttach().Diagnose({search});
    EXPECT_EQ(report.findings.at(0).cause, "dataset-buffer") << hops;
  }
}

// One line fills `recent` in its first 40 passes, and then leaks far more slowly into a container
// that the only search, at the 30th pass, has not seen.
ProcessReport DiagnoseLeakAfterSearch(uint64_t most_items) {
  TestSearch search(30);
  const uint32_t recent = search.Variable("recent", "collections.deque");
  search.links[recent].items = 29 + 1;
  search.links[recent].most_items = most_items;
  for (uint32_t birth = 2; birth <= 30; ++birth)
    search.Sample(search.Item(recent, "bytearray"), birth, 1, 5e6);
  const auto count = [](uint32_t pass) { return pass <= 40 ? 5 : pass % 10 == 0; };
  return Job(200, 1).Allocate(1e6, count, Never).Diagnose({search});
}

TEST(Diagnose, AKeeperIsInDoubtIfTheGrowthBeganAfterItsSearch) {
  const Finding finding = DiagnoseLeakAfterSearch(0).findings.at(0);
  EXPECT_TRUE(finding.likely);
  EXPECT_NE(finding.explanation.find("may be another"), std::string::npos);
}

TEST(Diagnose, ALimitThatWasDueLongAgoExcusesNoGrowth) {
  EXPECT_EQ(DiagnoseLeakAfterSearch(40 + 1).verdict, Verdict::kLeak);
  EXPECT_EQ(DiagnoseLeakAfterSearch(400 + 1).verdict, Verdict::kBounded);
}

TEST(Diagnose, TheLastOfSeveralPilesIsNoLeakOfOneOfItsKeepers) {
  TestSearch search(50);
  const uint32_t full = search.Variable("full", "collections.deque");
  search.links[full].items = search.links[full].most_items = 2 + 1;
  for (uint32_t birth = 40; birth <= 41; ++birth)
    search.Sample(search.Item(full, "bytearray"), birth, 1, 8e6);
  const uint32_t latest = search.Variable("latest", "list");
  for (uint32_t birth = 42; birth <= 49; ++birth)
    search.Sample(search.Item(latest, "bytearray"), birth, 1, 8e6);
  const auto one = [](uint32_t) { return 1; };
  const auto end_of_pile = [](uint32_t pass) { return pass / 10 * 10 + 10; };
  EXPECT_EQ(Job(50, 1).Allocate(8e6, one, end_of_pile).Diagnose({search}).verdict,
            Verdict::kBounded);
}

TEST(Diagnose, AListOfOneEpochGetsNoneOfTheLeakOfTheEpochs) {
  TestSearch search(175);
  const uint32_t hard = search.Variable("hard", "list");
  const uint32_t outputs = search.Variable("outputs", "list");
  for (uint32_t birth = 2; birth <= 175; ++birth)
    search.Sample(search.Item(hard, "bytearray"), birth, 1, 1e6);
  for (uint32_t birth = 162; birth <= 175; ++birth)
    search.Sample(search.Item(outputs, "bytearray"), birth, 1, 2e7);
  const ProcessReport report = Job(200, 1).Leak(1e6, 1).InsideOuterLoop(20).Diagnose({search});
  const std::vector<Finding>& findings = report.loops.at(0).memories.at(0).findings;
  ASSERT_EQ(findings.size(), 1U);
  EXPECT_EQ(findings[0].kept_by.value_or(KeptBy()).keeper.name, "hard");
}

// One line makes 1 MB in each of 1,030 passes. A pile is freed every 100, but until pass `until`
// one block in 25 is kept.
Job PileOverLeak(uint32_t until) {
  const auto death = [=](uint32_t pass) {
    return pass % 25 == 0 && pass < until ? kForever : pass / 100 * 100 + 100;
  };
  return std::move(Job(1030, 1).Allocate(
      1e6, [](uint32_t) { return 1; }, death));
}

TEST(Diagnose, WhatOutlivesAPileIsALeakWithItsOwnRateAndSize) {
  const ProcessReport report = PileOverLeak(kForever).Diagnose();
  ASSERT_EQ(report.verdict, Verdict::kLeak);
  ASSERT_EQ(report.findings.size(), 2U);
  EXPECT_NEAR(report.findings[0].rate.value, 4e4, 1e3);
  EXPECT_NEAR(report.findings[0].live_bytes, 41e6, 2e6);
  EXPECT_EQ(report.findings[1].bound, Bound::kPile);
  EXPECT_NEAR(report.findings[1].live_bytes, 96e6, 5e6);
}

TEST(Diagnose, ItsRateIsExactInAShortLoopToo) {
  Job job(12, 1);
  job.Churn(1e6, 40, 1).Leak(1e6, 10).OnOneLine();
  EXPECT_NEAR(job.Diagnose().findings.at(0).rate.value, 1e7, 1e5);
}

TEST(Diagnose, WhatOutlivedOnlyTheEarlyPilesIsNoLeak) {
  EXPECT_EQ(PileOverLeak(0).Diagnose().verdict, Verdict::kBounded);
  EXPECT_EQ(PileOverLeak(600).Diagnose().verdict, Verdict::kBounded);
}

TEST(Diagnose, OneStalePointerToAnOldBlockDoesNotGiveTheLeakToThePile) {
  TestSearch search(690);
  const uint32_t archive = search.Variable("archive", "list");
  const uint32_t pending = search.Variable("pending", "list");
  for (uint32_t pass = 1; pass < 690; ++pass) {
    if (pass % 25 != 0 && pass < 600) continue;
    const uint32_t list = pass < 600 && pass != 550 ? archive : pending;
    search.Sample(search.Item(list, "bytearray"), pass + 1, 1, 1e6);
  }
  const ProcessReport report = PileOverLeak(kForever).Diagnose({search});
  ASSERT_EQ(report.findings.size(), 2U);
  EXPECT_EQ(report.findings[0].kept_by.value_or(KeptBy()).keeper.name, "archive");
  EXPECT_NEAR(report.findings[0].rate.value, 4e4, 1e3);
  EXPECT_NE(report.findings[1].kept_by.value_or(KeptBy()).keeper.name, "archive");
}

TEST(Diagnose, ALeakShowsThroughTheNoiseOfARingButARandomRingAloneIsNone) {
  const auto blocks = [](uint32_t) { return 200; };
  for (uint32_t seed = 0; seed < 50; ++seed) {
    const auto mostly_freed = [](uint32_t pass) { return pass % 20 == 0 ? kForever : pass + 100; };
    const ProcessReport report = Job(600, seed).Allocate(1000, blocks, mostly_freed).Diagnose();
    ASSERT_EQ(report.verdict, Verdict::kLeak) << seed;
    EXPECT_NEAR(report.findings[0].rate.value, 1e4, 3.5e3) << seed;
    const auto by_chance = [=](uint32_t pass) {
      std::mt19937 random(seed * 1000 + pass);
      return pass + 1 + std::geometric_distribution(1.0 / 20)(random);
    };
    EXPECT_NE(Job(600, seed).Allocate(1000, blocks, by_chance).Diagnose().verdict, Verdict::kLeak)
        << seed;
  }
}

TEST(Diagnose, ACacheThatIsFillingGetsItsPlateau) {
  const auto misses = [](uint32_t pass) { return 20 * std::exp(pass / -110.0) + 0.5; };
  const ProcessReport report = Job(200, 1).Allocate(2e5, misses, Never).Diagnose();
  ASSERT_EQ(report.judgement()->rule, Rule::kSlowing);
  EXPECT_NEAR(report.findings[0].ceiling_bytes.value_or(0), 20 * 110 * 2e5, 5e7);
  EXPECT_FALSE(report.seconds_until_limit);
}

TEST(Diagnose, NothingIsTracedWhereNoGraphIsMade) {
  EXPECT_EQ(Job(100, 1).Leak(1000, 100).InTracing(1).Diagnose().findings[0].cause, "retracing");
  EXPECT_NE(Job(100, 1).Leak(1000, 100).InTracing(0).Diagnose().findings[0].cause, "retracing");
}

}  // namespace
}  // namespace tfleak
