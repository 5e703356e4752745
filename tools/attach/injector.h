// Starts the agent's thread in the job, by borrowing one of the job's threads for a moment.
//
// The borrowed thread only calls pthread_create, which is safe wherever malloc is. So it must be
// asleep in a system call that malloc never makes, or else running code of CPython or TensorFlow.
// Idle workers are preferred. No other thread is stopped.

#ifndef TFLEAK_TOOLS_ATTACH_INJECTOR_H_
#define TFLEAK_TOOLS_ATTACH_INJECTOR_H_

#include <cstdint>

#include "absl/status/statusor.h"
#include "interpose/attach/mailbox.h"
#include "tools/attach/target.h"

namespace tfleak {

// Fills in the addresses of glibc's functions. Returns where the mailbox will soon appear in the
// job.
absl::StatusOr<uint64_t> StartAgent(const Target& target, Mailbox mailbox);

}  // namespace tfleak

#endif  // TFLEAK_TOOLS_ATTACH_INJECTOR_H_
