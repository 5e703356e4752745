// What a verdict rests on: the figures of one loop and one memory, and the rule that they met.
// docs/method.md explains each rule.

#ifndef TFLEAK_REPORT_EVIDENCE_H_
#define TFLEAK_REPORT_EVIDENCE_H_

#include <cstdint>

namespace tfleak {

// In the order in which they are tried.
enum class Rule {
  kNoSuchLoop,
  kTooLittleWork,
  kTooFewPasses,
  kBothPassesKeep,
  kGrowthWithoutLoop,
  kTurnover,
  kEveryPassKeeps,
  kSteadyGrowth,
  kGarbage,
  kUnhookedPool,
  kLimitedContainer,
  kSlowing,
  kLoaded,
  kPile,
  kRareGrowth,
  kUnevenPasses,
  kShortLoop,
  kFilled,
  kRetention,
  kBlindSpot,
  kCoarseSampling,
  kUnseenGrowth,
  kOutOfMemory,
  kPagesOfDisk,
  kSmallGrowth,
  kLevel,
};

struct Evidence {
  enum class Length {
    kMissing,   // The loop that was asked for did not run.
    kTooBrief,  // There is no loop, and too little time stands in for one.
    kTooFew,    // Passes, to judge at all.
    kShort,     // Enough to see that each pass keeps much, but not to call it healthy.
    kEnough,
  };
  Length length = Length::kEnough;
  int64_t passes = 0;

  // Bytes that grew during the loop, by what became of them.
  double steady_bytes = 0;   // Still growing at the end, with no limit in sight.
  double garbage_bytes = 0;  // The most that waited at once, beyond what the first passes left.
  double limited_bytes = 0;  // In containers that have a limit.
  double slowing_bytes = 0;  // Most of the way to a plateau.
  double loaded_bytes = 0;   // Gathered for work that came after the loop.
  double piled_bytes = 0;    // The peak of piles that were freed.
  double filled_bytes = 0;   // In buffers and caches that stopped.
  double uneven_bytes = 0;   // Kept by passes that are too few, or too unlike, to show a leak.
  double stopped_bytes = 0;  // Gained after warm-up by all that stopped, however it rose.
  int occasions = 0;         // In a long loop, on how many the uneven bytes, and a first, came.
  double onset = 0;          // The pass at which the steady growth began, if it began late.

  // The host's only.
  double rss_growth_bytes = 0;
  double first_rss_bytes = 0;  // The part of that in the first pass.
  double retained_bytes = 0;   // Freed, and kept by an allocator or a pool.
  double unseen_bytes = 0;     // Steady growth of RSS that is in no block.
  double file_bytes = 0;       // The part of that in the pages of files.
  double disk_bytes = 0;       // The part of those that is on a disk, if mappings do not pile up.
  double sample_gap = 0;       // The mean bytes between samples; 0 if every block was recorded.

  bool may_be_set_up = false;    // There is no loop, and a library grew by itself for a short time.
  bool may_be_turnover = false;  // New blocks may only replace older ones.
  bool unhooked_pool = false;    // A pool grew whose blocks were not seen.
  bool blind_spot = false;       // The recorder said that some memory went unseen.
  bool ran_out = false;          // The job died because this memory was full.
};

// The figures in bytes, by the names that `--explain` and the JSON give them.
struct EvidenceFigure {
  const char* name;
  double Evidence::*bytes;
};
inline constexpr EvidenceFigure kEvidenceFigures[] = {
    {"steady", &Evidence::steady_bytes},         {"garbage", &Evidence::garbage_bytes},
    {"limited", &Evidence::limited_bytes},       {"slowing", &Evidence::slowing_bytes},
    {"loaded", &Evidence::loaded_bytes},         {"piled", &Evidence::piled_bytes},
    {"filled", &Evidence::filled_bytes},         {"uneven", &Evidence::uneven_bytes},
    {"rss_growth", &Evidence::rss_growth_bytes}, {"retained", &Evidence::retained_bytes},
    {"unseen", &Evidence::unseen_bytes},         {"sample_gap", &Evidence::sample_gap},
    {"in_files", &Evidence::file_bytes},         {"on_disk", &Evidence::disk_bytes},
    {"first_rss", &Evidence::first_rss_bytes},   {"stopped", &Evidence::stopped_bytes}};

}  // namespace tfleak

#endif  // TFLEAK_REPORT_EVIDENCE_H_
