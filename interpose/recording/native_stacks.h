// The calling thread's native stack, as far as the innermost Python frame. Every read is checked
// against the thread's stack, so a wrong rule gives a wrong frame and never a fault.
// Does not call malloc or lock. Not thread safe.

#ifndef TFLEAK_INTERPOSE_RECORDING_NATIVE_STACKS_H_
#define TFLEAK_INTERPOSE_RECORDING_NATIVE_STACKS_H_

#include <climits>
#include <cstddef>
#include <cstdint>

#include "capture/catalog.h"
#include "capture/hot_path.h"
#include "interpose/recording/stack_index.h"
#include "interpose/system/frame_rule.h"
#include "interpose/system/loaded_module.h"
#include "interpose/system/system.h"

namespace tfleak {

struct NativeStack {
  static constexpr size_t kMostFrames = 48;
  uint64_t hash;  // 0 if it is empty.
  size_t depth;
  uint32_t frames[kMostFrames];  // Innermost first.
};

class NativeStacks {
 public:
  NativeStacks(Catalog& catalog, size_t most_nodes)
      : catalog_(catalog), index_(catalog, most_nodes) {}

  // Reads the stack from a running frame on. With `in_python` it ends at the interpreter's loop.
  // Leaves out the recorder's frames, and the interpreter's except for the innermost few, which
  // tell a list from a string.
  void Walk(Registers registers, bool in_python, NativeStack& stack);
  // A caller that knows the stack's hash already can do without this.
  uint32_t NodeOf(const NativeStack& stack);

  // Call around dlclose. Another thread may load a library in its place before it has returned.
  void BeginUnloading() { ++unloading_; }
  void EndUnloading();

  bool full() const { return index_.full(); }

 private:
  enum Role : uint8_t { kOrdinary, kRecorder, kInterpreter, kInterpreterLoop };

  struct Site {
    FrameRule rule;
    uint32_t frame;
    uint16_t module;  // Indexes modules_.
    Role role;
  };

  // All that a walk needs of a return address whose rule is settled, in a quarter of a cache line.
  struct RecentSite {
    uintptr_t ip : 48;
    uint16_t ahead;  // The place of the site that last came kLookAhead frames later.
    FrameRule rule;
    uint32_t frame : 30;
    Role role : 2;
  };
  static constexpr int kRecentBits = 12;
  static constexpr size_t kLookAhead = 4;

  struct KnownModule {
    LoadedModule loaded;
    uint32_t id;
    Role role;
    uintptr_t loop_begin;
    uintptr_t loop_end;
  };

  TFLEAK_RARE void ForgetUnloaded();
  Site* FindSite(uintptr_t ip);
  const KnownModule* FindModule(uintptr_t ip);
  __attribute__((noinline)) bool Learn(uintptr_t ip, RecentSite& recent);
  TFLEAK_RARE bool StepOutSlowly(RecentSite& recent, Registers& registers);
  void ForgetSites();

  Catalog& catalog_;
  StackIndex index_;
  MappedIndex site_numbers_;
  MappedVector<Site> sites_;
  MappedVector<KnownModule> modules_;
  int unloading_ = 0;
  RecentSite recent_[1 << kRecentBits] = {};
  uint64_t hashes_[NativeStack::kMostFrames] = {};
  char path_[PATH_MAX] = {};
  Text<PATH_MAX> absolute_path_;
};

}  // namespace tfleak

#endif  // TFLEAK_INTERPOSE_RECORDING_NATIVE_STACKS_H_
