// One whole search, from a frozen copy of the job to a file. For the searching process only: it
// unmaps memory, and never frees its own. Does not call malloc.

#ifndef TFLEAK_INTERPOSE_KEEPERS_HEAP_SEARCH_H_
#define TFLEAK_INTERPOSE_KEEPERS_HEAP_SEARCH_H_

#include <cstdint>

namespace tfleak {

class Recorder;

struct SearchOrder {
  const char* path;  // Of the file to write.
  uint32_t clock;
  bool has_python;     // The thread that was copied held the GIL.
  Recorder* recorder;  // Locked as the copy was made.
};

// The exit status of the searching process.
enum class SearchOutcome : uint8_t {
  kDone,
  kCrashed,
  kTimedOut,
  kKilled,
  kLowOnMemory,
  kNoProc,
  kCannotWrite,
};

SearchOutcome SearchHeap(const SearchOrder& order);

}  // namespace tfleak

#endif  // TFLEAK_INTERPOSE_KEEPERS_HEAP_SEARCH_H_
