// Puts the processes of a folder in order: run by run, worst first, with those alike folded.

#ifndef TFLEAK_REPORT_ANALYSIS_RUNS_H_
#define TFLEAK_REPORT_ANALYSIS_RUNS_H_

#include <cstdint>
#include <string>
#include <vector>

#include "report/model.h"

namespace tfleak {

struct Launch {
  std::string root;     // TFLEAK_ROOT.
  std::string cluster;  // The run that TF_CONFIG named once the program had set it.
  uint64_t begin_nanos = 0;
  uint64_t end_nanos = 0;
  bool is_prelude = false;  // Left out if the launch has any other process.
};

struct LaunchedProcess {
  ProcessReport report;
  Launch launch;
};

// A run id that comes from a cluster can come again, as when a batch job runs two programs. So
// a new run begins when a rank comes again after all earlier launches have ended.
std::vector<ProcessReport> ArrangeByRun(std::vector<LaunchedProcess> processes, bool fold_alike);

}  // namespace tfleak

#endif  // TFLEAK_REPORT_ANALYSIS_RUNS_H_
