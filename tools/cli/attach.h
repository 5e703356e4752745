// `tfleak attach`: records a job that is already running, and reports. docs/attach.md describes it.

#ifndef TFLEAK_TOOLS_CLI_ATTACH_H_
#define TFLEAK_TOOLS_CLI_ATTACH_H_

#include <cstdint>
#include <optional>
#include <string>

#include "absl/time/time.h"

namespace tfleak {

struct AttachOptions {
  int pid = 0;
  std::string folder;
  std::optional<absl::Duration> duration;
  std::optional<int64_t> iterations;
  std::string format = "text";
};
int AttachCommand(const AttachOptions& options);

// "90", "90s", "5m", "1h30m". Nothing unless it is positive and finite.
std::optional<absl::Duration> ParseDuration(const std::string& text);

}  // namespace tfleak

#endif  // TFLEAK_TOOLS_CLI_ATTACH_H_
