// The comparison of `tfleak diff`: which findings two runs share, though lines and addresses moved.

#ifndef TFLEAK_REPORT_COMPARE_DIFF_H_
#define TFLEAK_REPORT_COMPARE_DIFF_H_

#include <optional>
#include <vector>

#include "report/model.h"

namespace tfleak {

enum class Change {
  kNew,
  kLarger,
  kUnchanged,
  kSmaller,
  kUnconfirmed,  // Not found afterwards, by a run that might have missed it.
  kCured,
};
const char* Name(Change change);

struct FindingChange {
  Change change = Change::kUnchanged;
  std::optional<Finding> before;
  std::optional<Finding> after;  // For kCured, a trace that may be left.
};

struct DiffSide {
  Verdict verdict = Verdict::kInconclusive;
  Rate steady_rate;
  Iterations loop;
  bool has_older_runs = false;  // They are left out.
};

struct DiffResult {
  DiffSide before;  // Of the main process.
  DiffSide after;
  bool same_loop = true;               // If not, the second run shows no cure.
  std::vector<FindingChange> changes;  // In the order of Change.
};

// Compares the findings of all processes in the last run of each report. A finding is cured only if
// the second run has the loop that it grew in, and judged it.
DiffResult Diff(const Report& before, const Report& after);

}  // namespace tfleak

#endif  // TFLEAK_REPORT_COMPARE_DIFF_H_
