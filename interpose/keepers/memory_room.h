// How much more memory the job can take before the machine or its cgroup runs out.
// Async-signal-safe.

#ifndef TFLEAK_INTERPOSE_KEEPERS_MEMORY_ROOM_H_
#define TFLEAK_INTERPOSE_KEEPERS_MEMORY_ROOM_H_

#include <cstdint>
#include <string_view>

namespace tfleak {

// Cached files that are not in active use count as room. `root` precedes each path, for tests.
uint64_t MemoryRoom(std::string_view root = "");

}  // namespace tfleak

#endif  // TFLEAK_INTERPOSE_KEEPERS_MEMORY_ROOM_H_
