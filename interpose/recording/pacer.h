// Decides what the beginning of a pass calls for. Does not call malloc. Not thread safe.

#ifndef TFLEAK_INTERPOSE_RECORDING_PACER_H_
#define TFLEAK_INTERPOSE_RECORDING_PACER_H_

#include <cstdint>

#include "capture/mapped.h"
#include "capture/records.h"
#include "interpose/recording/loop_paths.h"
#include "interpose/recording/settings.h"

namespace tfleak {

// At most this much work is not on disk, besides the iteration in progress.
inline constexpr uint64_t kSyncInterval = 8 * kMillisecond;

class Pacer {
 public:
  struct Needs {
    bool mark;
    bool between;     // It is an iteration: run what TFLEAK_BETWEEN_ITERATIONS asks.
    bool stop;        // TFLEAK_STOP_AFTER is reached.
    bool collection;  // Only a full collection now can tell whether the growth is garbage.
  };

  explicit Pacer(const Settings& settings) : settings_(settings) {}

  Needs PassBegan(const LoopRecord& loop, LoopTraits traits, int64_t live_bytes, uint64_t now);
  void FullCollectionEnded(int64_t live_bytes);

 private:
  struct State {
    uint64_t marked_pass;
    uint64_t marked_nanos;
    int64_t live_after_warm_up;
  };

  bool NeedsCollection(const State& state, LoopTraits traits, int64_t live_bytes);

  const Settings& settings_;
  MappedVector<State> states_;
  bool has_marks_ = false;
  int64_t live_after_collection_ = 0;
  // At the last collection that the recorder asked for.
  int64_t growth_when_asked_ = 0;
  int64_t live_when_asked_ = 0;
};

}  // namespace tfleak

#endif  // TFLEAK_INTERPOSE_RECORDING_PACER_H_
