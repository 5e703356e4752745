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

std::string FileAndLine(const Location& location) {
  return location.line > 0 ? location.file + ":" + std::to_string(location.line) : location.file;
}

bool SameLoop(const Iterations& a, const Iterations& b) {
  const auto same = [](const Location& here, const Location& there) {
    return here.file == there.file && here.line == there.line;
  };
  return a.source == b.source && same(a.statement, b.statement) &&
         same(a.location.value_or(Location{}), b.location.value_or(Location{}));
}

}  // namespace tfleak
