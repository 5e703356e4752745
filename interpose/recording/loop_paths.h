// The loops around each call into TensorFlow, found once for each Python stack from the bytecode of
// its frames. Does not call malloc. Not thread safe.

#ifndef TFLEAK_INTERPOSE_RECORDING_LOOP_PATHS_H_
#define TFLEAK_INTERPOSE_RECORDING_LOOP_PATHS_H_

#include <cstddef>
#include <cstdint>

#include "capture/python_files.h"
#include "capture/writer.h"
#include "interpose/recording/python_stacks.h"

namespace tfleak {

struct LoopTraits {
  // It is the user's, or a framework's training loop; not one that a library runs to set up.
  bool drives_job;
  // Its UserScope is transient, so a return may turn all that the loop made into garbage.
  bool in_function;
};

// One of the loops around a call.
struct LoopLevel {
  uint32_t loop;  // 0 for a loop in native code, which hides repeats from the loops around it.
  uint16_t depth;
  int8_t slot;     // Of its iterator, or -1.
  bool at_header;  // The call fetches its next item.
};

class LoopPaths {
 public:
  // Outermost first. Valid until the next Find.
  struct Path {
    const LoopLevel* levels;
    size_t size;
  };

  LoopPaths(Writer& writer, PythonStacks& stacks) : writer_(writer), stacks_(stacks) {}

  // The number of the path of `stack`, which PythonStacks::Current() has just returned.
  uint32_t Find(uint32_t stack);
  Path Get(uint32_t number) const;

  // The id of the loop with this key, which is added if need be. 0 if there are too many.
  uint32_t LoopFor(uint64_t key, const LoopRecord& loop, LoopTraits traits);
  LoopTraits TraitsOf(uint32_t loop) const { return traits_[loop - 1]; }

 private:
  // What the frames so far, from the outermost, have shown.
  struct Surroundings {
    uint64_t key = 0;  // Of the frames. Unlike their node, it survives specialisation.
    uint32_t caller = 0;
    uint32_t loop = 0;
    bool user_code = false;
    UserScope scope;
  };

  void AddLevels(size_t depth, Surroundings& around);

  Writer& writer_;
  PythonStacks& stacks_;
  MappedIndex loop_ids_;
  MappedVector<LoopTraits> traits_;
  MappedIndex numbers_;
  MappedVector<uint32_t> ends_;  // Where each path ends in levels_.
  MappedVector<LoopLevel> levels_;
  uint32_t nodes_[PythonStacks::kMostFrames] = {};
};

}  // namespace tfleak

#endif  // TFLEAK_INTERPOSE_RECORDING_LOOP_PATHS_H_
