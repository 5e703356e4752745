// The calling thread's Python stack, read with plain loads: no GIL, no reference counts, no frame
// API. A thread's own frames stand still while it is in native code.
// Does not call malloc. Not thread safe.

#ifndef TFLEAK_INTERPOSE_RECORDING_PYTHON_STACKS_H_
#define TFLEAK_INTERPOSE_RECORDING_PYTHON_STACKS_H_

#include <cstddef>
#include <cstdint>

#include "capture/catalog.h"
#include "capture/hot_path.h"
#include "capture/python_files.h"
#include "interpose/probes/python/layout.h"
#include "interpose/recording/stack_index.h"

namespace tfleak {

class PythonStacks {
 public:
  // Of a deeper stack the outermost and the innermost half are kept.
  static constexpr size_t kMostFrames = 256;

  using LiveFrame = tfleak::LiveFrame;

  // An instruction of a code object: what a frame id stands for.
  struct Site {
    uint32_t code_key;
    int instruction;
    FileOwner owner;
  };

  PythonStacks(Catalog& catalog, size_t most_nodes)
      : catalog_(catalog), index_(catalog, most_nodes) {}

  // Tracing a large model, or a recursion, can fill the table. Calls into TensorFlow, by which
  // loops are found, have room for longer than samples, and the user's own frames for longer still.
  enum Use { kCall, kSample };

  // The stack's node; 0 on a thread with no Python frames.
  uint32_t Current(Use use = kCall);

  // A hash of the stack and of where its frames lie, which is quicker to get; 0 if there is none.
  // Leaves the frames of the last Current() as they are.
  uint64_t HashFrames();

  // The frames of the last Current(), outermost first, until the thread goes back to Python.
  size_t depth() const { return depth_; }
  const LiveFrame& frame(size_t index) const { return frames_[index]; }

  // The frame id of any instruction in a live frame's code.
  uint32_t FrameId(const LiveFrame& frame, int instruction);
  Site SiteOf(uint32_t frame_id) const {
    return frame_id < sites_.size() ? sites_[frame_id] : Site{};
  }

  // If a library is being imported, the stack cut back to the `import` that began it; else 0.
  uint32_t ImportOf(uint32_t node) const { return node < imports_.size() ? imports_[node] : 0; }
  // Whether the last Current() was inside importlib, the user's own module or not.
  bool InImporter();

  // For the end of the interpreter, which frees the frames of threads that are still running.
  void Stop() { stopped_ = true; }
  // Whether what was read did not look like Python's frames, so that reading has stopped.
  bool failed() const { return failed_; }
  bool full() const { return index_.full(); }

 private:
  struct Seen {
    uintptr_t frame;
    uintptr_t code;
    uint32_t glance;
    int instruction;
  };

  bool CanWalk() const;
  template <bool kCareful, typename Visit>
  void ForEachFrame(Visit visit);
  template <bool kCareful>
  size_t Walk();
  TFLEAK_RARE size_t WalkCarefully();
  uint32_t Intern(size_t depth, StackIndex::Reserve reserve);
  TFLEAK_RARE void InternUsersFrames();
  bool LooksLikeCode(uintptr_t code);
  uint32_t InternString(uintptr_t string);
  TFLEAK_RARE void NoteImports(size_t first_new_node);

  Catalog& catalog_;
  StackIndex index_;
  MappedIndex frame_ids_;
  MappedVector<Site> sites_;
  MappedVector<uint32_t> imports_;
  LiveFrame frames_[kMostFrames] = {};
  uint64_t hashes_[kMostFrames] = {};
  uint32_t glances_[kMostFrames] = {};
  Seen seen_[kMostFrames] = {};
  size_t depth_ = 0;
  uint32_t last_node_ = 0;
  int careful_frames_ = 64;  // Are read with checks, to prove the layout.
  bool stopped_ = false;
  bool failed_ = false;
  char text_[Catalog::kMaxTextBytes] = {};
};

}  // namespace tfleak

#endif  // TFLEAK_INTERPOSE_RECORDING_PYTHON_STACKS_H_
