// What Python's own collections show of the blocks that outlive a loop. This is the evidence of
// garbage in a capture that has no search for keepers.

#ifndef TFLEAK_REPORT_ANALYSIS_COLLECTIONS_H_
#define TFLEAK_REPORT_ANALYSIS_COLLECTIONS_H_

#include <cstdint>
#include <vector>

#include "capture/reader.h"
#include "report/analysis/loops.h"

namespace tfleak {

struct CollectionEvidence {
  uint32_t last_collection = 0;  // The point of the last one inside the loop; 0 if there is none.
  Series shares;                 // For each family, the part of its survivors that that one freed.
  bool collected_after = false;  // One ran after the loop.
  bool end_tells = false;        // And what it freed was garbage in the loop already.
};

// `next_seen` gives each point of the capture the loop's next point, and `families` is as in
// Contexts.
CollectionEvidence WeighCollections(const Capture& capture, const Loop& loop,
                                    const std::vector<uint32_t>& next_seen,
                                    const std::vector<uint32_t>& families);

}  // namespace tfleak

#endif  // TFLEAK_REPORT_ANALYSIS_COLLECTIONS_H_
