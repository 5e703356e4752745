#include "tools/attach/staging.h"

#include <fcntl.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <fstream>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "capture/encoder.h"
#include "capture/records.h"

namespace tfleak {
namespace {

namespace fs = std::filesystem;

constexpr const char* kTemporaryFolders[] = {"tmp", "var/tmp", "dev/shm", "run"};
constexpr const char* kLibraries[] = {"libtfleak.so", "libtfleak_unwind.so", "libtfleak_lzma.so"};
constexpr int kFolderFlags = O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC;

std::string PathOf(int descriptor) { return absl::StrCat("/proc/self/fd/", descriptor, "/"); }

std::vector<std::string> NamesIn(const std::string& folder) {
  std::vector<std::string> names;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error), end; !error && entry != end;
       entry.increment(error))
    names.push_back(entry->path().filename());
  return names;
}

// A link in the job's file system would be resolved in this process's.
int OpenBelowRoot(const Target& target, const fs::path& path) {
  int folder = open(target.Path("root/").c_str(), kFolderFlags);
  for (const fs::path& part : path) {
    if (folder < 0) break;
    const int inner = openat(folder, part.c_str(), kFolderFlags);
    close(folder);
    folder = inner;
  }
  return folder;
}

// Skips all but regular files. Returns 0 or an errno value.
int CopyFile(const std::string& from, const std::string& to, mode_t mode) {
  const int in = open(from.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
  if (in < 0) return 0;
  struct stat status {};
  int error = 0;
  if (fstat(in, &status) == 0 && S_ISREG(status.st_mode)) {
    const int out = open(to.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, mode);
    ssize_t sent = out < 0 || fchmod(out, mode) != 0 ? -1 : 1;
    for (off_t at = 0; sent > 0 && at < status.st_size;)
      sent = sendfile(out, in, &at, status.st_size - at);
    if (sent < 0) error = errno;
    if (out >= 0) close(out);
  }
  close(in);
  return error;
}

}  // namespace

bool JobCanReach(const Target& target, const std::string& path) {
  std::error_code error;
  struct statvfs mount {};
  return target.user() == geteuid() && fs::equivalent(path, target.Path("root") + path, error) &&
         statvfs((target.Path("root") + path).c_str(), &mount) == 0 &&
         (mount.f_flag & (fs::is_directory(path, error) ? ST_RDONLY : ST_NOEXEC)) == 0;
}

absl::StatusOr<std::unique_ptr<Staging>> Staging::Make(const Target& target,
                                                       const fs::path& library) {
  for (const char* parent : kTemporaryFolders) {
    std::unique_ptr<Staging> staging(new Staging);
    staging->parent_ = OpenBelowRoot(target, parent);
    struct statvfs mount {};
    if (fstatvfs(staging->parent_, &mount) != 0 ||
        (!library.empty() && (mount.f_flag & ST_NOEXEC) != 0))
      continue;
    std::string made = PathOf(staging->parent_) + "tfleak-XXXXXX";
    if (mkdtemp(made.data()) == nullptr) continue;
    staging->path_ = fs::path("/") / parent / fs::path(made).filename();
    staging->folder_ = open(made.c_str(), kFolderFlags);
    bool ready = staging->folder_ >= 0;
    for (const char* name : kLibraries) {
      if (ready && !library.empty())
        ready = CopyFile(library.parent_path() / name, PathOf(staging->folder_) + name, 0755) == 0;
    }
    if (ready && (target.user() == geteuid() ||
                  fchown(staging->folder_, target.user(), target.group()) == 0))
      return staging;
  }
  return target.Refusal(
      "it cannot reach tfleak's files, and has no /tmp that can hold programs. Mount one, or run "
      "tfleak inside its container");
}

Staging::~Staging() {
  if (folder_ >= 0) {
    for (const std::string& name : NamesIn(PathOf(folder_))) unlinkat(folder_, name.c_str(), 0);
    close(folder_);
  }
  if (!path_.empty()) unlinkat(parent_, fs::path(path_).filename().c_str(), AT_REMOVEDIR);
  if (parent_ >= 0) close(parent_);
}

absl::Status Staging::CopyCaptureTo(const std::string& folder) const {
  for (const std::string& name : NamesIn(PathOf(folder_))) {
    if (absl::EndsWith(name, ".so")) continue;
    if (const int error = CopyFile(PathOf(folder_) + name, fs::path(folder) / name, 0600))
      return absl::ErrnoToStatus(error, "cannot copy the capture to " + folder);
  }
  return absl::OkStatus();
}

absl::Status CopyRunningCapture(const std::string& from, const std::string& to, int64_t pid) {
  // Only the job's lock on its own file shows that it runs, so a bare copy would read as killed.
  Encoder encoder;
  encoder.Add(EndRecord{EndKind::kDetached});
  const std::string_view end = encoder.Take();
  for (const std::string& name : NamesIn(from)) {
    if (!absl::StrContains(name, absl::StrCat("-", pid, "-"))) continue;
    const fs::path copy = fs::path(to) / name;
    if (const int error = CopyFile(fs::path(from) / name, copy, 0600))
      return absl::ErrnoToStatus(error, "cannot copy the capture to " + to);
    if (absl::EndsWith(name, ".tfleak"))
      std::ofstream(copy, std::ios::binary | std::ios::app) << end;
  }
  return absl::OkStatus();
}

}  // namespace tfleak
