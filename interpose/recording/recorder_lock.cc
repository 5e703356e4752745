#include "interpose/recording/recorder_lock.h"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <ctime>

#include "interpose/system/raw_memory.h"
#include "interpose/system/thread_state.h"

namespace tfleak {
namespace {

enum State { kFree, kHeld, kContended };

constexpr size_t kStackNeeded = 3 << 10;
constexpr int kSpins = 100;
// A holder may never come back: a signal handler can longjmp away, and a raw clone or _Fork runs no
// handler. Then recording ends, and the job goes on.
constexpr time_t kPatienceSeconds = 20;

std::atomic<Recorder*> current;
std::atomic<int> state;

bool Acquire() {
  for (int spin = 0; spin < kSpins; ++spin) {
    int expected = kFree;
    if (state.load(std::memory_order_relaxed) == kFree &&
        state.compare_exchange_strong(expected, kHeld, std::memory_order_acquire)) {
      return true;
    }
    __builtin_ia32_pause();
  }
  // Counted in short waits, so that a job that was suspended does not run out of patience.
  const timespec second = {1, 0};
  for (time_t waited = 0; state.exchange(kContended, std::memory_order_acquire) != kFree;) {
    if (syscall(SYS_futex, &state, FUTEX_WAIT_PRIVATE, kContended, &second) != 0 &&
        errno == ETIMEDOUT && (++waited == kPatienceSeconds || current == nullptr)) {
      current = nullptr;
      return false;
    }
  }
  return true;
}

}  // namespace

Recorder* CurrentRecorder() { return current.load(std::memory_order_acquire); }

void SetRecorder(Recorder* recorder) {
  state = kFree;
  current = recorder;
}

RecorderLock::RecorderLock() {
  Recorder* recorder = CurrentRecorder();
  if (recorder == nullptr || this_thread.busy) return;
  error_ = errno;
  if (const size_t room = StackRoom(); room != 0 && room < kStackNeeded) return;
  this_thread.busy = true;
  std::atomic_signal_fence(std::memory_order_seq_cst);
  if (Acquire()) {
    recorder_ = recorder;
  } else {
    this_thread.busy = false;
    errno = error_;
  }
}

RecorderLock::~RecorderLock() {
  if (recorder_ == nullptr) return;
  if (state.exchange(kFree, std::memory_order_release) == kContended) {
    syscall(SYS_futex, &state, FUTEX_WAKE_PRIVATE, 1);
  }
  std::atomic_signal_fence(std::memory_order_seq_cst);
  this_thread.busy = false;
  errno = error_;
}

}  // namespace tfleak
