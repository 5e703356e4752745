// Decides which loop TFLEAK_STOP_AFTER counts. It is the first to reach the count of those that may
// be the job's iterations; docs/commands.md has the rules in words.
// Does not call malloc. Not thread safe.

#ifndef TFLEAK_INTERPOSE_RECORDING_STOP_RULE_H_
#define TFLEAK_INTERPOSE_RECORDING_STOP_RULE_H_

#include <cstdint>

#include "capture/mapped.h"
#include "capture/records.h"

namespace tfleak {

// Answers questions about the loops around the call in progress. The answers may be costly.
class LoopInspector {
 public:
  // Whether TFLEAK_LOOP names it.
  virtual bool IsNamed(const LoopRecord& loop) = 0;
  // The passes that are still to come, or -1 if that cannot be read.
  virtual int64_t PassesLeft(const LoopRecord& loop) = 0;

 protected:
  ~LoopInspector() = default;
};

class StopRule {
 public:
  struct Pass {
    const LoopRecord* loops;  // `loops[id - 1]` is the loop with that id.
    uint32_t loop;
    bool drives_job;
    bool on_main_thread;
    uint64_t updates;  // Of variables, in the whole process so far.
  };

  enum Decision {
    kGoOn,
    kStop,
    kStopUnlessWriting,  // The loop may be one that fills a file, so look for an open one first.
    kLeaveToOuterLoop,   // Given once, for a training loop that has reached the count in vain.
  };

  // With `count` 0 it never stops. With `named` only the loop that is named counts.
  StopRule(uint64_t count, bool named) : count_(count), named_(named) {}

  // A loop stops after the pass for which this says so. Marks stop at once, since each is a start.
  Decision PassBegan(const Pass& pass, LoopInspector& inspector);

  // The last decision is not carried out, and the loop is counted no more.
  void Exclude(uint32_t loop);
  // The job has caught the stop. There is no second one.
  void GiveUp() { count_ = 0; }

  // The loop of the last decision to stop, or 0.
  uint32_t counted() const { return counted_; }
  // Whether variables have changed while the loop ran.
  bool Trains(uint32_t loop) const { return states_[loop - 1].passes_with_updates > 1; }
  // Whether the loop that is named has run.
  bool found_named_loop() const { return found_named_loop_; }
  // Whether an inner loop has reached the count without being stopped.
  bool passed_over_a_loop() const { return passed_over_a_loop_; }

 private:
  struct State {
    uint64_t updates;
    uint32_t passes_with_updates;
    bool seen;
    bool excluded;
  };

  Decision Choose(const Pass& pass, LoopInspector& inspector);

  uint64_t count_;
  const bool named_;
  MappedVector<State> states_;  // By loop.
  uint32_t counted_ = 0;
  bool found_named_loop_ = false;
  bool passed_over_a_loop_ = false;
  bool has_marks_ = false;
  bool main_thread_loops_ = false;
};

}  // namespace tfleak

#endif  // TFLEAK_INTERPOSE_RECORDING_STOP_RULE_H_
