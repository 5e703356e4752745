// The trend of a process in plain ASCII, which survives any terminal, log or paste.

#ifndef TFLEAK_REPORT_RENDER_TEXT_PLOT_H_
#define TFLEAK_REPORT_RENDER_TEXT_PLOT_H_

#include <string>
#include <vector>

#include "report/model.h"

namespace tfleak {

// The growth of live bytes (#) and of RSS (:) by iteration, `height` rows tall, plus two lines of
// axis. Empty when the timeline spans no iteration.
std::string TrendPlot(const std::vector<TimelinePoint>& timeline, int height);

}  // namespace tfleak

#endif  // TFLEAK_REPORT_RENDER_TEXT_PLOT_H_
