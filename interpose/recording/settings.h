// What the environment asks of the recorder. A bad value gets one line on standard error that names
// the variable, and the default; the job always goes on.

#ifndef TFLEAK_INTERPOSE_RECORDING_SETTINGS_H_
#define TFLEAK_INTERPOSE_RECORDING_SETTINGS_H_

#include <climits>
#include <cstdint>

#include "interpose/recording/sampler.h"
#include "interpose/system/system.h"

namespace tfleak {

struct Settings {
  Text<PATH_MAX> folder;  // Absolute.
  Text<256> run;
  Text<64> root;
  Text<48> rank;
  bool topmost = false;           // No recording process or `tfleak run` is above this one.
  int top_pid = 0;                // The command of `tfleak run`, or else the topmost process.
  bool warned_of_folder = false;  // By this process or one above it.
  bool tcmalloc = false;
  uint64_t sample_bytes = kDefaultSampleBytes;
  bool adaptive = true;
  uint64_t stop_after = 0;
  Text<PATH_MAX> loop_file;  // With `loop_line`, the loop to count; empty if none was named.
  uint64_t loop_line = 0;
  bool trim_between = false;
  bool collect_between = false;
  bool keepers = true;
};

// Also sets the variables that make child processes part of the same capture. Calls malloc.
void ReadSettings(Settings& settings);

// Says that the folder cannot be written, for the reason that the errno value gives.
void WarnOfFolder(const Settings& settings, int error);

}  // namespace tfleak

#endif  // TFLEAK_INTERPOSE_RECORDING_SETTINGS_H_
