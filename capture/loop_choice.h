// Which loop's passes are the iterations. The recorder asks as it goes, and the report asks again.
// Does not allocate.

#ifndef TFLEAK_CAPTURE_LOOP_CHOICE_H_
#define TFLEAK_CAPTURE_LOOP_CHOICE_H_

#include <cstddef>
#include <cstdint>

#include "capture/records.h"

namespace tfleak {

inline constexpr uint64_t kLeastPasses = 8;

// Whether a loop ran often enough to be the iterations, and so outranks the loops inside it. A
// library's short loop over layers or variables does not, however often it is entered.
constexpr bool RanEnough(const LoopRecord& loop) {
  return loop.passes >= kLeastPasses &&
         (loop.kind != LoopKind::kLibrary || loop.passes / kLeastPasses >= loop.entries);
}

// In these, `loops[id - 1]` is the loop with that id.
bool IsOutranked(const LoopRecord* loops, const LoopRecord& loop);

// Marks if there are any; else the outermost loop that ran enough, and among several the one that
// ran longest. Null if there is none.
const LoopRecord* ChooseLoop(const LoopRecord* loops, size_t count);

// A loop that has been begun a few times may do other work each time, such as training and testing.
inline bool MayBePhase(const LoopRecord& loop) {
  return loop.parent != 0 && loop.entries >= 2 && loop.entries < kLeastPasses;
}

}  // namespace tfleak

#endif  // TFLEAK_CAPTURE_LOOP_CHOICE_H_
