#include "interpose/recording/failures.h"

#include <sys/resource.h>

#include <atomic>
#include <cstdint>

#include "capture/hot_path.h"
#include "interpose/recording/recorder.h"
#include "interpose/system/raw_memory.h"
#include "interpose/system/system.h"
#include "interpose/system/thread_state.h"

namespace tfleak {
namespace {

constexpr size_t kStackNeeded = 16 << 10;
constexpr uint64_t kAlwaysExplained = 8;

std::atomic<bool> unexplained;
std::atomic<uint64_t> failed_calls;

void DescribeAddressSpace(FailureRecord& failure) {
  rlimit limit{};
  if (getrlimit(RLIMIT_AS, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY) return;
  char buffer[32];
  std::string_view pages = ReadFile("/proc/self/statm", buffer, sizeof buffer);
  failure.limit = limit.rlim_cur;
  failure.in_use = TakeNumber(pages) * kPageBytes;
}

void Write(Recorder& recorder, FailureRecord failure) {
  recorder.last_refusal() = {};
  recorder.writer().history().AddFailure(failure);
  // The job may abort before anything else is written.
  recorder.Flush();
  unexplained = true;
}

void Record(Domain domain, const Pool* pool, FailureRecord failure) {
  const RecorderLock recorder;
  if (!recorder || StackRoom() < kStackNeeded) return;
  if (pool == nullptr) DescribeAddressSpace(failure);
  failure.context = recorder->CurrentContext(domain, pool);
  failure.clock = recorder->MeasureNow();
  if (!expects_failure) return Write(*recorder.get(), failure);
  recorder->last_refusal() = failure;
}

}  // namespace

void NoteFailedRequest(size_t size) {
  // A pool whose region is refused asks for a smaller one. No allocator tries a size that
  // overflowed.
  if (expects_failure || this_thread.in_pool || size > PTRDIFF_MAX) return;
  Record(Domain::kHeap, nullptr, {0, 0, size});
}

void NoteFailedPoolRequest(const Pool* pool, FailureRecord failure) {
  Record(Domain::kPool, pool, failure);
}

void NoteCallRanOut() {
  const RecorderLock recorder;
  if (recorder && StackRoom() >= kStackNeeded && recorder->last_refusal().requested != 0)
    Write(*recorder.get(), recorder->last_refusal());
}

TFLEAK_HOT bool TakeFailureToExplain() {
  if (!unexplained.load(std::memory_order_relaxed) || !unexplained.exchange(false)) return false;
  const uint64_t count = ++failed_calls;
  return count <= kAlwaysExplained || (count & (count - 1)) == 0;
}

}  // namespace tfleak
