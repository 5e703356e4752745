// The judgement of `tfleak check`: does anything grow by more than a limit per iteration?

#ifndef TFLEAK_REPORT_COMPARE_CHECK_H_
#define TFLEAK_REPORT_COMPARE_CHECK_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "report/compare/suppressions.h"
#include "report/model.h"

namespace tfleak {

// Worst first.
enum class Outcome { kFail, kUndecided, kPass };
const char* Name(Outcome outcome);

// The host memory of one process, or one of its devices.
struct CheckedMemory {
  ProcessId process;
  std::string run;
  std::string device;  // Empty for the host.
  Verdict verdict = Verdict::kInconclusive;
  Iterations loop;  // The worst for this memory.
  Outcome outcome = Outcome::kUndecided;
  std::string reason;
  Rate growth;                      // That counts against the limit.
  std::vector<Finding> findings;    // Still growing, at the rates that count.
  std::vector<Finding> suppressed;  // At the rates left out. One finding can be in both.
};

struct CheckResult {
  Outcome outcome = Outcome::kUndecided;
  std::optional<uint64_t> max_growth;
  std::vector<CheckedMemory> checked;  // Worst first.
  std::vector<ProcessId> helpers;      // Not judged; see IsHelper.
  std::vector<std::string> unused_suppressions;
  std::vector<std::string> warnings;  // Files that could not be read, which forbid a pass.
};

// Holds every loop, process and device of `report` to a limit, whose processes must not be folded.
// Growth fails when its whole interval is over `max_growth` and passes when none of it is. With no
// limit, it fails when what is not suppressed makes a leak.
CheckResult Check(const Report& report, std::optional<uint64_t> max_growth,
                  const std::vector<Suppression>& rules);

}  // namespace tfleak

#endif  // TFLEAK_REPORT_COMPARE_CHECK_H_
