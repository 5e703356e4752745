// Wrappers of the functions that run ops, kernels and tf.data stages, and that build graphs.

#ifndef TFLEAK_INTERPOSE_HOOKS_TENSORFLOW_WRAPPERS_H_
#define TFLEAK_INTERPOSE_HOOKS_TENSORFLOW_WRAPPERS_H_

#include "interpose/hooks/tensorflow/function_table.h"

namespace tfleak {

TensorFlowFunctions ExecutionFunctions();

// Whether a step call has been made.
bool TensorFlowWasCalled();

}  // namespace tfleak

#endif  // TFLEAK_INTERPOSE_HOOKS_TENSORFLOW_WRAPPERS_H_
