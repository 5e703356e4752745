// The loops around each call into TensorFlow, found once for each Python stack from the bytecode of
// its frames. A server's requests and a notebook's cells are loops too.
// Does not call malloc. Not thread safe.

#ifndef TFLEAK_INTERPOSE_RECORDING_LOOP_PATHS_H_
#define TFLEAK_INTERPOSE_RECORDING_LOOP_PATHS_H_

#include <cstddef>
#include <cstdint>

#include "capture/hot_path.h"
#include "capture/python_files.h"
#include "capture/recent_ids.h"
#include "capture/writer.h"
#include "interpose/recording/python_stacks.h"

namespace tfleak {

struct LoopTraits {
  // It is the user's, or a framework's training loop; not one that a library runs to set up.
  bool drives_job;
  // Its UserScope is transient, so a return may turn all that the loop made into garbage.
  bool in_function;
};

// What one pass of a level is.
enum class PassKind : uint8_t {
  kIteration,   // Of a `for` or `while`.
  kPooledCall,  // A call of a handler from a library's loop.
  kSingleCall,  // A call of a handler that the library makes once, such as a thread's target.
  kCoroutine,   // A run of a handler that others interrupt on the same thread.
  kCell,
};

// One of the loops around a call.
struct LoopLevel {
  uint32_t loop;  // 0 for a loop in native code, which hides repeats from the loops around it.
  uint16_t depth;
  int8_t slot;     // Of its iterator, or -1.
  bool at_header;  // The call fetches its next item.
  PassKind pass;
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

  // The id of the loop with this key, which is added if need be. 0 if there are too many, which
  // comes sooner for one that `is_deep` or does not drive the job.
  TFLEAK_RARE uint32_t LoopFor(uint64_t key, const LoopRecord& loop, LoopTraits traits,
                               bool is_deep = false);
  bool HasLoop(uint64_t key) const { return loop_ids_.Find(key) != 0; }
  LoopTraits TraitsOf(uint32_t loop) const { return traits_[loop - 1]; }

  // The RunningOrder of a frame of some stack that Find has been given.
  uint64_t OrderOf(uint32_t frame) const { return frame < orders_.size() ? orders_[frame] : 0; }

 private:
  // What the frames so far, from the outermost, have shown.
  struct Surroundings {
    uint64_t key = 0;  // Of the frames that tell this loop from one of the same code elsewhere.
    uint32_t caller = 0;
    uint32_t loop = 0;
    int major_loops = 0;  // The user's, and frameworks' training loops.
    bool user_code = false;
    bool in_cell = false;
    bool dispatching = false;  // The next frame of the user's is a handler.
    bool dispatcher_loops = false;
    UserScope scope;
  };

  struct Frame {
    size_t depth;
    uint32_t id;
    int instruction;
    FileOwner owner;
    bool dispatches;
    bool is_module;
    bool is_shim;  // The interpreter adds it only once it has specialised the call.
    bool runs_cell;
    bool is_driver;
    bool calls_native_loop;
  };

  TFLEAK_RARE uint32_t Add(uint32_t stack);
  Frame Describe(size_t depth);
  uint64_t KeyOf(uint32_t frame_id) const;
  void AddLevels(const Frame& frame, Surroundings& around);
  void AddCellLevel(const Frame& frame, Surroundings& around);
  void AddRequestLevel(const Frame& frame, Surroundings& around);
  void AddLoopLevels(const Frame& frame, bool own, Surroundings& around);

  Writer& writer_;
  PythonStacks& stacks_;
  MappedIndex loop_ids_;
  MappedVector<LoopTraits> traits_;
  MappedIndex numbers_;
  RecentIds<8> recent_numbers_;
  MappedVector<uint32_t> ends_;  // Where each path ends in levels_.
  MappedVector<LoopLevel> levels_;
  MappedVector<uint64_t> orders_;
  uint32_t nodes_[PythonStacks::kMostFrames] = {};
};

inline uint32_t LoopPaths::Find(uint32_t stack) {
  if (stack == 0) return 0;
  return recent_numbers_.Get(Mix(0, stack), [this, stack] {
    const uint32_t number = numbers_.Find(stack);
    return number != 0 ? number : Add(stack);
  });
}

inline LoopPaths::Path LoopPaths::Get(uint32_t number) const {
  if (number == 0) return {};
  const uint32_t begin = number == 1 ? 0 : ends_[number - 2];
  return {levels_.begin() + begin, ends_[number - 1] - begin};
}

}  // namespace tfleak

#endif  // TFLEAK_INTERPOSE_RECORDING_LOOP_PATHS_H_
