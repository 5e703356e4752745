// The growth by kernel, tf.data stage, line, module and stack.

#ifndef TFLEAK_REPORT_ANALYSIS_TABLES_H_
#define TFLEAK_REPORT_ANALYSIS_TABLES_H_

#include <cstddef>

#include "report/analysis/study.h"
#include "report/model.h"

namespace tfleak {

// Rates begin at point `from` of the window. The host's also gets its frames and pipelines.
void FillTables(const Study& study, size_t from, ProcessReport& report);
void FillTables(const Study& study, size_t from, Device& device);

}  // namespace tfleak

#endif  // TFLEAK_REPORT_ANALYSIS_TABLES_H_
