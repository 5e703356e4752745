// The only way to the recorder's state.

#ifndef TFLEAK_INTERPOSE_RECORDING_RECORDER_LOCK_H_
#define TFLEAK_INTERPOSE_RECORDING_RECORDER_LOCK_H_

#include <atomic>

namespace tfleak {

class Recorder;

inline std::atomic<Recorder*> current_recorder;

// Null if the process does not record. For the few methods that need no lock.
inline Recorder* CurrentRecorder() { return current_recorder.load(std::memory_order_acquire); }
void SetRecorder(Recorder* recorder);
// For a forked child, where the lock may be held by a thread that is gone. Leaves no recorder.
void ResetRecorderLock();

// Is false, and holds nothing, if the process does not record, if this thread is in the recorder
// already (as a signal handler may be), or if its stack is nearly full. Preserves errno.
// Its release may write to the capture, as FileOutput explains.
class RecorderLock {
 public:
  enum Patience { kWait, kDoNotWait };

  explicit RecorderLock(Patience patience = kWait);
  RecorderLock(const RecorderLock&) = delete;
  RecorderLock& operator=(const RecorderLock&) = delete;
  ~RecorderLock();

  explicit operator bool() const { return recorder_ != nullptr; }
  Recorder* operator->() const { return recorder_; }
  Recorder* get() const { return recorder_; }

 private:
  Recorder* recorder_ = nullptr;
  int error_ = 0;
};

}  // namespace tfleak

#endif  // TFLEAK_INTERPOSE_RECORDING_RECORDER_LOCK_H_
