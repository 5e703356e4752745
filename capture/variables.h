// The environment variables by which a user, or `tfleak run`, sets up the recorder.

#ifndef TFLEAK_CAPTURE_VARIABLES_H_
#define TFLEAK_CAPTURE_VARIABLES_H_

namespace tfleak {

inline constexpr char kOutputVariable[] = "TFLEAK_OUTPUT";
inline constexpr char kAllocatorVariable[] = "TFLEAK_ALLOCATOR";
inline constexpr char kSampleBytesVariable[] = "TFLEAK_SAMPLE_BYTES";
inline constexpr char kRunIdVariable[] = "TFLEAK_RUN_ID";
// Ends the process, with status 0, once its loop has finished this many iterations.
inline constexpr char kStopAfterVariable[] = "TFLEAK_STOP_AFTER";
// FILE:LINE of the loop that TFLEAK_STOP_AFTER counts.
inline constexpr char kLoopVariable[] = "TFLEAK_LOOP";
// "0" turns the search for keepers off.
inline constexpr char kKeepersVariable[] = "TFLEAK_KEEPERS";
// "trim" calls malloc_trim, and "gc" Python's collector, as each iteration begins.
inline constexpr char kBetweenVariable[] = "TFLEAK_BETWEEN_ITERATIONS";
// "0" keeps the recorder from running the Python collections that tell garbage from a leak.
inline constexpr char kCollectVariable[] = "TFLEAK_COLLECT";

// Internal. A random word that names one launch: a `tfleak run`, or else the topmost recording
// process, and all below it. Whoever sets it prints the summary; whoever inherits it does not.
inline constexpr char kRootVariable[] = "TFLEAK_ROOT";
// Internal. The pid of the command given to `tfleak run`, which records even if it is not Python.
inline constexpr char kCommandPidVariable[] = "TFLEAK_COMMAND_PID";
// Internal. The capture folder, once a process has warned that it cannot be written.
inline constexpr char kWarnedVariable[] = "TFLEAK_WARNED";

}  // namespace tfleak

#endif  // TFLEAK_CAPTURE_VARIABLES_H_
