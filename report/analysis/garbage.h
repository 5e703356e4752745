// Which part of a loop's blocks is garbage. What a collection freed during the loop was. For what
// outlives the loop, the search for keepers tells; without one, Python's collections must.

#ifndef TFLEAK_REPORT_ANALYSIS_GARBAGE_H_
#define TFLEAK_REPORT_ANALYSIS_GARBAGE_H_

#include <cstdint>
#include <vector>

#include "report/analysis/collections.h"
#include "report/analysis/contexts.h"
#include "report/analysis/loops.h"
#include "report/keepers/keepers.h"

namespace tfleak {

class GarbageShares {
 public:
  // `next_seen` gives each point of the capture the loop's next point.
  GarbageShares(const Contexts& contexts, const Loop& loop, const std::vector<uint32_t>& next_seen,
                const KeeperMap& keepers);

  bool known() const {
    return !by_search_.empty() || collections_.end_tells || collections_.last_collection != 0;
  }

  // Each gives the part of a change's bytes that is garbage: of those that are born,
  double AtBirth(const Capture::Change& change) const;
  // of those that a collection takes away from them, inside the loop or after it,
  double TakenFrom(const Capture::Change& change, bool inside) const;
  // and of those that a collection freed after the loop.
  double CollectedLater(const Capture::Change& change) const;

 private:
  void WeighSearch(const Loop& loop, const KeeperMap& keepers);
  double ByLastCollection(const Capture::Change& change) const;

  const Contexts& contexts_;
  const uint32_t first_point_;
  Series by_search_;  // For each context; empty if there was no search.
  CollectionEvidence collections_;
};

}  // namespace tfleak

#endif  // TFLEAK_REPORT_ANALYSIS_GARBAGE_H_
