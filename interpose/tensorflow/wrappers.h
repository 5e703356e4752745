// The functions of TensorFlow that are wrapped, and those that the wrappers call.

#ifndef TFLEAK_INTERPOSE_TENSORFLOW_WRAPPERS_H_
#define TFLEAK_INTERPOSE_TENSORFLOW_WRAPPERS_H_

#include <cstddef>

namespace tfleak {

// What the report lacks if none of a feature's functions could be wrapped.
enum class Feature { kOptional, kSteps, kKernels, kStages, kPools };

struct TensorFlowFunction {
  const char* symbol;
  void** real;
  const void* wrapper;  // Null for a function that is only called.
  Feature feature;
};

struct TensorFlowFunctions {
  const TensorFlowFunction* begin;
  size_t count;
};
TensorFlowFunctions AllTensorFlowFunctions();

// Whether a step call has been made.
bool TensorFlowWasCalled();

}  // namespace tfleak

#endif  // TFLEAK_INTERPOSE_TENSORFLOW_WRAPPERS_H_
