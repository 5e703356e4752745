// Puts a group of contexts into words, with its line, kernel, stage and stacks.

#ifndef TFLEAK_REPORT_ANALYSIS_FINDINGS_H_
#define TFLEAK_REPORT_ANALYSIS_FINDINGS_H_

#include "report/analysis/growth.h"
#include "report/model.h"

namespace tfleak {

Finding Describe(const Study& study, const Group& group, Verdict kind);

// For memory that was freed. It names the line whose short-lived blocks weighed most.
Finding DescribeRetention(const Study& study, const Cause& cause, const Series& kept);

}  // namespace tfleak

#endif  // TFLEAK_REPORT_ANALYSIS_FINDINGS_H_
