// The summary with which a job ends. The viewer prints it, as a child that the job waits for.

#ifndef TFLEAK_INTERPOSE_HOOKS_SUMMARY_H_
#define TFLEAK_INTERPOSE_HOOKS_SUMMARY_H_

#include "interpose/recording/settings.h"

namespace tfleak {

// Only for a process that is about to end, as it takes over the signals: nothing that happens
// during the wait may change the exit status. Async-signal-safe.
void PrintSummary(const char* viewer, const Settings& settings);

}  // namespace tfleak

#endif  // TFLEAK_INTERPOSE_HOOKS_SUMMARY_H_
