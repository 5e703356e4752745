// What Python's full collections show of the blocks that outlive the loop.

#ifndef TFLEAK_REPORT_ANALYSIS_GARBAGE_H_
#define TFLEAK_REPORT_ANALYSIS_GARBAGE_H_

#include <cstdint>
#include <vector>

#include "capture/reader.h"
#include "report/analysis/trend.h"
#include "report/analysis/window.h"

namespace tfleak {

struct GarbageEvidence {
  uint32_t last_collection = 0;  // The point of the last one inside the loop; 0 if there is none.
  Series shares;                 // For each class, the part of its survivors that that one freed.
  bool collected_after = false;  // One ran after the loop.
  bool end_tells = false;        // And what it freed was garbage in the loop already.
};

// `next_seen` gives each point of the capture the window's next point, and `kinds` each context
// its class.
GarbageEvidence WeighCollections(const Capture& capture, const Window& window,
                                 const std::vector<uint32_t>& next_seen,
                                 const std::vector<uint32_t>& kinds);

}  // namespace tfleak

#endif  // TFLEAK_REPORT_ANALYSIS_GARBAGE_H_
