// The functions of TensorFlow that are wrapped, and those that the wrappers call.

#ifndef TFLEAK_INTERPOSE_HOOKS_TENSORFLOW_WRAPPERS_H_
#define TFLEAK_INTERPOSE_HOOKS_TENSORFLOW_WRAPPERS_H_

#include <cstddef>

namespace tfleak {

// What the report lacks if none of a feature's functions could be wrapped.
enum class Feature { kOptional, kSteps, kKernels, kStages, kPools };

struct TensorFlowFunction {
  const char* symbol;
  void** real;
  const void* wrapper;  // Null for a function that is only called.
  Feature feature;
  const char* stands_in_for;  // It is wrapped only if this symbol is missing; or null.
};

struct TensorFlowFunctions {
  const TensorFlowFunction* begin;
  size_t count;
};
TensorFlowFunctions AllTensorFlowFunctions();

// The virtual functions of a second BFCAllocator that a library keeps to itself, as in TensorFlow
// 2.11. Each symbol names the same function of the public class.
TensorFlowFunctions PrivatePoolFunctions();

// Whether a step call has been made.
bool TensorFlowWasCalled();

}  // namespace tfleak

#endif  // TFLEAK_INTERPOSE_HOOKS_TENSORFLOW_WRAPPERS_H_
