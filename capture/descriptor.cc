#include "capture/descriptor.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>

namespace tfleak {

bool Descriptor::Open(const char* path, int flags) {
  Close();
  const int low = static_cast<int>(syscall(SYS_openat, AT_FDCWD, path, flags | O_CLOEXEC, 0600));
  if (low < 0) return false;
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  const rlim_t wanted = std::min<rlim_t>(limit.rlim_cur, 1024) / 16 * 15;
  number_ = static_cast<int>(syscall(SYS_fcntl, low, F_DUPFD_CLOEXEC, wanted));
  if (number_ < 0) {
    number_ = low;
  } else {
    syscall(SYS_close, low);
  }
  struct stat status {};
  syscall(SYS_fstat, number_, &status);
  device_ = status.st_dev;
  inode_ = status.st_ino;
  return true;
}

int Descriptor::Checked(struct stat& status) {
  if (number_ >= 0 && (syscall(SYS_fstat, number_, &status) != 0 || status.st_dev != device_ ||
                       status.st_ino != inode_)) {
    number_ = -1;
  }
  return number_;
}

void Descriptor::Close() {
  struct stat status {};
  if (Checked(status) >= 0) syscall(SYS_close, number_);
  number_ = -1;
}

}  // namespace tfleak
