// Warns of device memory that the recorder cannot see. Call without the recorder's lock, on any
// thread. Each call nearly always takes a few loads.

#ifndef TFLEAK_INTERPOSE_HOOKS_TENSORFLOW_UNSEEN_MEMORY_H_
#define TFLEAK_INTERPOSE_HOOKS_TENSORFLOW_UNSEEN_MEMORY_H_

#include <cstdint>

namespace tfleak {

// For each kernel, with its DeviceBase: kernels that run on an accelerator while no device's pool
// has been seen get their memory from an allocator that is not wrapped.
void CheckForUnknownAllocator(uintptr_t device);

// For each step: other libraries that use CUDA have allocators of their own.
void CheckForOtherCudaLibraries();

// Looks again as often as at the start. The pools of a job that has been running may show only
// late.
void RestartChecksForUnseenMemory();

}  // namespace tfleak

#endif  // TFLEAK_INTERPOSE_HOOKS_TENSORFLOW_UNSEEN_MEMORY_H_
