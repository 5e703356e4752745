#include "report/model.h"

namespace tfleak {

const char* Name(Verdict verdict) {
  constexpr const char* kNames[] = {"leak",    "gc-cycles",    "allocator-retention",
                                    "bounded", "inconclusive", "healthy"};
  return kNames[static_cast<int>(verdict)];
}

const char* Name(Ending ending) {
  constexpr const char* kNames[] = {"exit", "killed", "running"};
  return kNames[static_cast<int>(ending)];
}

const char* Name(IterationSource source) {
  constexpr const char* kNames[] = {"marks", "tensorflow", "time"};
  return kNames[static_cast<int>(source)];
}

}  // namespace tfleak
