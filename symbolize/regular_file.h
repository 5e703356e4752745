// Reads from a path that a capture names, which may lead anywhere.

#ifndef TFLEAK_SYMBOLIZE_REGULAR_FILE_H_
#define TFLEAK_SYMBOLIZE_REGULAR_FILE_H_

#include <sys/stat.h>

#include <cstdint>
#include <string>

namespace tfleak {

class RegularFile {
 public:
  // Never blocks on a FIFO and never opens a device: what is not a regular file stays closed.
  explicit RegularFile(const std::string& path);
  ~RegularFile();
  RegularFile(const RegularFile&) = delete;
  RegularFile& operator=(const RegularFile&) = delete;

  bool is_open() const { return descriptor_ >= 0; }
  int descriptor() const { return descriptor_; }
  uint64_t size() const { return status_.st_size; }
  int64_t modified_unix_seconds() const { return status_.st_mtime; }

  // Up to `size` bytes from `offset`; fewer at the end of the file or on an error.
  std::string Read(uint64_t offset, size_t size) const;

 private:
  int descriptor_ = -1;
  struct stat status_ = {};
};

}  // namespace tfleak

#endif  // TFLEAK_SYMBOLIZE_REGULAR_FILE_H_
