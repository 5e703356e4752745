// The part of a thread's state that counts passes. All zeros is a thread that has made no call.

#ifndef TFLEAK_INTERPOSE_SYSTEM_LOOP_POSITION_H_
#define TFLEAK_INTERPOSE_SYSTEM_LOOP_POSITION_H_

#include <cstdint>

namespace tfleak {

// Where the thread's last step call stood in its loops.
struct LoopPosition {
  static constexpr int kReadings = 8;
  struct Reading {
    uintptr_t iterator;  // 0 when the loop's progress cannot be read.
    int64_t progress;
  };
  Reading readings[kReadings];
  uint64_t nanos;
  uint32_t stack;
  uint32_t op;
  uint32_t path;
  uint8_t advanced;  // A bit for each reading that has moved since its loop was entered.
  bool op_was_helper;
  bool helper_came_again;  // At this stack, since the last main op.
};

}  // namespace tfleak

#endif  // TFLEAK_INTERPOSE_SYSTEM_LOOP_POSITION_H_
