// A capture folder: one file for each process, and notes that are added from outside.

#ifndef TFLEAK_CAPTURE_FOLDER_H_
#define TFLEAK_CAPTURE_FOLDER_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

namespace tfleak {

// The paths of the regular files with that extension in `folder` and the folders below it, sorted.
absl::StatusOr<std::vector<std::string>> ListFiles(const std::string& folder,
                                                   std::string_view extension);

// The same for capture files.
absl::StatusOr<std::vector<std::string>> ListCaptures(const std::string& folder);

// Notes the signal that ended process `pid` of launch `root`, which only its parent can know.
absl::Status NoteFatalSignal(const std::string& folder, std::string_view root, int64_t pid,
                             int signal);

// The signal noted for that process, or 0.
int NotedFatalSignal(const std::string& folder, std::string_view root, int64_t pid);

}  // namespace tfleak

#endif  // TFLEAK_CAPTURE_FOLDER_H_
