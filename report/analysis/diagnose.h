// From one process's capture to its verdict, findings and tables.

#ifndef TFLEAK_REPORT_ANALYSIS_DIAGNOSE_H_
#define TFLEAK_REPORT_ANALYSIS_DIAGNOSE_H_

#include <string>

#include "capture/reader.h"
#include "report/model.h"
#include "symbolize/symbolizer.h"

namespace tfleak {

// Leaves empty what says which process it is and how it ended.
ProcessReport Diagnose(const Capture& capture, Symbolizer& symbolizer,
                       const std::string& loop_name);

}  // namespace tfleak

#endif  // TFLEAK_REPORT_ANALYSIS_DIAGNOSE_H_
