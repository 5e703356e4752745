// Puts wrappers into a loaded TensorFlow, by rewriting its global offset tables and virtual tables.
// That works however it was linked and loaded, and leaves other copies of the same code alone.

#ifndef TFLEAK_INTERPOSE_HOOKS_TENSORFLOW_INSTALL_H_
#define TFLEAK_INTERPOSE_HOOKS_TENSORFLOW_INSTALL_H_

namespace tfleak {

// Hooks the parts of TensorFlow that were loaded since the last call, and starts recording if there
// are any. Cheap when there are none. Takes the loader's lock, so not for use inside malloc.
// TensorFlow starts threads before it runs anything, so pthread_create is always in time.
void LookForTensorFlow();

// For a job that is under way. The first hooks what is loaded and starts no recording; the second
// notes the version and what could not be hooked. After the third, TensorFlow is left alone until
// the first is called again.
void HookRunningTensorFlow();
void DescribeTensorFlow();
void UnhookTensorFlow();

// Whether TensorFlow has been called, after which no more of it is looked for.
bool TensorFlowIsSettled();

}  // namespace tfleak

#endif  // TFLEAK_INTERPOSE_HOOKS_TENSORFLOW_INSTALL_H_
