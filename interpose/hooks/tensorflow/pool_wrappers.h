// Wrappers of TensorFlow's pools. A host pool's blocks are sampled like malloc's. A device's are
// few and large, so all of them are recorded.

#ifndef TFLEAK_INTERPOSE_HOOKS_TENSORFLOW_POOL_WRAPPERS_H_
#define TFLEAK_INTERPOSE_HOOKS_TENSORFLOW_POOL_WRAPPERS_H_

#include <string_view>

#include "interpose/hooks/tensorflow/function_table.h"

namespace tfleak {

// Call it before any of the wrappers is installed.
void PreparePoolWrappers(std::string_view tensorflow_version);

TensorFlowFunctions PoolFunctions();

// The virtual functions of a second BFCAllocator that a library keeps to itself, as in TensorFlow
// 2.11. Each symbol names the same function of the public class.
TensorFlowFunctions PrivatePoolFunctions();

}  // namespace tfleak

#endif  // TFLEAK_INTERPOSE_HOOKS_TENSORFLOW_POOL_WRAPPERS_H_
