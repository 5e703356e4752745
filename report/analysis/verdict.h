// Stage 5: the one place that decides a verdict, for any loop and any memory.

#ifndef TFLEAK_REPORT_ANALYSIS_VERDICT_H_
#define TFLEAK_REPORT_ANALYSIS_VERDICT_H_

#include "report/model.h"

namespace tfleak {

struct Ruling {
  Rule rule;
  Verdict verdict;
};

// The first rule that the evidence meets.
Ruling Decide(const Evidence& evidence);

}  // namespace tfleak

#endif  // TFLEAK_REPORT_ANALYSIS_VERDICT_H_
