#include "report/analysis/verdict.h"

#include <algorithm>
#include <iterator>

#include "report/analysis/thresholds.h"

namespace tfleak {
namespace {

using E = const Evidence&;
using Length = Evidence::Length;

struct Row {
  Ruling ruling;
  bool (*holds)(const Evidence& evidence);
};

bool Leaks(E e) { return e.steady_bytes >= kLeastLeak; }

// The kernel drops a disk's pages when it needs the memory.
double LastingRss(E e) { return e.rss_growth_bytes - e.disk_bytes; }

// A store's churn leaves freed memory behind, and a store may sit in memory that was freed before.
// The first pass may start a GPU and compile, which takes more than most stores.
bool FilledIsMostOfRss(E e) {
  const double later = LastingRss(e) - std::max(e.retained_bytes, e.first_rss_bytes);
  return e.filled_bytes >= std::max({kLeastStore, e.retained_bytes, later / 2});
}

bool RetainedIsMostOfRss(E e) {
  return e.retained_bytes > 0 && e.retained_bytes >= (LastingRss(e) - e.filled_bytes) / 2;
}

constexpr Row kRules[] = {
    {{Rule::kNoSuchLoop, Verdict::kInconclusive}, [](E e) { return e.length == Length::kMissing; }},
    {{Rule::kTooLittleWork, Verdict::kInconclusive},
     [](E e) { return e.length == Length::kTooBrief; }},
    {{Rule::kTooFewPasses, Verdict::kInconclusive},
     [](E e) { return e.length == Length::kTooFew && e.uneven_bytes < kMostUnnoticed; }},
    {{Rule::kBothPassesKeep, Verdict::kInconclusive},
     [](E e) { return e.length == Length::kTooFew; }},
    {{Rule::kGrowthWithoutLoop, Verdict::kInconclusive},
     [](E e) { return e.may_be_set_up && (Leaks(e) || e.filled_bytes >= kMostUnnoticed); }},
    {{Rule::kTurnover, Verdict::kInconclusive}, [](E e) { return Leaks(e) && e.may_be_turnover; }},
    {{Rule::kEveryPassKeeps, Verdict::kLeak},
     [](E e) { return Leaks(e) && e.length == Length::kShort; }},
    {{Rule::kSteadyGrowth, Verdict::kLeak}, Leaks},
    {{Rule::kGarbage, Verdict::kGcCycles},
     [](E e) { return e.garbage_bytes >= std::max(kLeastGarbage, e.filled_bytes); }},
    {{Rule::kUnhookedPool, Verdict::kInconclusive}, [](E e) { return e.unhooked_pool; }},
    {{Rule::kLimitedContainer, Verdict::kBounded},
     [](E e) { return e.limited_bytes >= kLeastLeak; }},
    {{Rule::kSlowing, Verdict::kBounded}, [](E e) { return e.slowing_bytes >= kLeastLeak; }},
    {{Rule::kLoaded, Verdict::kBounded}, [](E e) { return e.loaded_bytes >= kLeastStore; }},
    {{Rule::kPile, Verdict::kBounded}, [](E e) { return e.piled_bytes >= kLeastStore; }},
    {{Rule::kRareGrowth, Verdict::kInconclusive}, [](E e) { return e.occasions != 0; }},
    {{Rule::kUnevenPasses, Verdict::kInconclusive},
     [](E e) { return e.uneven_bytes - e.loaded_bytes >= kMostUnnoticed; }},
    {{Rule::kShortLoop, Verdict::kInconclusive}, [](E e) { return e.length == Length::kShort; }},
    {{Rule::kFilled, Verdict::kBounded}, FilledIsMostOfRss},
    {{Rule::kRetention, Verdict::kAllocatorRetention}, RetainedIsMostOfRss},
    {{Rule::kBlindSpot, Verdict::kInconclusive}, [](E e) { return e.blind_spot; }},
    {{Rule::kCoarseSampling, Verdict::kInconclusive},
     [](E e) {
       return kSamplesToNotice * e.sample_gap > kMostUnnoticed && LastingRss(e) >= kLeastLeak;
     }},
    {{Rule::kUnseenGrowth, Verdict::kInconclusive},
     [](E e) { return e.unseen_bytes - e.disk_bytes >= kMostUnnoticed; }},
    {{Rule::kOutOfMemory, Verdict::kInconclusive}, [](E e) { return e.ran_out; }},
    {{Rule::kPagesOfDisk, Verdict::kHealthy}, [](E e) { return e.disk_bytes >= kMostUnnoticed; }},
    {{Rule::kSmallGrowth, Verdict::kHealthy}, [](E e) { return e.steady_bytes > 0; }},
    {{Rule::kLevel, Verdict::kHealthy}, [](E) { return true; }},
};

}  // namespace

Ruling Decide(const Evidence& evidence) {
  return std::find_if(std::begin(kRules), std::end(kRules),
                      [&](const Row& row) { return row.holds(evidence); })
      ->ruling;
}

}  // namespace tfleak
