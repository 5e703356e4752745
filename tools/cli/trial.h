// One run of the job under one variant of `tfleak ab`.

#ifndef TFLEAK_TOOLS_CLI_TRIAL_H_
#define TFLEAK_TOOLS_CLI_TRIAL_H_

#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "report/compare/ab.h"
#include "tools/cli/job.h"
#include "tools/cli/variants.h"

namespace tfleak {

struct TrialSetup {
  Job job;
  std::string folder;                 // Of the whole experiment.
  std::string library;                // libtfleak.so.
  std::vector<std::string> preloads;  // The user's own.
  off_t input_offset = -1;            // Where standard input starts, if it is a file.
};

// Records into a new subfolder, with the job's output in log files beside it, and analyses the
// capture, by `same_loop` if the job ran that. `label` starts its lines of progress. Fails only if
// the job cannot be started.
absl::StatusOr<Trial> RunTrial(const TrialSetup& setup, const Variant& variant,
                               const std::optional<Iterations>& same_loop, const std::string& label,
                               Supervisor& supervisor);

}  // namespace tfleak

#endif  // TFLEAK_TOOLS_CLI_TRIAL_H_
