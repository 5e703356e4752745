// What the start of a pass calls for that cannot be done under the recorder's lock.

#ifndef TFLEAK_INTERPOSE_HOOKS_BETWEEN_PASSES_H_
#define TFLEAK_INTERPOSE_HOOKS_BETWEEN_PASSES_H_

#include "capture/hot_path.h"

namespace tfleak {

// Takes BegunPass::between. Call outside malloc, with or without the GIL, before the pass's work.
TFLEAK_RARE void ActBetweenIterations(unsigned between);

// Has the capture written by a thread of its own from now on. Call outside malloc.
void StartFileThread();

}  // namespace tfleak

#endif  // TFLEAK_INTERPOSE_HOOKS_BETWEEN_PASSES_H_
