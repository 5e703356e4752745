// The allocator that the hooks forward to.

#ifndef TFLEAK_INTERPOSE_PROBES_ALLOCATOR_H_
#define TFLEAK_INTERPOSE_PROBES_ALLOCATOR_H_

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace tfleak {

struct Allocator {
  void* (*malloc)(size_t size);
  void (*free)(void* block);
  void* (*calloc)(size_t count, size_t size);
  void* (*realloc)(void* block, size_t size);
  void* (*memalign)(size_t alignment, size_t size);
  void* (*aligned_alloc)(size_t alignment, size_t size);
  int (*posix_memalign)(void** block, size_t alignment, size_t size);
  size_t (*usable_size)(void* block);
};

// Works from the first call, before any constructor. It is the one that the process would have
// used, unless TFLEAK_ALLOCATOR says otherwise.
// NOLINTNEXTLINE(bugprone-dynamic-static-initializers): it is initialised with constants.
extern Allocator next_allocator __attribute__((visibility("hidden")));

// Sends new blocks to the tcmalloc at `path`; older ones still go back to their owner. Call once,
// outside malloc. Returns whether it worked.
bool SwitchToTcmalloc(const char* path);

// For a library that was loaded into a running job: passes calls on to the allocator in force. Call
// before anything else here.
void AdoptRunningAllocator();

// Finds out which allocator serves the process. Call once, outside malloc, after any switch.
void IdentifyAllocator();

// These need IdentifyAllocator.
std::string_view AllocatorName();
// The path of an allocator that precedes the hooks, so that they see nothing; or empty.
std::string_view AllocatorInFront();
bool IsAllocatorCode(uintptr_t address);

struct FreeMemory {
  uint64_t bytes;
  uint64_t chunks;  // How many it had to walk through to tell.
  bool wraps;       // `bytes` has only its lowest 32 bits, as before glibc 2.33.
};

// What it holds free, by its own account. Takes its locks.
FreeMemory AskAllocator();
// Whether that takes time for each free chunk, which can come to seconds.
bool AllocatorWalksFreeChunks();

}  // namespace tfleak

#endif  // TFLEAK_INTERPOSE_PROBES_ALLOCATOR_H_
