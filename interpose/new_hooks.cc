// operator new and delete. tcmalloc, jemalloc and mimalloc define their own, which would bypass the
// malloc hooks.

#include <cstdlib>
#include <new>

#include "interpose/allocator.h"
#include "interpose/blocks.h"
#include "interpose/loaded_module.h"
#include "interpose/system.h"

namespace tfleak {
namespace {

// The new-handler and std::bad_alloc belong to the job's C++ runtime, not to the private one in
// this library. Its operator new tries again through the malloc hooks, and then does what it must.
template <typename... Arguments>
__attribute__((noinline)) void* AskRuntime(const char* symbol, Arguments... arguments) {
  for (const link_map* map = FirstModule(); map != nullptr; map = NextModule(map)) {
    const std::optional<LoadedModule> module = LoadedModule::Of(map);
    if (!module || module->FindExport("_ZSt15set_new_handlerPFvvE") == nullptr) continue;
    if (void* function = module->FindAddress(symbol)) {
      return reinterpret_cast<void* (*)(Arguments...)>(function)(arguments...);
    }
  }
  if ((std::is_same_v<Arguments, const std::nothrow_t*> || ...)) return nullptr;
  Warn("out of memory in operator new");
  std::abort();
}

inline void* New(size_t size) { return Allocate(size, next_allocator.malloc, size); }

inline void* New(size_t size, std::align_val_t alignment) {
  return Allocate(size, next_allocator.memalign, static_cast<size_t>(alignment), size);
}

inline void Delete(void* block) { Free(block, next_allocator.free, block); }

}  // namespace
}  // namespace tfleak

using std::align_val_t;
using std::nothrow_t;
using tfleak::AskRuntime;
using tfleak::Delete;
using tfleak::New;

void* operator new(size_t size) {
  void* block = New(size);
  return block != nullptr ? block : AskRuntime("_Znwm", size);
}

void* operator new(size_t size, align_val_t alignment) {
  void* block = New(size, alignment);
  return block != nullptr ? block : AskRuntime("_ZnwmSt11align_val_t", size, alignment);
}

void* operator new(size_t size, const nothrow_t& tag) noexcept {
  void* block = New(size);
  return block != nullptr ? block : AskRuntime("_ZnwmRKSt9nothrow_t", size, &tag);
}

void* operator new(size_t size, align_val_t alignment, const nothrow_t& tag) noexcept {
  void* block = New(size, alignment);
  return block != nullptr ? block
                          : AskRuntime("_ZnwmSt11align_val_tRKSt9nothrow_t", size, alignment, &tag);
}

// The array, sized and nothrow forms below call the plain ones by their exported names, as the
// standard has it, since the program may have replaced just those.
void* operator new[](size_t size) { return operator new(size); }
void* operator new[](size_t size, align_val_t alignment) { return operator new(size, alignment); }
void* operator new[](size_t size, const nothrow_t& tag) noexcept { return operator new(size, tag); }
void* operator new[](size_t size, align_val_t alignment, const nothrow_t& tag) noexcept {
  return operator new(size, alignment, tag);
}

void operator delete(void* block) noexcept { Delete(block); }
void operator delete(void* block, align_val_t) noexcept { Delete(block); }

void operator delete(void* block, size_t) noexcept { operator delete(block); }
void operator delete(void* block, const nothrow_t&) noexcept { operator delete(block); }
void operator delete[](void* block) noexcept { operator delete(block); }
void operator delete[](void* block, size_t) noexcept { operator delete(block); }
void operator delete[](void* block, const nothrow_t&) noexcept { operator delete(block); }
void operator delete(void* block, size_t, align_val_t alignment) noexcept {
  operator delete(block, alignment);
}
void operator delete(void* block, align_val_t alignment, const nothrow_t&) noexcept {
  operator delete(block, alignment);
}
void operator delete[](void* block, align_val_t alignment) noexcept {
  operator delete(block, alignment);
}
void operator delete[](void* block, size_t, align_val_t alignment) noexcept {
  operator delete(block, alignment);
}
void operator delete[](void* block, align_val_t alignment, const nothrow_t&) noexcept {
  operator delete(block, alignment);
}
