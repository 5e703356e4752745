// Carries a stop from one process to the rest of its run, so that none waits for ever or goes on
// with a partial result. Each process tells its descendants once its own code has unwound, and its
// parent only when it has nothing left to clean up, because an interrupted parent may kill it.
// A Python process gets kStopSignal, and any other SIGINT. An MPI or Slurm launcher is never told,
// since it would kill ranks that are about to stop by their own count. Async-signal-safe.

#ifndef TFLEAK_INTERPOSE_HOOKS_STOP_RUN_H_
#define TFLEAK_INTERPOSE_HOOKS_STOP_RUN_H_

#include <csignal>

#include "interpose/recording/settings.h"

namespace tfleak {

// Its default action is nothing, so it cannot harm a process that does not expect it.
inline constexpr int kStopSignal = SIGURG;
// Of a stopped process below the top of the run. Shells give the same after Ctrl-C.
inline constexpr int kInterruptedStatus = 128 + SIGINT;

// Whether TellAncestors would tell anybody.
bool HasAncestorsToTell(const Settings& settings);

// Returns whether this process should now end by SIGINT, without which a shell goes on.
bool TellAncestors(const Settings& settings);

void TellDescendants();

// For a program with no Python to unwind: sends it the signal of Ctrl-C.
void InterruptSelf(const Settings& settings);

}  // namespace tfleak

#endif  // TFLEAK_INTERPOSE_HOOKS_STOP_RUN_H_
