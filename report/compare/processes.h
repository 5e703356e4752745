// Which processes of a report speak for the job.

#ifndef TFLEAK_REPORT_COMPARE_PROCESSES_H_
#define TFLEAK_REPORT_COMPARE_PROCESSES_H_

#include "report/model.h"

namespace tfleak {

// Whether `process` only serves another, as a launching shell, a resource tracker or an idle worker
// does: it has no loop and no verdict, and another process of its run and rank did the work.
bool IsHelper(const ProcessReport& process, const Report& report);

// `report` without its older runs.
Report LastRun(Report report);

// The worst process that is not a helper.
const ProcessReport& MainProcess(const Report& report);

}  // namespace tfleak

#endif  // TFLEAK_REPORT_COMPARE_PROCESSES_H_
