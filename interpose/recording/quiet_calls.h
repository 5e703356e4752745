// Remembers which call into TensorFlow may follow which without a pass of any loop beginning,
// provided that some iterators stand still. Most eager ops are such calls, and then need no stack.
// A call is known by a hash of its op and its frames, with their addresses. Not thread safe.

#ifndef TFLEAK_INTERPOSE_RECORDING_QUIET_CALLS_H_
#define TFLEAK_INTERPOSE_RECORDING_QUIET_CALLS_H_

#include <cstddef>
#include <cstdint>

namespace tfleak {

struct QuietCall {
  uint64_t last_call;
  uint64_t call;
  uint32_t stack;
  uint32_t op;
  uint32_t path;
  uint8_t watched;  // A bit for each level whose iterator must stand still.
  bool helper_op;
};

class QuietCalls {
 public:
  // Fetches what Find will need, while the caller hashes its frames.
  void Prefetch(uint64_t last_call) const { __builtin_prefetch(&rows_[RowOf(last_call)]); }

  // Neither hash is 0. Null if the pair is not remembered.
  const QuietCall* Find(uint64_t last_call, uint64_t call) const {
    const QuietCall* const pair = rows_[RowOf(last_call)].calls;
    const QuietCall& found = pair[pair[0].call == call && pair[0].last_call == last_call ? 0 : 1];
    return found.call == call && found.last_call == last_call ? &found : nullptr;
  }

  // May forget another pair.
  void Add(const QuietCall& quiet) {
    if (Find(quiet.last_call, quiet.call) != nullptr) return;
    QuietCall* const pair = rows_[RowOf(quiet.last_call)].calls;
    pair[1] = pair[0];
    pair[0] = quiet;
  }

 private:
  static constexpr int kRowBits = 10;

  struct alignas(64) Row {
    QuietCall calls[2];
  };

  static size_t RowOf(uint64_t last_call) { return last_call >> (64 - kRowBits); }

  Row rows_[size_t{1} << kRowBits] = {};
};

}  // namespace tfleak

#endif  // TFLEAK_INTERPOSE_RECORDING_QUIET_CALLS_H_
