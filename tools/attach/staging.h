// A temporary folder inside the job's own file system, for a job that cannot reach tfleak's library
// or the capture folder: one in a container, or one of another user.
//
// The job's user owns the folder, so nothing here follows a link.

#ifndef TFLEAK_TOOLS_ATTACH_STAGING_H_
#define TFLEAK_TOOLS_ATTACH_STAGING_H_

#include <filesystem>
#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "tools/attach/target.h"

namespace tfleak {

// Whether the job has this very file at this path, and the same user as this process.
bool JobCanReach(const Target& target, const std::string& path);

class Staging {
 public:
  // With a copy of `library` and of the libraries beside it that it needs, unless it is empty.
  static absl::StatusOr<std::unique_ptr<Staging>> Make(const Target& target,
                                                       const std::filesystem::path& library);
  Staging(const Staging&) = delete;
  Staging& operator=(const Staging&) = delete;
  // Removes the folder.
  ~Staging();

  // As the job sees it.
  const std::string& path() const { return path_; }

  // Copies what the job has written there.
  absl::Status CopyCaptureTo(const std::string& folder) const;

 private:
  Staging() = default;

  std::string path_;
  int parent_ = -1;
  int folder_ = -1;
};

// Copies the files of process `pid`, which is recording by itself, into another folder.
absl::Status CopyRunningCapture(const std::string& from, const std::string& to, int64_t pid);

}  // namespace tfleak

#endif  // TFLEAK_TOOLS_ATTACH_STAGING_H_
