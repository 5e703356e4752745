// Made-up reports for the tests of this folder.

#ifndef TFLEAK_REPORT_COMPARE_TEST_REPORTS_H_
#define TFLEAK_REPORT_COMPARE_TEST_REPORTS_H_

#include <string>
#include <utility>
#include <vector>

#include "report/model.h"

namespace tfleak {

inline constexpr double kMegabyte = 1e6;

// Known to within a tenth.
inline Rate About(double rate) { return {rate, 0.9 * rate, 1.1 * rate}; }

inline Finding Leak(const std::string& cause, int line, double rate, const std::string& op = "") {
  Finding finding;
  finding.cause = cause;
  finding.rate = About(rate);
  finding.location = Location{"/home/me/train.py", line};
  finding.python_stack = {{"<module>", "/home/me/train.py", line, "", true}};
  if (!op.empty()) finding.kernel = Kernel{op, "dense/" + op};
  return finding;
}

// A TensorFlow process that ran 100 iterations, 10 of them warm-up.
inline ProcessReport Process(Verdict verdict, std::vector<Finding> findings = {}) {
  ProcessReport process;
  process.id.pid = 100;
  process.run = "run";
  process.python_version = "3.11";
  process.tensorflow_version = "2.19";
  process.verdict = verdict;
  process.iterations = {100, IterationSource::kTensorFlow, Location{"train.py", 5}, 10};
  double rate = 0;
  for (const Finding& finding : findings) {
    if (finding.kind == Verdict::kLeak && finding.device.empty()) rate += finding.rate.value;
  }
  process.steady_rate = About(rate);
  process.findings = std::move(findings);
  Judgement host{"", verdict};
  host.steady_rate = process.steady_rate;
  host.findings = process.findings;
  host.speaks_for_memory = true;
  process.loops = {{process.iterations, std::nullopt, 0, 0, {host}}};
  return process;
}

// A child of Process() with no loop and no TensorFlow.
inline ProcessReport Idler() {
  ProcessReport process = Process(Verdict::kInconclusive);
  process.id.pid = 101;
  process.parent_pid = 100;
  process.tensorflow_version = "";
  process.iterations = {};
  return process;
}

inline Report ReportOf(std::vector<ProcessReport> processes) {
  return {"capture", std::move(processes)};
}

}  // namespace tfleak

#endif  // TFLEAK_REPORT_COMPARE_TEST_REPORTS_H_
