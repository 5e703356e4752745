// Sets a job up to be recorded: the library, the capture folder and the variables.

#ifndef TFLEAK_TOOLS_CLI_RECORDING_H_
#define TFLEAK_TOOLS_CLI_RECORDING_H_

#include <filesystem>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "tools/cli/job.h"

namespace tfleak {

// The value of an environment variable; empty if it is not set.
std::string Variable(const char* name);

// This command's real path.
std::filesystem::path OwnPath();

// ../lib/libtfleak.so from there.
absl::StatusOr<std::filesystem::path> FindLibrary();

// Why `value` does not suit the recorder's `variable`; empty if it does.
std::string ValueProblem(const std::string& variable, const std::string& value);

// Fails, naming it, on a bad TFLEAK_* variable that `overrides` leaves in force.
absl::Status CheckVariables(const Environment& overrides);

// Makes `requested`, else $TFLEAK_OUTPUT, else a new folder in the working directory, and returns
// its absolute path. A folder that it makes is private. Fails unless it can write there.
absl::StatusOr<std::string> MakeCaptureFolder(std::string requested);

// The entries of LD_PRELOAD, less any copy of libtfleak.so.
std::vector<std::string> UserPreloads();

// Makes `job` record into `folder`, with `preloads` in LD_PRELOAD. Returns its new TFLEAK_ROOT.
std::string Record(const std::vector<std::string>& preloads, const std::string& folder, Job& job);

// How the launch `root` ended, given the `end` of its command. If --stop-after has interrupted
// that, as it must a shell, this waits for the other processes that are stopping, and gives status
// 0.
JobEnd CompleteStop(JobEnd end, const std::string& folder, const std::string& root,
                    Supervisor& supervisor);

}  // namespace tfleak

#endif  // TFLEAK_TOOLS_CLI_RECORDING_H_
