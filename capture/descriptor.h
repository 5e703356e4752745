// A descriptor that lives in somebody else's process. It takes a high number, out of the way of
// programs that expect the lowest free one, and is checked before each use, because programs close
// descriptors that they do not own and reuse the numbers.
// Async-signal-safe, and no cancellation point. Not thread safe.

#ifndef TFLEAK_CAPTURE_DESCRIPTOR_H_
#define TFLEAK_CAPTURE_DESCRIPTOR_H_

#include <sys/stat.h>

namespace tfleak {

class Descriptor {
 public:
  // Closes the last one. New files are private. On failure errno tells why.
  bool Open(const char* path, int flags);

  // The number, or -1 if it was never opened or no longer names our file.
  int Checked(struct stat& status);

  void Close();

 private:
  int number_ = -1;
  dev_t device_ = 0;
  ino_t inode_ = 0;
};

}  // namespace tfleak

#endif  // TFLEAK_CAPTURE_DESCRIPTOR_H_
