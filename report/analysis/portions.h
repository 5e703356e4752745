// One context can feed several keepers, such as a replay buffer that is full and a list that grows.
// This divides its series among them. docs/method.md has the rule.

#ifndef TFLEAK_REPORT_ANALYSIS_PORTIONS_H_
#define TFLEAK_REPORT_ANALYSIS_PORTIONS_H_

#include <cstdint>
#include <map>
#include <vector>

#include "report/analysis/contexts.h"
#include "report/analysis/loops.h"
#include "report/analysis/series.h"
#include "report/keepers/keepers.h"

namespace tfleak {

// Some of a context's blocks.
struct Portion {
  enum Kind {
    kOfEveryBlock,
    kByGrowth,   // The keepers that grow got the latest rises.
    kSurvivors,  // See survivors.h.
  };
  const Keeper* keeper;  // Null if it is unknown.
  double share;
  Kind kind;
  std::vector<Cohort> cohorts;
};

// Of the contexts whose series are divided.
using PortionsByContext = std::map<uint32_t, std::vector<Portion>>;

// The parts add up to 1, unless there are none.
using KeeperParts = std::map<const Keeper*, double>;
void Normalize(KeeperParts& parts);

// The keepers of a context, other than garbage.
KeeperParts LivingKeepersOf(const KeeperMap& keepers, uint32_t context,
                            const KeeperParts& except = {});

// Each gives one portion for each of `parts`. Together they have `cohorts`.
std::vector<Portion> DivideEvenly(const KeeperParts& parts, const std::vector<Cohort>& cohorts);
// `parts` are the context's living keepers.
std::vector<Portion> DivideAmongKeepers(const Contexts& contexts, const Loop& loop,
                                        const KeeperMap& keepers, uint32_t context,
                                        const KeeperParts& parts,
                                        const std::vector<Cohort>& cohorts);

}  // namespace tfleak

#endif  // TFLEAK_REPORT_ANALYSIS_PORTIONS_H_
