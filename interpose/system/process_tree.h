// What /proc tells of this process and its relatives. Async-signal-safe.

#ifndef TFLEAK_INTERPOSE_SYSTEM_PROCESS_TREE_H_
#define TFLEAK_INTERPOSE_SYSTEM_PROCESS_TREE_H_

#include <sys/types.h>

#include <cstddef>
#include <cstdint>

#include "interpose/system/system.h"

namespace tfleak {

struct ProcessStatus {
  pid_t pid = 0;  // 0 if there is no such process.
  pid_t parent = 0;
  bool zombie = false;  // Its main thread has ended.
  uint64_t threads = 0;
  uint64_t ignored_signals = 0;
  uint64_t caught_signals = 0;
  Text<16> name;  // The first 15 bytes.

  bool Ignores(int signal) const { return (ignored_signals >> (signal - 1) & 1) != 0; }
  bool Catches(int signal) const { return (caught_signals >> (signal - 1) & 1) != 0; }
};

ProcessStatus StatusOf(pid_t pid);

// The same from the text of /proc/PID/stat.
ProcessStatus ParseStatus(std::string_view stat);

// Puts the children of `ancestor`, and theirs, into `pids`. Returns how many there are room for.
size_t ListDescendants(pid_t ancestor, pid_t* pids, size_t room);

// Whether the calling thread, which is not the main one, is all that is left of the process.
bool IsLastThread();

// Whether this process has a regular file open for writing, besides its standard streams and its
// capture.
bool IsWritingFile();

}  // namespace tfleak

#endif  // TFLEAK_INTERPOSE_SYSTEM_PROCESS_TREE_H_
