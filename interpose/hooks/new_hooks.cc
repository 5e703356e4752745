// operator new and delete. tcmalloc, jemalloc and mimalloc define their own, which would bypass the
// malloc hooks.

#include <malloc.h>

#include <cstdlib>
#include <new>

#include "interpose/probes/allocator.h"
#include "interpose/recording/blocks.h"
#include "interpose/system/loaded_module.h"
#include "interpose/system/raw_memory.h"
#include "interpose/system/system.h"

// The linker's names for the bounds of this library's code.
extern "C" __attribute__((visibility("hidden"))) const char __ehdr_start[], __etext[];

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

bool IsOurs(uintptr_t code) { return code >= AddressOf(__ehdr_start) && code < AddressOf(__etext); }

// Whether the program has a form of its own, which the nothrow one must then go through.
template <typename... Arguments>
bool IsReplaced(void* (*form)(Arguments...)) {
  return !IsOurs(reinterpret_cast<uintptr_t>(form));
}

bool IsReplacedFree(void (*form)(void*)) { return !IsOurs(reinterpret_cast<uintptr_t>(form)); }

// Whether the calls from form to form would all end in our own hooks, and so can be skipped.
bool has_no_rivals;

__attribute__((constructor)) void LookForRivals() {
  has_no_rivals =
      !IsReplaced<size_t>(malloc) && !IsReplacedFree(free) && !IsReplacedFree(operator delete);
}

}  // namespace
}  // namespace tfleak

using std::align_val_t;
using std::nothrow_t;
using tfleak::Allocate;
using tfleak::AskRuntime;
using tfleak::Free;
using tfleak::has_no_rivals;
using tfleak::IsReplaced;
using tfleak::next_allocator;

// Each form calls the next simpler one by its exported name, down to malloc and free, as the
// standard has it: the program may have replaced just some of them.
void* operator new(size_t size) {
  void* block = has_no_rivals ? Allocate(size, next_allocator.malloc, size) : malloc(size);
  return block != nullptr ? block : AskRuntime("_Znwm", size);
}

void* operator new(size_t size, align_val_t alignment) {
  void* block = memalign(static_cast<size_t>(alignment), size);
  return block != nullptr ? block : AskRuntime("_ZnwmSt11align_val_t", size, alignment);
}

void* operator new[](size_t size) { return operator new(size); }
void* operator new[](size_t size, align_val_t alignment) { return operator new(size, alignment); }

void* operator new(size_t size, const nothrow_t& tag) noexcept {
  void* block = IsReplaced<size_t>(operator new) ? nullptr : malloc(size);
  return block != nullptr ? block : AskRuntime("_ZnwmRKSt9nothrow_t", size, &tag);
}

void* operator new(size_t size, align_val_t alignment, const nothrow_t& tag) noexcept {
  void* block = IsReplaced<size_t, align_val_t>(operator new)
                    ? nullptr
                    : memalign(static_cast<size_t>(alignment), size);
  return block != nullptr ? block
                          : AskRuntime("_ZnwmSt11align_val_tRKSt9nothrow_t", size, alignment, &tag);
}

void* operator new[](size_t size, const nothrow_t& tag) noexcept {
  return IsReplaced<size_t>(operator new[]) ? AskRuntime("_ZnamRKSt9nothrow_t", size, &tag) :
                                            operator new(size, tag);
}

void* operator new[](size_t size, align_val_t alignment, const nothrow_t& tag) noexcept {
  return IsReplaced<size_t, align_val_t>(operator new[])
             ? AskRuntime("_ZnamSt11align_val_tRKSt9nothrow_t", size, alignment, &tag)
             :
             operator new(size, alignment, tag);
}

void operator delete(void* block) noexcept {
  has_no_rivals ? Free(block, next_allocator.free, block) : free(block);
}
void operator delete(void* block, size_t) noexcept {
  has_no_rivals ? Free(block, next_allocator.free, block) : operator delete(block);
}
void operator delete(void* block, const nothrow_t&) noexcept { operator delete(block); }
void operator delete[](void* block) noexcept { operator delete(block); }
void operator delete[](void* block, size_t) noexcept { operator delete[](block); }
void operator delete[](void* block, const nothrow_t&) noexcept { operator delete[](block); }

void operator delete(void* block, align_val_t) noexcept { free(block); }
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
  operator delete[](block, alignment);
}
void operator delete[](void* block, align_val_t alignment, const nothrow_t&) noexcept {
  operator delete[](block, alignment);
}
