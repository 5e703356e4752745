#include "symbolize/regular_file.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>

namespace tfleak {

RegularFile::RegularFile(const std::string& path) {
  if (stat(path.c_str(), &status_) == 0 && S_ISREG(status_.st_mode)) {
    descriptor_ = open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC);
  }
}

RegularFile::~RegularFile() {
  if (is_open()) close(descriptor_);
}

std::string RegularFile::Read(uint64_t offset, size_t size) const {
  if (!is_open() || offset >= this->size()) return "";
  std::string bytes(std::min(size, this->size() - offset), '\0');
  const ssize_t count = pread(descriptor_, bytes.data(), bytes.size(), static_cast<off_t>(offset));
  bytes.resize(std::max<ssize_t>(count, 0));
  return bytes;
}

}  // namespace tfleak
