#include "capture/capture_file.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstring>

namespace tfleak {

void CaptureFile::SetPath(std::string_view folder, std::string_view name) {
  if (folder.size() + name.size() + 2 > sizeof path_) return;
  char* end = std::copy(folder.begin(), folder.end(), path_);
  *end++ = '/';
  end = std::copy(name.begin(), name.end(), end);
  std::memcpy(std::copy(path_, end, draft_path_), ".new", sizeof ".new");
}

int CaptureFile::MakeFolder() {
  if (path_[0] == '\0') return ENAMETOOLONG;
  int error = 0;
  for (char* slash = path_; (slash = std::strchr(slash + 1, '/')) != nullptr; *slash = '/') {
    *slash = '\0';
    error = mkdir(path_, 0700) == 0 || errno == EEXIST ? 0 : error != 0 ? error : errno;
  }
  return error;
}

int CaptureFile::Begin() {
  if (const int error = exists_ ? 0 : MakeFolder()) return error;
  if (!draft_.Open(draft_path_, O_WRONLY | O_CREAT | O_EXCL)) return errno;
  drafting_ = true;
  size_ = 0;
  return 0;
}

int CaptureFile::Append(std::string_view bytes) {
  Descriptor& descriptor = drafting_ ? draft_ : file_;
  struct stat status {};
  int file = descriptor.Checked(status);
  if (file < 0 || status.st_nlink == 0) {
    if (!descriptor.Open(drafting_ ? draft_path_ : path_, O_WRONLY | O_NOFOLLOW)) return errno;
    file = descriptor.Checked(status);
  }
  // Writing past the limit would raise SIGXFSZ, which ends most programs.
  rlimit limit{};
  if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && size_ + bytes.size() + reserved_ > limit.rlim_cur) {
    return EFBIG;
  }
  // Taken each time, as the lock is lost when the program closes any descriptor of this file.
  struct flock lock {};
  lock.l_type = F_WRLCK;
  syscall(SYS_fcntl, file, F_SETLK, &lock);
  while (!bytes.empty()) {
    const int64_t written = syscall(SYS_pwrite64, file, bytes.data(), bytes.size(), size_);
    if (written < 0 && errno == EINTR) continue;
    if (written <= 0) return written < 0 ? errno : ENOSPC;
    bytes.remove_prefix(written);
    size_ += written;
  }
  return 0;
}

int CaptureFile::Commit() {
  if (std::rename(draft_path_, path_) != 0) return errno;
  file_.Close();  // Only now, so that the file at the path is always locked.
  std::swap(file_, draft_);
  drafting_ = false;
  exists_ = true;
  return 0;
}

void CaptureFile::Abandon(uint64_t size) {
  if (drafting_) unlink(draft_path_);
  draft_.Close();
  drafting_ = false;
  size_ = size;
  struct stat status {};
  if (const int file = file_.Checked(status);
      file >= 0 && static_cast<uint64_t>(status.st_size) > size) {
    syscall(SYS_ftruncate, file, size);
  }
}

void CaptureFile::Close() {
  file_.Close();
  draft_.Close();
}

}  // namespace tfleak
