// The part of a thread's state that counts passes. All zeros is a thread that has made no call.

#ifndef TFLEAK_INTERPOSE_SYSTEM_LOOP_POSITION_H_
#define TFLEAK_INTERPOSE_SYSTEM_LOOP_POSITION_H_

#include <cstdint>

namespace tfleak {

// Where the thread's last step call stood in its loops.
struct LoopPosition {
  static constexpr int kReadings = 8;
  struct Reading {
    // 0 when the loop's progress cannot be read. Of a request or a cell, what tells it from others.
    uintptr_t iterator;
    int64_t progress;
  };
  Reading readings[kReadings];
  uintptr_t slots[kReadings];  // Where the iterators are. Valid only with a `call`.
  uint64_t call;               // Its hash in QuietCalls; 0 if the next call cannot be a quiet one.
  uint64_t nanos;
  uintptr_t outermost;  // The frame, which tells the thread's greenlets apart.
  uintptr_t coroutine;  // The frame of the handler that made the call, if it can be suspended.
  uint32_t begun_loop;  // The innermost loop that began a pass with the call,
  uint32_t begun_pass;  // and its count then.
  // A loop whose last pass has so far only asked its iterator for an item, unlike the one before.
  uint32_t fetching_loop;
  uint32_t stack;
  uint32_t op;
  uint32_t path;
  uint8_t advanced;  // A bit for each reading that has moved since its loop was entered.
  bool in_request;   // Or in a cell.
  bool in_cell;
  bool op_was_helper;
  bool helper_came_again;  // At this stack, since the last main op.
};

}  // namespace tfleak

#endif  // TFLEAK_INTERPOSE_SYSTEM_LOOP_POSITION_H_
