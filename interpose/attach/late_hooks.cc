#include "interpose/attach/late_hooks.h"

#include <climits>
#include <iterator>
#include <new>

#include "capture/mapped.h"
#include "interpose/probes/allocator.h"
#include "interpose/system/loaded_module.h"
#include "interpose/system/raw_memory.h"
#include "interpose/system/system.h"

namespace tfleak {
namespace {

// clang-format off
// Their hooks pass calls on to the job's allocator.
constexpr const char* kAllocatorFunctions[] = {
    "free", "realloc", "malloc", "calloc", "memalign", "aligned_alloc", "posix_memalign",
    // The C++ runtime's own forms call malloc and free, and so need no hook. An allocator's do.
    "_ZdlPv", "_ZdaPv", "_ZdlPvm", "_ZdaPvm", "_ZdlPvRKSt9nothrow_t", "_ZdaPvRKSt9nothrow_t",
    "_ZdlPvSt11align_val_t", "_ZdaPvSt11align_val_t", "_ZdlPvmSt11align_val_t", "_ZdaPvmSt11align_val_t",
    "_Znwm", "_Znam", "_ZnwmRKSt9nothrow_t", "_ZnamRKSt9nothrow_t",
    "_ZnwmSt11align_val_t", "_ZnamSt11align_val_t",
};

// Theirs pass calls on to the C library.
constexpr const char* kLibcFunctions[] = {
    "munmap", "mremap", "mmap", "mmap64", "dlclose", "_exit", "_Exit",
    "execv", "execve", "execvp", "execvpe", "fexecve",
};
// clang-format on

Redirection redirections[std::size(kAllocatorFunctions) + std::size(kLibcFunctions)];
size_t redirection_count;
std::optional<LoadedModule> allocator;  // Unless it is the C library.
MappedIndex* hooked;                    // Never destroyed, since the job may exit at any moment.

void Prepare() {
  alignas(MappedIndex) static char storage[sizeof(MappedIndex)];
  hooked = new (storage) MappedIndex;
  const std::optional<LoadedModule> self = LoadedModule::Containing(AddressOf(&hooked));
  const std::optional<LoadedModule> serving =
      LoadedModule::Containing(reinterpret_cast<uintptr_t>(next_allocator.malloc));
  if (!self || !serving) return;
  const auto add = [&](const char* name, const void* target) {
    const void* hook = self->FindAddress(name);
    if (target != nullptr && hook != nullptr)
      redirections[redirection_count++] = {name, target, hook};
  };
  for (const char* name : kAllocatorFunctions) add(name, serving->FindAddress(name));
  // A slot that another library has taken over does not lead to the C library, and is left alone.
  for (const char* name : kLibcFunctions) {
    void* next = nullptr;
    if (Bind(next, RTLD_NEXT, name) && next == FindDefinition(name)) add(name, next);
  }
  if (serving->FindExport("gnu_get_libc_version") == nullptr) allocator = serving;
}

// Opening a module waits until the loader has relocated it, and keeps the job from unloading it.
void Rewrite(const link_map* map, Direction direction) {
  Text<PATH_MAX> name;
  name.Set(TryLoadText(TryLoad(AddressOf(&map->l_name))));
  if (name.view().empty() && map != FirstModule()) return;
  void* const handle =
      dlopen(map == FirstModule() ? nullptr : name.c_str(), RTLD_LAZY | RTLD_NOLOAD);
  if (handle == nullptr) {
    dlerror();
    return;
  }
  const link_map* opened = nullptr;
  const std::optional<LoadedModule> module =
      dlinfo(handle, RTLD_DI_LINKMAP, static_cast<void*>(&opened)) == 0 ? LoadedModule::Of(opened)
                                                                        : std::nullopt;
  if (module && !(allocator && allocator->Is(opened)))
    module->Redirect(redirections, redirection_count, direction);
  dlclose(handle);
}

}  // namespace

void HookNewModules() {
  if (hooked == nullptr) Prepare();
  for (const link_map* map = FirstModule(); map != nullptr; map = NextModule(map)) {
    if (hooked->Find(KeyOfModule(map)) != 0) continue;
    hooked->Set(KeyOfModule(map), 1);
    Rewrite(map, Direction::kToWrappers);
  }
}

void UnhookModules() {
  for (const link_map* map = FirstModule(); map != nullptr; map = NextModule(map))
    Rewrite(map, Direction::kBack);
  hooked->Clear();
}

}  // namespace tfleak
