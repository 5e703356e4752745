// The search for what keeps the sampled blocks. Call outside malloc, without the recorder's lock.

#ifndef TFLEAK_INTERPOSE_KEEPERS_SEARCH_H_
#define TFLEAK_INTERPOSE_KEEPERS_SEARCH_H_

namespace tfleak {

enum class SearchOccasion {
  kPassBegan,    // SearchSchedule asked for it; on any thread, with or without the GIL.
  kPendingCall,  // SearchSchedule asked for it; on the main thread, with the GIL.
  kScriptEnd,    // With the GIL, before the interpreter tears anything down.
  kOutOfMemory,  // A request has failed, and the call into TensorFlow has just returned.
  kFlush,        // The job is about to read its own capture.
};

// Starts a search if SearchSchedule wants one and it is safe. Only kFlush waits for the result.
// Preserves errno.
void SearchForKeepers(SearchOccasion occasion);

// Leaves no search running. For the end of the process, or an exec. Async-signal-safe.
void FinishKeeperSearches();

}  // namespace tfleak

#endif  // TFLEAK_INTERPOSE_KEEPERS_SEARCH_H_
