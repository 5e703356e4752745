#include "capture/capture_file.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <utility>

#include "capture/mapped.h"

namespace tfleak {
namespace {

// Returns the mapping that holds the lock. Where the file system cannot map, the descriptor does.
void* Lock(int file) {
  syscall(SYS_flock, file, LOCK_EX | LOCK_NB);
  void* page = reinterpret_cast<void*>(
      syscall(SYS_mmap, nullptr, size_t{1}, PROT_NONE, MAP_PRIVATE, file, off_t{0}));
  if (page == MAP_FAILED) return nullptr;
  madvise(page, 1, MADV_DONTFORK);
  return page;
}

}  // namespace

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
  if (!descriptor_.Open(draft_path_, O_RDWR | O_CREAT | O_EXCL)) return errno;
  drafting_ = true;
  size_ = 0;
  if (const int error = Reopen()) return error;
  draft_lock_ = Lock(number_);
  return 0;
}

int CaptureFile::Reopen() {
  struct stat status {};
  number_ = descriptor_.Checked(status);
  if (number_ >= 0 && status.st_nlink != 0) return 0;
  if (!descriptor_.Open(drafting_ ? draft_path_ : path_, O_WRONLY | O_NOFOLLOW)) return errno;
  number_ = descriptor_.Checked(status);
  return 0;
}

int CaptureFile::Append(std::string_view bytes) {
  if (const int error = Reopen()) return error;
  // Writing past the limit would raise SIGXFSZ, which ends most programs.
  rlimit limit{};
  if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && size_ + bytes.size() + reserved_ > limit.rlim_cur) {
    return EFBIG;
  }
  while (!bytes.empty()) {
    const int64_t written = syscall(SYS_pwrite64, number_, bytes.data(), bytes.size(), size_);
    if (written < 0 && errno == EINTR) continue;
    if (written <= 0) return written < 0 ? errno : ENOSPC;
    bytes.remove_prefix(written);
    size_ += written;
  }
  return 0;
}

int CaptureFile::Commit() {
  if (std::rename(draft_path_, path_) != 0) return errno;
  UnmapPages(lock_, 1);  // Only now, so that the file at the path is always locked.
  lock_ = std::exchange(draft_lock_, nullptr);
  drafting_ = false;
  exists_ = true;
  return 0;
}

void CaptureFile::Abandon(uint64_t size) {
  if (drafting_) {
    unlink(draft_path_);
    UnmapPages(std::exchange(draft_lock_, nullptr), 1);
    descriptor_.Close();
  } else if (size_ > size && Reopen() == 0) {
    syscall(SYS_ftruncate, number_, size);
  }
  drafting_ = false;
  size_ = size;
}

void CaptureFile::Unlock() { UnmapPages(std::exchange(lock_, nullptr), 1); }

bool CaptureFile::Rest() {
  if (lock_ != nullptr) descriptor_.Close();
  return lock_ != nullptr || !exists_;
}

}  // namespace tfleak
