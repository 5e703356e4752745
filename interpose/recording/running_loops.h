// Finds a recorded loop among the calling thread's Python frames, as the last
// PythonStacks::Current() has read them. Does not call malloc. Not thread safe.

#ifndef TFLEAK_INTERPOSE_RECORDING_RUNNING_LOOPS_H_
#define TFLEAK_INTERPOSE_RECORDING_RUNNING_LOOPS_H_

#include <cstddef>
#include <cstdint>
#include <optional>

#include "capture/catalog.h"
#include "interpose/probes/python/code_loops.h"
#include "interpose/recording/python_stacks.h"
#include "interpose/recording/settings.h"
#include "interpose/recording/stop_rule.h"
#include "interpose/system/system.h"

namespace tfleak {

class RunningLoops final : public LoopInspector {
 public:
  struct Place {
    size_t depth;  // Of its frame.
    CodeLoop code;
    int ordinal;  // Among the frame's `for` loops around the call.
  };

  RunningLoops(const Settings& settings, Catalog& catalog, PythonStacks& stacks)
      : settings_(settings), catalog_(catalog), stacks_(stacks) {}

  // Nothing for marks, requests and cells, which have no `for` or `while`.
  std::optional<Place> Find(const LoopRecord& loop);

  // Whether the user's code has another loop further on, in that frame or in one of its callers.
  bool HasLoopAfter(const Place& place);

  // "train.py:12".
  Text<256> Describe(const LoopRecord& loop) const;

  bool IsNamed(const LoopRecord& loop) override;
  int64_t PassesLeft(const LoopRecord& loop) override;

 private:
  FrameRecord HeaderOf(const LoopRecord& loop) const;

  const Settings& settings_;
  Catalog& catalog_;
  PythonStacks& stacks_;
};

}  // namespace tfleak

#endif  // TFLEAK_INTERPOSE_RECORDING_RUNNING_LOOPS_H_
