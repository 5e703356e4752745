#include "report/compare/ab.h"

#include <algorithm>
#include <functional>

#include "gmock/gmock.h"
#include "report/compare/test_reports.h"

namespace tfleak {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

// Megabytes gained by an iteration.
using Curve = std::function<double(int)>;

Curve Line(double slope) {
  return [slope](int iteration) { return slope * iteration; };
}
Curve Step(double height) {
  return [height](int iteration) { return iteration > 0 ? height : 0; };
}

Trial Ran(Verdict verdict, const Curve& live, const Curve& rss, int count = 100) {
  ProcessReport process = Process(verdict);
  if (verdict == Verdict::kLeak) {
    process = Process(verdict, {Leak("tensors-kept", 23, rss(1) * kMegabyte)});
  }
  process.iterations.count = count;
  for (int i = 0; i <= count; ++i) {
    process.timeline.push_back({i, 0.01 * i, static_cast<int64_t>((500 + rss(i)) * kMegabyte),
                                static_cast<int64_t>(live(i) * kMegabyte)});
  }
  process.peak_rss_bytes = process.timeline.back().rss_bytes;
  return {VariantStatus::kFinished, "", ReportOf({process})};
}

Trial Leaks(double slope, int count = 100) {
  return Ran(Verdict::kLeak, Line(slope), Line(slope), count);
}
Trial Retains(double slope, int count = 100) {
  return Ran(Verdict::kAllocatorRetention, Line(0), Line(slope), count);
}
Trial Healthy(int count = 100) { return Ran(Verdict::kHealthy, Step(5), Step(60), count); }

std::vector<ProcessReport>& Processes(Trial& trial) {
  if (!trial.report) trial.report.emplace();
  return trial.report->processes;
}

Trial Ended(VariantStatus status, Trial trial) {
  trial.status = status;
  return trial;
}

Experiment Compare(std::vector<Trial> baseline, std::vector<Trial> variant) {
  return CompareVariants(
      {{"glibc", "", "", true, std::move(baseline)},
       {"tcmalloc", "export X=1", "in your launch script", true, std::move(variant)}});
}

Effect EffectOf(std::vector<Trial> baseline, std::vector<Trial> variant) {
  return Compare(std::move(baseline), std::move(variant)).variants[1].effect;
}

TEST(AbTest, RetentionIsCuredWhenRssIsFlatAfterWarmUp) {
  const Experiment experiment = Compare({Retains(2)}, {Healthy()});
  EXPECT_THAT(experiment.cured_by, ElementsAre("tcmalloc"));
  EXPECT_THAT(experiment.conclusion.back().text, HasSubstr("tcmalloc cures this"));
  EXPECT_EQ(experiment.conclusion.back().code, "export X=1");
}

TEST(AbTest, LessIsAnImprovementAndNotACure) {
  const Experiment experiment = Compare({Retains(2)}, {Retains(1)});
  EXPECT_THAT(experiment.cured_by, IsEmpty());
  EXPECT_THAT(experiment.conclusion.front().text, HasSubstr("from 180 MB to 90 MB"));
  EXPECT_EQ(EffectOf({Retains(2)}, {Retains(1.8)}), Effect::kNone);
  EXPECT_EQ(EffectOf({Retains(2)}, {Retains(4)}), Effect::kWorsens);
}

TEST(AbTest, ALeakIsJudgedByLiveBytesAndNotRss) {
  Trial lower_rss = Leaks(1);
  for (TimelinePoint& point : Processes(lower_rss)[0].timeline) point.rss_bytes = 0;
  const Experiment experiment = Compare({Leaks(1)}, {lower_rss});
  EXPECT_THAT(experiment.cured_by, IsEmpty());
  EXPECT_THAT(experiment.conclusion.back().text,
              HasSubstr("No allocator helps; the leak is at train.py:23"));
}

TEST(AbTest, CollectingGarbageDoesNotCureTheLeakBeneathIt) {
  Trial littering = Leaks(1);
  for (TimelinePoint& point : Processes(littering)[0].timeline) {
    point.garbage_bytes = 20 * point.live_bytes;
    point.live_bytes += point.garbage_bytes;
  }
  EXPECT_EQ(EffectOf({littering}, {Leaks(1)}), Effect::kNone);
}

TEST(AbTest, LivingUntilACollectionIsNoCure) {
  Trial killed = Ended(VariantStatus::kFailed, Leaks(1, 50));
  Processes(killed)[0].may_be_garbage = true;
  Trial survivor = Ran(Verdict::kGcCycles, Line(1), Line(1));
  for (TimelinePoint& point : Processes(survivor)[0].timeline)
    point.garbage_bytes = point.live_bytes;
  const Experiment experiment = Compare({killed}, {survivor});
  EXPECT_EQ(experiment.variants[1].effect, Effect::kNone);
  EXPECT_THAT(experiment.conclusion.front().text, HasSubstr("No allocator helps; garbage"));
  EXPECT_EQ(experiment.conclusion.back().code, "--try gc");
  EXPECT_EQ(Compare({killed}, {killed}).conclusion.back().code, "--try gc");
  EXPECT_EQ(Compare({killed}, {Leaks(1)}).conclusion.back().code, "");
  EXPECT_EQ(EffectOf({killed}, {Healthy()}), Effect::kCures);
}

TEST(AbTest, EpochsAreNotComparedWithStepsOfTheSameCall) {
  Trial steps = Leaks(1);
  Trial epochs = Leaks(0.1);
  Processes(steps)[0].iterations.statement = {"trainer.py", 20};
  Processes(epochs)[0].iterations.statement = {"trainer.py", 10};
  EXPECT_EQ(EffectOf({steps}, {epochs}), Effect::kUnknown);
}

TEST(AbTest, ALeakOfMappingsIsMeasuredByThem) {
  Trial maps = Ran(Verdict::kLeak, Line(0), Line(1));
  for (TimelinePoint& point : Processes(maps)[0].timeline) {
    point.parts.mappings = point.iteration << 20;
  }
  EXPECT_EQ(EffectOf({maps}, {maps}), Effect::kNone);
  EXPECT_EQ(EffectOf({maps}, {Healthy()}), Effect::kCures);
}

TEST(AbTest, ASawToothThatEndsLowIsNotCured) {
  const auto teeth = [](int period) {
    const Curve curve = [period](int iteration) { return iteration % period; };
    return Ran(Verdict::kGcCycles, curve, curve);
  };
  EXPECT_EQ(EffectOf({teeth(51)}, {teeth(50)}), Effect::kNone);
  EXPECT_EQ(EffectOf({teeth(50)}, {Healthy()}), Effect::kCures);
}

TEST(AbTest, ABufferThatFillsDuringWarmUpIsCuredOnlyIfItIsGone) {
  const Trial buffer = Ran(Verdict::kBounded, Step(200), Step(200));
  EXPECT_EQ(EffectOf({buffer}, {buffer}), Effect::kNone);
  EXPECT_EQ(EffectOf({buffer}, {Healthy()}), Effect::kCures);
}

TEST(AbTest, NothingCuresAHealthyOrInconclusiveJob) {
  EXPECT_EQ(EffectOf({Healthy()}, {Healthy()}), Effect::kNone);
  EXPECT_EQ(EffectOf({Ran(Verdict::kInconclusive, Line(1), Line(1))}, {Healthy()}),
            Effect::kUnknown);
}

TEST(AbTest, ACureMustHoldInEveryRun) {
  const Experiment experiment =
      Compare({Retains(2), Retains(2.2), Retains(1.8)}, {Healthy(), Retains(2), Healthy()});
  EXPECT_THAT(experiment.cured_by, IsEmpty());
  const Spread growth =
      experiment.variants[0].measurements.value_or(Measurements{}).rss_growth_bytes;
  EXPECT_NEAR(growth.low, 180 * kMegabyte, 1);
  EXPECT_NEAR(growth.median, 200 * kMegabyte, 1);
  EXPECT_NEAR(growth.high, 220 * kMegabyte, 1);
}

TEST(AbTest, AKilledBaselineSetsTheIterationsToCompare) {
  const Experiment experiment = Compare({Ended(VariantStatus::kFailed, Leaks(1, 60))}, {Leaks(1)});
  EXPECT_EQ(experiment.iterations, 60);
  const Measurements measured = experiment.variants[1].measurements.value_or(Measurements{});
  EXPECT_NEAR(measured.live_growth_bytes.median, 60 * kMegabyte, 1);
  EXPECT_NEAR(measured.peak_rss_bytes.median, 560 * kMegabyte, 1);
  EXPECT_NEAR(measured.seconds_per_iteration.median, 0.01, 1e-9);
  EXPECT_EQ(EffectOf({Ended(VariantStatus::kFailed, Retains(2, 60))}, {Healthy()}), Effect::kCures);
}

TEST(AbTest, AClimbBetweenTheDistantPointsOfALongRunIsNoCure) {
  const auto thinned = [](Trial trial) {
    std::vector<TimelinePoint>& timeline = Processes(trial)[0].timeline;
    const auto dropped = [](const TimelinePoint& point) {
      return point.iteration > 7 && point.iteration % 1000 != 0;
    };
    timeline.erase(std::remove_if(timeline.begin(), timeline.end(), dropped), timeline.end());
    return trial;
  };
  const Trial killed = Ended(VariantStatus::kFailed, Retains(2));
  const Curve plateau = [](int iteration) { return 2 * std::min(iteration, 100); };
  const Trial alike = thinned(Ran(Verdict::kAllocatorRetention, Line(0), plateau, 64000));
  const VariantResult result = Compare({killed}, {alike}).variants[1];
  EXPECT_EQ(result.effect, Effect::kUnknown);
  EXPECT_THAT(result.detail, HasSubstr("--stop-after 100"));
  EXPECT_EQ(EffectOf({killed}, {thinned(Healthy(64000))}), Effect::kCures);
}

TEST(AbTest, AVariantThatCrashesNeitherCuresNorShortensTheOthers) {
  const Experiment experiment = Compare({Retains(2)}, {Ended(VariantStatus::kFailed, Healthy(70))});
  EXPECT_EQ(experiment.iterations, 100);
  EXPECT_EQ(experiment.variants[1].status, VariantStatus::kFailed);
  EXPECT_EQ(experiment.variants[1].effect, Effect::kUnknown);
  EXPECT_THAT(experiment.conclusion.front().text, HasSubstr("No other allocator could be"));
}

TEST(AbTest, AnInterruptedRepeatKeepsTheRunsBeforeIt) {
  const Experiment experiment =
      Compare({Retains(2), Ended(VariantStatus::kInterrupted, Retains(2, 20))}, {Healthy()});
  EXPECT_EQ(experiment.iterations, 100);
  EXPECT_EQ(experiment.variants[0].status, VariantStatus::kFinished);
  EXPECT_THAT(experiment.cured_by, ElementsAre("tcmalloc"));
}

TEST(AbTest, WithoutABaselineTheOthersAreStillMeasured) {
  const Experiment experiment = Compare({{VariantStatus::kFailed, "exit status 1"}}, {Healthy()});
  EXPECT_TRUE(experiment.variants[1].measurements.has_value());
  EXPECT_THAT(experiment.conclusion.front().text, HasSubstr("No conclusion"));
}

TEST(AbTest, AHelperProcessIsNotMistakenForTheJob) {
  Trial with_helper = Healthy();
  Processes(with_helper).insert(Processes(with_helper).begin(), Idler());
  EXPECT_EQ(EffectOf({Retains(2)}, {with_helper}), Effect::kCures);
}

}  // namespace
}  // namespace tfleak
