// RSS and its parts by iteration, and the survival of each generation.

#ifndef TFLEAK_REPORT_ANALYSIS_TIMELINE_H_
#define TFLEAK_REPORT_ANALYSIS_TIMELINE_H_

#include <vector>

#include "report/analysis/profile.h"
#include "report/model.h"

namespace tfleak {

// One for each point of the loop.
std::vector<TimelinePoint> MakeTimeline(const Profile& profile);

std::vector<Generation> MakeGenerations(const Profile& profile);

}  // namespace tfleak

#endif  // TFLEAK_REPORT_ANALYSIS_TIMELINE_H_
