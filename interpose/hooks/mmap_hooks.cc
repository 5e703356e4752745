// Direct mappings. glibc's malloc and thread stacks do not come this way; other allocators do,
// while they hold their locks, and must be let through untouched.

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <cstdarg>

#include "interpose/hooks/arrow.h"
#include "interpose/probes/allocator.h"
#include "interpose/probes/python/runtime.h"
#include "interpose/recording/recorder.h"
#include "interpose/system/loaded_module.h"
#include "interpose/system/raw_memory.h"
#include "interpose/system/system.h"
#include "interpose/system/thread_state.h"

namespace tfleak {
namespace {

constexpr size_t kLeastArena = 1 << 20;

// Bound late, and never from inside an allocator, because dlsym may allocate.
decltype(&mmap) next_mmap;
decltype(&munmap) next_munmap;
decltype(&mremap) next_mremap;

__attribute__((constructor)) void BindMappingFunctions() {
  Bind(next_mmap, RTLD_NEXT, "mmap");
  Bind(next_munmap, RTLD_NEXT, "munmap");
  Bind(next_mremap, RTLD_NEXT, "mremap");
}

size_t WholePages(size_t size) { return (size + kPageBytes - 1) & ~(kPageBytes - 1); }

uint32_t Forget(const void* caller, const void* address, size_t size) {
  if (IsAllocatorCode(AddressOf(caller))) return 0;
  const RecorderLock recorder;
  return recorder ? recorder->mappings().Remove(AddressOf(address), WholePages(size)) : 0;
}

// From 3.13, PYTHONMALLOC=mimalloc takes objects from arenas that the interpreter maps without
// reserving swap. The objects are counted one by one, so the arenas must not be.
bool IsPythonArena(const void* caller, int flags) {
  if ((flags & MAP_NORESERVE) == 0 || python.layout == nullptr || python.layout->minor < 13)
    return false;
  const auto module = LoadedModule::Containing(AddressOf(python.code_type));
  return module && module->Contains(AddressOf(caller));
}

// As multiprocessing.shared_memory and memfd_create make. Only a file in memory knows of seals. One
// that has pages already is not new memory; setting a size by a write gives it one.
bool IsNewFileInMemory(int protection, int flags, int file) {
  constexpr int kBlocksPerPage = kPageBytes / 512;
  const ScopedValue error(errno, errno);
  struct stat status {};
  return (flags & MAP_SHARED) != 0 && (protection & PROT_WRITE) != 0 &&
         syscall(SYS_fcntl, file, F_GET_SEALS) >= 0 && syscall(SYS_fstat, file, &status) == 0 &&
         status.st_blocks <= kBlocksPerPage;
}

void* Map(const void* caller, void* hint, size_t size, int protection, int flags, int file,
          off_t offset) {
  void* address =
      next_mmap != nullptr
          ? next_mmap(hint, size, protection, flags, file, offset)
          : reinterpret_cast<void*>(syscall(SYS_mmap, hint, size, protection, flags, file, offset));
  if (address == MAP_FAILED || IsAllocatorCode(AddressOf(caller))) return address;
  const bool is_file = (flags & MAP_ANONYMOUS) == 0;
  if (is_file ? !IsNewFileInMemory(protection, flags, file) : IsPythonArena(caller, flags)) {
    Forget(caller, address, size);
  } else if (const RecorderLock recorder; recorder) {
    const Domain domain = this_thread.in_pool         ? Domain::kPoolReserve
                          : (flags & MAP_SHARED) != 0 ? Domain::kSharedMapping
                                                      : Domain::kMapping;
    recorder->Mapped(AddressOf(address), WholePages(size), domain, is_file);
    if (size >= kLeastArena) NoticeArena(AddressOf(caller));
  }
  return address;
}

}  // namespace
}  // namespace tfleak

// NOLINTBEGIN(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
extern "C" {

TFLEAK_EXPORT void* mmap(void* hint, size_t size, int protection, int flags, int file,
                         off_t offset) noexcept {
  return tfleak::Map(__builtin_return_address(0), hint, size, protection, flags, file, offset);
}

TFLEAK_EXPORT void* mmap64(void* hint, size_t size, int protection, int flags, int file,
                           off64_t offset) noexcept {
  return tfleak::Map(__builtin_return_address(0), hint, size, protection, flags, file, offset);
}

TFLEAK_EXPORT int munmap(void* address, size_t size) noexcept {
  tfleak::Forget(__builtin_return_address(0), address, size);
  return tfleak::next_munmap != nullptr ? tfleak::next_munmap(address, size)
                                        : static_cast<int>(syscall(SYS_munmap, address, size));
}

TFLEAK_EXPORT void* mremap(void* address, size_t size, size_t new_size, int flags, ...) noexcept {
  va_list rest;
  va_start(rest, flags);
  void* wanted = (flags & MREMAP_FIXED) != 0 ? va_arg(rest, void*) : nullptr;
  va_end(rest);
  const uint32_t context = tfleak::Forget(__builtin_return_address(0), address, size);
  void* moved =
      tfleak::next_mremap != nullptr
          ? tfleak::next_mremap(address, size, new_size, flags, wanted)
          : reinterpret_cast<void*>(syscall(SYS_mremap, address, size, new_size, flags, wanted));
  if (context == 0) return moved;
  if (const tfleak::RecorderLock recorder; recorder) {
    const bool failed = moved == MAP_FAILED;
    recorder->mappings().Add(tfleak::AddressOf(failed ? address : moved),
                             tfleak::WholePages(failed ? size : new_size), context);
  }
  return moved;
}
}
// NOLINTEND(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
