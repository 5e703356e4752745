#include "capture/folder.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>

#include "absl/strings/str_cat.h"
#include "capture/module.h"

namespace tfleak {
namespace {

namespace fs = std::filesystem;

std::string NotePath(const std::string& folder, std::string_view root, int64_t pid) {
  return absl::StrCat(folder, "/", absl::Hex(Fingerprint(root)), "-", pid, ".signal");
}

}  // namespace

absl::StatusOr<std::vector<std::string>> ListFiles(const std::string& folder,
                                                   std::string_view extension) {
  std::vector<std::string> paths;
  std::error_code error;
  for (fs::recursive_directory_iterator entry(folder, error), end; !error && entry != end;
       entry.increment(error)) {
    constexpr int kDeepest = 2;
    if (entry.depth() == kDeepest) entry.disable_recursion_pending();
    std::error_code vanished;
    if (entry->path().extension() == extension && entry->is_regular_file(vanished)) {
      paths.push_back(entry->path());
    }
  }
  if (error && paths.empty()) {
    return absl::NotFoundError(
        absl::StrCat("cannot read the capture folder ", folder, ": ", error.message()));
  }
  std::sort(paths.begin(), paths.end());
  return paths;
}

absl::StatusOr<std::vector<std::string>> ListCaptures(const std::string& folder) {
  return ListFiles(folder, ".tfleak");
}

absl::Status NoteFatalSignal(const std::string& folder, std::string_view root, int64_t pid,
                             int signal) {
  const std::string path = NotePath(folder, root, pid);
  const int file = open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
  const bool written = file >= 0 && dprintf(file, "%d\n", signal) > 0;
  absl::Status status = written ? absl::OkStatus() : absl::ErrnoToStatus(errno, path);
  if (file >= 0) close(file);
  return status;
}

int NotedFatalSignal(const std::string& folder, std::string_view root, int64_t pid) {
  int signal = 0;
  std::ifstream(NotePath(folder, root, pid)) >> signal;
  return signal;
}

}  // namespace tfleak
