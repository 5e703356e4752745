// From one process's capture to its verdict, findings and tables.

#ifndef TFLEAK_REPORT_ANALYSIS_DIAGNOSE_H_
#define TFLEAK_REPORT_ANALYSIS_DIAGNOSE_H_

#include <optional>
#include <string>

#include "capture/reader.h"
#include "report/model.h"
#include "symbolize/symbolizer.h"

namespace tfleak {

// Leaves empty what says which process it is and how it ended. AnalyzeOptions explains the loops.
ProcessReport Diagnose(const Capture& capture, Symbolizer& symbolizer, const std::string& loop_name,
                       const std::optional<Iterations>& same_loop = {});

}  // namespace tfleak

#endif  // TFLEAK_REPORT_ANALYSIS_DIAGNOSE_H_
