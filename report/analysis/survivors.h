// A pile or a ring lets its blocks go by some age. If the same call also leaves ever more blocks
// that are older than that, those are a leak, however large the pile is. This sets them apart.
// docs/method.md has the rule.

#ifndef TFLEAK_REPORT_ANALYSIS_SURVIVORS_H_
#define TFLEAK_REPORT_ANALYSIS_SURVIVORS_H_

#include "report/analysis/contexts.h"
#include "report/analysis/loops.h"
#include "report/analysis/portions.h"
#include "report/analysis/series.h"
#include "report/keepers/keepers.h"

namespace tfleak {

// Has the contexts of the calls whose survivors grow beside a pile that could hide them. Each has a
// portion for each keeper of its survivors, with as many young blocks as will grow old at that
// pace.
PortionsByContext FindSurvivors(const Contexts& contexts, const Loop& loop,
                                const KeeperMap& keepers, const LoopSeries& series);

}  // namespace tfleak

#endif  // TFLEAK_REPORT_ANALYSIS_SURVIVORS_H_
