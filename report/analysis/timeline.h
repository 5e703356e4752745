// RSS and its parts by iteration, and the survival of each generation.

#ifndef TFLEAK_REPORT_ANALYSIS_TIMELINE_H_
#define TFLEAK_REPORT_ANALYSIS_TIMELINE_H_

#include <vector>

#include "report/analysis/study.h"
#include "report/model.h"

namespace tfleak {

// One for each point of the window.
std::vector<TimelinePoint> MakeTimeline(const Study& study);

std::vector<Generation> MakeGenerations(const Study& study);

}  // namespace tfleak

#endif  // TFLEAK_REPORT_ANALYSIS_TIMELINE_H_
