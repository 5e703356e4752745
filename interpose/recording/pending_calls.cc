#include "interpose/recording/pending_calls.h"

#include <atomic>

#include "capture/hot_path.h"
#include "interpose/probes/python/runtime.h"
#include "interpose/system/system.h"

namespace tfleak {
namespace {

bool (*queue_call)();
std::atomic<unsigned> unfinished_setup;
std::atomic<unsigned> requested;

}  // namespace

void EnablePendingCalls(bool (*queue)(), unsigned setup) {
  queue_call = queue;
  unfinished_setup = setup;
}

TFLEAK_RARE bool RequestPendingWork(unsigned work) {
  if (queue_call == nullptr || !OnMainThread() || !python.running()) return false;
  if (requested.fetch_or(work) != 0 || queue_call()) return true;
  requested = 0;
  return false;
}

TFLEAK_HOT bool RequestSetup(unsigned work) {
  work &= unfinished_setup.load(std::memory_order_relaxed);
  return TFLEAK_RARELY(work != 0) && RequestPendingWork(work);
}

void AddSetup(unsigned work) { unfinished_setup |= work; }

unsigned TakePendingWork() { return requested.exchange(0); }

void FinishSetup(unsigned work) { unfinished_setup &= ~work; }

}  // namespace tfleak
