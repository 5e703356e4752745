// One process's capture on disk. Plain writes, so that a full disk is an error and not a signal,
// and so that it works on network file systems. It holds a lock, by which readers tell a running
// job from a killed one. The lock hangs on a mapping that is never touched, so it needs no open
// descriptor. Does not call malloc. Not thread safe.

#ifndef TFLEAK_CAPTURE_CAPTURE_FILE_H_
#define TFLEAK_CAPTURE_CAPTURE_FILE_H_

#include <climits>
#include <cstdint>
#include <string_view>

#include "capture/descriptor.h"

namespace tfleak {

// The methods return 0 or an errno value.
class CaptureFile {
 public:
  // Touches nothing yet. `folder` is absolute.
  void SetPath(std::string_view folder, std::string_view name);

  // Starts a new version beside the file, making the folder the first time. Append goes to it, and
  // Commit puts it in the place of the old one, so that a reader always finds a whole capture.
  int Begin();
  int Append(std::string_view bytes);
  int Commit();

  // Removes an unfinished version, and cuts the file back to `size`.
  void Abandon(uint64_t size);

  // Append leaves this much of the file size limit unused.
  void Reserve(uint64_t bytes) { reserved_ = bytes; }

  // Gives up the descriptor until it is needed again, unless the lock would go with it.
  // Returns whether it is closed.
  bool Rest();
  // Gets it back, as Append does.
  int Reopen();
  // A forked child has no part in the lock after this.
  void Close() { descriptor_.Close(); }
  // With Close, tells readers that nothing more will come.
  void Unlock();

  const char* path() const { return path_; }
  bool exists() const { return exists_; }
  uint64_t size() const { return size_; }

 private:
  int MakeFolder();

  char path_[PATH_MAX] = {};
  char draft_path_[PATH_MAX + 8] = {};
  Descriptor descriptor_;
  int number_ = -1;  // As of the last Reopen.
  void* lock_ = nullptr;
  void* draft_lock_ = nullptr;
  bool drafting_ = false;
  bool exists_ = false;
  uint64_t size_ = 0;
  uint64_t reserved_ = 0;
};

}  // namespace tfleak

#endif  // TFLEAK_CAPTURE_CAPTURE_FILE_H_
