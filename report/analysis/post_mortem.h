// What a memory held at one moment: at its peak, as a request failed, or as the job was killed.

#ifndef TFLEAK_REPORT_ANALYSIS_POST_MORTEM_H_
#define TFLEAK_REPORT_ANALYSIS_POST_MORTEM_H_

#include "report/analysis/contexts.h"
#include "report/keepers/keepers.h"
#include "report/model.h"

namespace tfleak {

// Adds the peaks, the failures and, if the job died of one, what filled that memory as the first
// findings. The report's loops must be judged already.
void AddPostMortem(const Contexts& contexts, const Searches& searches, ProcessReport& report);

}  // namespace tfleak

#endif  // TFLEAK_REPORT_ANALYSIS_POST_MORTEM_H_
