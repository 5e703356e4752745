// Every number on which a verdict depends, with its reason, stage by stage. `kLeastLeak` and
// `kLeastPasses` are shared with other parts, and are in report/model.h and capture/loop_choice.h.

#ifndef TFLEAK_REPORT_ANALYSIS_THRESHOLDS_H_
#define TFLEAK_REPORT_ANALYSIS_THRESHOLDS_H_

#include <cstddef>

namespace tfleak {

inline constexpr double kKiB = 1 << 10;
inline constexpr double kMiB = 1 << 20;

// Loops.

// The first pass is warm-up, so it takes three to see a later one both begin and end.
inline constexpr size_t kFewestPasses = 3;
// With fewer measurements a line can be fitted, but not told from a step.
inline constexpr size_t kLeastPoints = 5;
// Tracing, autotuning and filling pools take the first passes, and at least two.
inline constexpr double kWarmUpShare = 0.1;
inline constexpr double kWarmUpPasses = 2;
// Setting a framework up takes about this long, and looks like growth.
inline constexpr double kLeastSeconds = 1;
// With no loop to go by, a library that grows by itself for less long may be loading or compiling.
inline constexpr double kLongestSetUpSeconds = 60;
// A pipeline runs ahead of its consumer and lets go as it ends: within this last part of the loop,
// or, for a shuffle's buffer, within the longer one. So does a script that has no loop.
inline constexpr double kReleaseShare = 0.15;
inline constexpr double kLongestDrainShare = 0.4;

// Series.

// An inner loop owns what it makes this evenly, compared with the passes that begin it anew.
inline constexpr double kLeastInteriorShare = 0.25;
// What the latest passes made may be in use, and is neither kept nor garbage.
inline constexpr double kPassesInFlight = 2;
// Blocks of which a collection freed this part are all garbage; the rest were in flight.
inline constexpr double kAllGarbageShare = 0.8;
// A block is old once it has lived this many times as long as any that its call's pile let go. That
// age must fit three times into the loop, and the pile must have been replaced twice. Likewise,
// growth beside a fall must have begun in the first third.
inline constexpr double kOldOverLongestLife = 1.25;
inline constexpr double kOldestAge = 1.0 / 3;
inline constexpr double kLeastTurnovers = 2;
// A smaller pile, compared with the old blocks, neither hides them nor bends their rate much.
inline constexpr double kLeastPileBesideLeak = 0.25;
// A keeper with less of the old blocks may have them by stale pointers.
inline constexpr double kLeastShareOfOldBlocks = 0.1;

// Shapes.

// A rise is noise or saw-teeth unless it is this many times the mean height above its floor.
inline constexpr double kRiseOverSwing = 3;
// One or two rises are set-up. More, spread over this part of the loop, are growth.
inline constexpr size_t kLeastRises = 3;
inline constexpr double kLeastSpread = 0.12;
// A rise with less of a call's growth than this is one of many, and no occasion of its own.
inline constexpr double kLeastShareOfOccasion = 0.125;
// A step is sudden if it is this many times the size of the others. A table that grows doubles, or
// at most quadruples.
inline constexpr double kSuddenOverUsual = 5;
// So many rises are no set-up, however late they began, if they go on to the end.
inline constexpr size_t kLeastLateRises = 6;
// Growth that pauses for this part of the loop has stopped. A thinly sampled or unsteady series may
// pause for the time that it takes to gain so many samples or swings, up to the longer part. A
// pause spans the last two or three samples too; by chance it is that long about once in 10,000
// runs.
inline constexpr double kQuietTail = 0.15;
inline constexpr double kLongestQuietTail = 0.4;
inline constexpr double kSamplesOfPause = 14;
inline constexpr double kSwingsOfPause = 6;
// Growth in steps has not stopped until its pause is this many times as long as a step lasts.
inline constexpr double kLatestBeat = 1.3;
// Steady growth makes half its rise in the second half. With less than this there, it has stopped.
inline constexpr double kLeastLateShare = 0.2;
// After a rise, this part of the loop must be left to look for slower growth in it.
inline constexpr double kLeastRest = 0.25;
// Growth began late if it made no more than the second part of its rise in the first part of the
// loop.
inline constexpr double kLeastCalm = 0.2;
inline constexpr double kMostRiseInCalm = 1.0 / 16;
// With less of its rise in the first half it has a new pace. A parabola has a quarter there.
inline constexpr double kMostEarlyShare = 0.125;
// Growth slows if each third of the loop adds at most this part of what the one before did.
inline constexpr double kSlowingRatio = 0.82;
// A curve describes a series whose stretches are off by no more than this many standard deviations,
// and by this part of the rise, as a real cache's items differ in size and in how often they come.
inline constexpr double kMostDeviationsFromCurve = 1.7;
inline constexpr double kMostMisfit = 0.01;
// Steady growth under the curve is believed sooner than a rate is, since it makes a leak. One
// bounded cache in twenty shows as much by chance.
inline constexpr double kDeviationsOfFloor = 1.64;
// A curve whose rate has fallen to this part has stopped, unless its tail would pass for growth.
inline constexpr double kSpentRate = 0.03;
// A forecast of the plateau is trusted once this part of it is reached.
inline constexpr double kLeastShareOfPlateau = 2.0 / 3;
// A pile rises over this many measurements in a row with nothing freed, which a batch does not.
inline constexpr size_t kLeastPileSteps = 4;
// A rate must be this many standard deviations of sampling. After a large rise, or in a full
// buffer, much is alive, and its samples drift as they are replaced, so it takes the larger number;
// so does a change of rate.
inline constexpr double kLeastDeviations = 2.2;
inline constexpr double kLeastDeviationsOfChange = 3.5;

// Groups.

// A group's own shape is believed once it is this large, in samples and in bytes.
inline constexpr double kSamplesForShape = 24;
inline constexpr double kBytesForShape = 512 * kKiB;
// One stale pointer must not give its keeper to all else that a line makes, so the search must have
// named this part of it.
inline constexpr double kLeastSearchedShare = 1.0 / 64;
// A group with less of the growth than this is no finding of its own.
inline constexpr double kLeastShareOfGrowth = 0.02;
// Two groups hand a value over if their sum falls by no more than this part of what they do apart.
// It is half where three take turns, and 0.7 for independent noise.
inline constexpr double kMostFallAfterHandover = 0.6;
// Work after a loop counts as the use of its data if it takes this part of the loop's time.
inline constexpr double kLeastShareOfLaterWork = 0.25;

// Verdicts.

// Less garbage is what any Python program leaves between collections.
inline constexpr double kLeastGarbage = 8 * kMiB;
// Smaller buffers, piles, data sets and free lists are part of every healthy job.
inline constexpr double kLeastStore = 32 * kMiB;
// Growth of which less is left once older blocks are freed may be a full buffer's turnover.
inline constexpr double kLeastNetGrowth = 0.25;
// A leak shows once it has this many samples. If the second figure could hide, nothing is healthy.
inline constexpr double kSamplesToNotice = 8;
inline constexpr double kMostUnnoticed = 16 * kMiB;

}  // namespace tfleak

#endif  // TFLEAK_REPORT_ANALYSIS_THRESHOLDS_H_
