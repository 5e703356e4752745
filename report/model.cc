#include "report/model.h"

#include <algorithm>
#include <iterator>
#include <utility>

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

const char* Name(Rule rule) {
  constexpr const char* kNames[] = {"no-such-loop",
                                    "too-little-work",
                                    "too-few-passes",
                                    "both-passes-keep",
                                    "growth-without-loop",
                                    "turnover",
                                    "every-pass-keeps",
                                    "steady-growth",
                                    "garbage",
                                    "unhooked-pool",
                                    "limited-container",
                                    "slowing",
                                    "loaded",
                                    "pile",
                                    "rare-growth",
                                    "uneven-passes",
                                    "short-loop",
                                    "filled",
                                    "retention",
                                    "blind-spot",
                                    "coarse-sampling",
                                    "unseen-growth",
                                    "out-of-memory",
                                    "pages-of-disk",
                                    "small-growth",
                                    "level"};
  static_assert(std::size(kNames) == static_cast<size_t>(Rule::kLevel) + 1);
  return kNames[static_cast<int>(rule)];
}

const char* Name(Bound bound) {
  constexpr const char* kNames[] = {"", "limit", "slowing", "loaded", "pile", "filled"};
  return kNames[static_cast<int>(bound)];
}

const char* Name(OutOfMemory::Kind kind) {
  constexpr const char* kNames[] = {"leak", "step-too-large", "fragmentation", "dataset-on-device"};
  return kNames[static_cast<int>(kind)];
}

std::string StatementAt(const SourceExcerpt& source, int line) {
  const size_t index = static_cast<size_t>(line) - source.first_line;
  if (index >= source.lines.size()) return "";
  std::string code = source.lines[index].substr(0, source.lines[index].find(" #"));
  code.erase(code.find_last_not_of(" \t") + 1);
  return code.erase(0, code.find_first_not_of(" \t"));
}

bool SameLoop(const Iterations& a, const Iterations& b) {
  const auto same = [](const Location& here, const Location& there) {
    return here.file == there.file && here.line == there.line;
  };
  if (a.source != b.source || a.name != b.name) return false;
  if (a.in_native_code && b.in_native_code) return true;
  if (!a.code.empty() && !b.code.empty()) return a.code == b.code;
  return same(a.statement, b.statement) &&
         same(a.location.value_or(Location{}), b.location.value_or(Location{}));
}

const Judgement& LoopReport::worst() const {
  return *std::min_element(memories.begin(), memories.end(), [](const auto& a, const auto& b) {
    return std::pair(a.verdict, -a.evidence.steady_bytes) <
           std::pair(b.verdict, -b.evidence.steady_bytes);
  });
}

const Judgement* ProcessReport::judgement() const {
  if (loops.empty()) return nullptr;
  for (const Judgement& memory : loops[main_loop].memories) {
    if (memory.device == device) return &memory;
  }
  return nullptr;
}

Rate ProcessReport::headline_rate() const {
  const Judgement* main = judgement();
  return main != nullptr ? main->steady_rate : steady_rate;
}

}  // namespace tfleak
