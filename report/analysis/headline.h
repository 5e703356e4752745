// Stage 6: which loop and memory speak for the job.

#ifndef TFLEAK_REPORT_ANALYSIS_HEADLINE_H_
#define TFLEAK_REPORT_ANALYSIS_HEADLINE_H_

#include <cstddef>
#include <optional>
#include <vector>

#include "report/model.h"

namespace tfleak {

struct Choice {
  size_t loop;
  size_t memory;  // Indexes LoopReport::memories.
};

// The judgement with the worst verdict; `only` restricts it to one memory. A loop that ran too few
// times to be judged does not count beside one that was. Each loop comes after its parent.
Choice ChooseHeadline(const std::vector<LoopReport>& loops, std::optional<size_t> only = {});

// Whether `outer` is around `inner`, at any depth.
bool Encloses(const std::vector<LoopReport>& loops, size_t outer, size_t inner);

}  // namespace tfleak

#endif  // TFLEAK_REPORT_ANALYSIS_HEADLINE_H_
