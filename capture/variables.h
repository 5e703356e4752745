// The environment variables by which a user, or `tfleak run`, sets up the recorder.

#ifndef TFLEAK_CAPTURE_VARIABLES_H_
#define TFLEAK_CAPTURE_VARIABLES_H_

#include <cstdint>
#include <optional>
#include <string_view>

namespace tfleak {

inline constexpr char kOutputVariable[] = "TFLEAK_OUTPUT";
inline constexpr char kAllocatorVariable[] = "TFLEAK_ALLOCATOR";
inline constexpr char kSampleBytesVariable[] = "TFLEAK_SAMPLE_BYTES";
inline constexpr char kRunIdVariable[] = "TFLEAK_RUN_ID";
// Stops the run, as Ctrl-C would but with status 0, once a loop has finished this many iterations.
inline constexpr char kStopAfterVariable[] = "TFLEAK_STOP_AFTER";
// FILE:LINE of the loop that TFLEAK_STOP_AFTER counts.
inline constexpr char kLoopVariable[] = "TFLEAK_LOOP";
// "0" turns the search for keepers off.
inline constexpr char kKeepersVariable[] = "TFLEAK_KEEPERS";
// "trim" calls malloc_trim, and "gc" Python's collector, as each iteration begins.
inline constexpr char kBetweenVariable[] = "TFLEAK_BETWEEN_ITERATIONS";
// Is accepted and has no effect: the recorder runs no collection of its own.
inline constexpr char kCollectVariable[] = "TFLEAK_COLLECT";

// Internal. A random word that names one launch: a `tfleak run`, or else the topmost recording
// process, and all below it. Whoever sets it prints the summary; whoever inherits it does not.
inline constexpr char kRootVariable[] = "TFLEAK_ROOT";
// Internal. The pid of the command given to `tfleak run`, which records even if it is not Python.
inline constexpr char kCommandPidVariable[] = "TFLEAK_COMMAND_PID";
// Internal. The capture folder, once a process has warned that it cannot be written.
inline constexpr char kWarnedVariable[] = "TFLEAK_WARNED";

// A file with the launch's root and this ending, in the capture folder, says that tfleak itself has
// interrupted the command. Its lines are the pids of other processes that it has told to stop.
inline constexpr char kStopNoteExtension[] = ".stopped";

// A value of kLoopVariable.
struct LoopName {
  std::string_view file;
  uint32_t line;
};

constexpr std::optional<LoopName> ParseLoopName(std::string_view text) {
  constexpr size_t kMostDigits = 9;
  const size_t colon = text.rfind(':');
  if (colon == 0 || colon == std::string_view::npos || text.size() - colon - 1 > kMostDigits)
    return std::nullopt;
  uint32_t line = 0;
  for (size_t i = colon + 1; i < text.size(); ++i) {
    if (text[i] < '0' || text[i] > '9') return std::nullopt;
    line = line * 10 + (text[i] - '0');
  }
  if (line == 0) return std::nullopt;
  text.remove_suffix(text.size() - colon);
  return LoopName{text, line};
}

}  // namespace tfleak

#endif  // TFLEAK_CAPTURE_VARIABLES_H_
