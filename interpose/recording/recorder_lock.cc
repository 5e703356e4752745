#include "interpose/recording/recorder_lock.h"

#include <atomic>
#include <cerrno>

#include "capture/hot_path.h"
#include "interpose/recording/recorder.h"
#include "interpose/system/raw_memory.h"
#include "interpose/system/system.h"
#include "interpose/system/thread_state.h"

namespace tfleak {
namespace {

enum State { kFree, kHeld, kContended };

constexpr size_t kStackNeeded = 3 << 10;
constexpr int kSpins = 100;
// A holder may never come back: a signal handler can longjmp away, and a raw clone or _Fork runs no
// handler. Then recording ends, and the job goes on.
constexpr int kPatienceSeconds = 20;

std::atomic<int> state;
std::atomic<uint32_t> recordings_ended;

TFLEAK_RARE bool Contend(RecorderLock::Patience patience) {
  for (int spin = 0; spin < kSpins; ++spin) {
    int expected = kFree;
    if (state.load(std::memory_order_relaxed) == kFree &&
        state.compare_exchange_strong(expected, kHeld, std::memory_order_acquire)) {
      return true;
    }
    __builtin_ia32_pause();
  }
  if (patience == RecorderLock::kDoNotWait) return false;
  // Counted in short waits, so that a job that was suspended does not run out of patience.
  for (int waited = 0; state.exchange(kContended, std::memory_order_acquire) != kFree;) {
    if (!WaitWhile(state, kContended, kSecond) &&
        (++waited == kPatienceSeconds || current_recorder == nullptr)) {
      current_recorder = nullptr;
      return false;
    }
  }
  return true;
}

bool Acquire(RecorderLock::Patience patience) {
  int expected = kFree;
  return state.compare_exchange_strong(expected, kHeld, std::memory_order_acquire) ||
         Contend(patience);
}

void Release() {
  if (state.exchange(kFree, std::memory_order_release) == kContended) Wake(state, 1);
}

// The ids that a thread has kept mean nothing to a later recorder.
void ForgetEarlierRecordings() {
  const uint32_t ended = recordings_ended.load(std::memory_order_relaxed);
  if (TFLEAK_USUALLY(this_thread.recording == ended)) return;
  this_thread.recording = ended;
  Labels& labels = this_thread.labels;
  labels.step_op = labels.caller_slot = labels.stage = labels.dataset = 0;
  labels.kernel_count = 0;  // A kernel may have ended while its destructor was not hooked.
  this_thread.loop = {};
}

}  // namespace

void SetRecorder(Recorder* recorder) {
  if (recorder == nullptr) ++recordings_ended;
  current_recorder = recorder;
}

void ResetRecorderLock() {
  current_recorder = nullptr;
  state = kFree;
}

TFLEAK_HOT RecorderLock::RecorderLock(Patience patience) {
  if (TFLEAK_RARELY(CurrentRecorder() == nullptr || this_thread.busy)) return;
  error_ = errno;
  if (const size_t room = StackRoom(); TFLEAK_RARELY(room != 0 && room < kStackNeeded)) return;
  this_thread.busy = true;
  std::atomic_signal_fence(std::memory_order_seq_cst);
  if (Acquire(patience)) {
    recorder_ = CurrentRecorder();  // The recording may have ended during the wait.
    ForgetEarlierRecordings();
    if (TFLEAK_USUALLY(recorder_ != nullptr)) return;
    Release();
  }
  this_thread.busy = false;
  errno = error_;
}

TFLEAK_HOT RecorderLock::~RecorderLock() {
  if (recorder_ == nullptr) return;
  Release();
  recorder_->output().WriteIfDue();
  std::atomic_signal_fence(std::memory_order_seq_cst);
  this_thread.busy = false;
  errno = error_;
}

}  // namespace tfleak
