#include "interpose/probes/allocator.h"

#include <cerrno>

#include "capture/variables.h"
#include "interpose/system/loaded_module.h"
#include "interpose/system/raw_memory.h"
#include "interpose/system/system.h"
#include "interpose/system/thread_state.h"

namespace tfleak {
namespace {

template <typename Lookup>
Allocator Collect(Lookup lookup) {
  Allocator found{};
  const auto bind = [&](auto& function, const char* name) {
    function = reinterpret_cast<std::remove_reference_t<decltype(function)>>(lookup(name));
  };
  bind(found.malloc, "malloc");
  bind(found.free, "free");
  bind(found.calloc, "calloc");
  bind(found.realloc, "realloc");
  bind(found.memalign, "memalign");
  bind(found.aligned_alloc, "aligned_alloc");
  bind(found.posix_memalign, "posix_memalign");
  bind(found.usable_size, "malloc_usable_size");
  return found;
}

// mimalloc has its own strdup and realpath, whose blocks glibc cannot take.
Allocator glibc;
Allocator mimalloc;
bool (*is_mimalloc_block)(const void* block);

const Allocator& MimallocOrGlibc(void* block) {
  return is_mimalloc_block(block) ? mimalloc : glibc;
}

// Sends each block that comes back to its owner.
template <const Allocator& (*kOwnerOf)(void*)>
void RouteByOwner() {
  next_allocator.free = [](void* block) { kOwnerOf(block).free(block); };
  next_allocator.realloc = [](void* block, size_t size) {
    return kOwnerOf(block).realloc(block, size);
  };
  next_allocator.usable_size = [](void* block) { return kOwnerOf(block).usable_size(block); };
}

void UseGlibc() {
  const auto libc = LoadedModule::Containing(AddressOf(dlsym(RTLD_NEXT, "gnu_get_libc_version")));
  const auto next = LoadedModule::Containing(reinterpret_cast<uintptr_t>(next_allocator.malloc));
  if (!libc || !next) return;
  mimalloc = next_allocator;
  next_allocator = glibc = Collect([&](const char* name) { return libc->FindAddress(name); });
  is_mimalloc_block =
      reinterpret_cast<bool (*)(const void*)>(next->FindAddress("mi_is_in_heap_region"));
  if (is_mimalloc_block != nullptr) RouteByOwner<MimallocOrGlibc>();
}

bool resolving;
bool adopted;

// Returns false for the allocations of dlsym itself, which bears their failure.
bool Resolve() {
  if (resolving) return false;
  resolving = true;
  next_allocator = Collect([](const char* name) { return dlsym(RTLD_NEXT, name); });
  if (Variable(kAllocatorVariable) == "glibc") UseGlibc();
  return true;
}

template <auto kFunction, typename Result, typename... Arguments>
Result ResolveAndCall(Arguments... arguments) {
  if (Resolve()) return (next_allocator.*kFunction)(arguments...);
  if constexpr (std::is_same_v<Result, int>) return ENOMEM;
  return Result();
}

// tcmalloc aborts on a block that is not its own.
Allocator before_switch;
Allocator tcmalloc;
int (*tcmalloc_ownership)(const void* block);

const Allocator& TcmallocOrOlder(void* block) {
  constexpr int kOwned = 1;
  return block == nullptr || tcmalloc_ownership(block) == kOwned ? tcmalloc : before_switch;
}

// The function by which each allocator is recognised gives its figures too.
void* figures_function;

// mallinfo2 has the fields of mallinfo, but wider.
template <typename Field>
FreeMemory GlibcFreeMemory() {
  struct Figures {
    Field arena, chunks, fast_chunks, others[5], free, top;
  };
  const Figures figures = reinterpret_cast<Figures (*)()>(figures_function)();
  return {figures.free, uint64_t{figures.chunks} + figures.fast_chunks, sizeof(Field) < 8};
}

uint64_t TcmallocFreeBytes() {
  const auto get = [](const char* name) {
    size_t value = 0;
    reinterpret_cast<int (*)(const char*, size_t*)>(figures_function)(name, &value);
    return value;
  };
  return get("tcmalloc.pageheap_free_bytes") + get("tcmalloc.central_cache_free_bytes") +
         get("tcmalloc.transfer_cache_free_bytes") + get("tcmalloc.thread_cache_free_bytes");
}

uint64_t JemallocFreeBytes() {
  const auto control =
      reinterpret_cast<int (*)(const char*, void*, size_t*, void*, size_t)>(figures_function);
  uint64_t epoch = 1;
  control("epoch", nullptr, nullptr, &epoch, sizeof epoch);
  size_t resident = 0;
  size_t allocated = 0;
  size_t size = sizeof(size_t);
  control("stats.resident", &resident, &size, nullptr, 0);
  control("stats.allocated", &allocated, &size, nullptr, 0);
  return resident - std::min(resident, allocated);
}

// mimalloc tells only what it has committed: an upper bound, which the report cuts down to what RSS
// leaves unexplained.
uint64_t MimallocFreeBytes() {
  size_t committed = 0;
  reinterpret_cast<void (*)(size_t*, size_t*, size_t*, size_t*, size_t*, size_t*, size_t*,
                            size_t*)>(figures_function)(nullptr, nullptr, nullptr, nullptr, nullptr,
                                                        &committed, nullptr, nullptr);
  return committed;
}

struct Kind {
  const char* name;
  const char* symbol;
  FreeMemory (*free_memory)();
};

template <uint64_t (*kFreeBytes)()>
FreeMemory Counted() {
  return {kFreeBytes(), 0, false};
}

constexpr Kind kKinds[] = {
    {"tcmalloc", "MallocExtension_GetNumericProperty", Counted<TcmallocFreeBytes>},
    {"jemalloc", "mallctl", Counted<JemallocFreeBytes>},
    {"mimalloc", "mi_process_info", Counted<MimallocFreeBytes>},
    {"glibc", "mallinfo2", GlibcFreeMemory<uint64_t>},
    {"glibc", "mallinfo", GlibcFreeMemory<uint32_t>},
};

const Kind* kind;
std::optional<LoadedModule> serving_module;
bool in_front;

}  // namespace

Allocator next_allocator = {
    ResolveAndCall<&Allocator::malloc>,         ResolveAndCall<&Allocator::free>,
    ResolveAndCall<&Allocator::calloc>,         ResolveAndCall<&Allocator::realloc>,
    ResolveAndCall<&Allocator::memalign>,       ResolveAndCall<&Allocator::aligned_alloc>,
    ResolveAndCall<&Allocator::posix_memalign>, ResolveAndCall<&Allocator::usable_size>,
};

bool SwitchToTcmalloc(const char* path) {
  Resolve();
  void* library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr || !Bind(tcmalloc_ownership, library, "MallocExtension_GetOwnership")) {
    dlerror();
    return false;
  }
  before_switch = next_allocator;
  tcmalloc = Collect([&](const char* name) { return dlsym(library, name); });
  // Other threads may be running, so the functions that take a block switch first.
  RouteByOwner<TcmallocOrOlder>();
  __atomic_thread_fence(__ATOMIC_SEQ_CST);
  next_allocator.malloc = tcmalloc.malloc;
  next_allocator.calloc = tcmalloc.calloc;
  next_allocator.memalign = tcmalloc.memalign;
  next_allocator.aligned_alloc = tcmalloc.aligned_alloc;
  next_allocator.posix_memalign = tcmalloc.posix_memalign;
  return true;
}

void AdoptRunningAllocator() {
  // RTLD_NEXT would search only this library's own dependencies, and find glibc even under
  // jemalloc.
  next_allocator = Collect(FindDefinition);
  resolving = adopted = true;
}

void IdentifyAllocator() {
  Resolve();
  // An address proves nothing, as an executable may hand out a stub of its own. A call does.
  const Allocator global = Collect([](const char* name) { return dlsym(RTLD_DEFAULT, name); });
  this_thread.sampler.countdown[0] = 2;
  global.free(global.malloc(1));
  in_front = !adopted && this_thread.sampler.countdown[0] == 2;
  this_thread.sampler = {};
  serving_module = LoadedModule::Containing(
      reinterpret_cast<uintptr_t>(in_front ? global.malloc : next_allocator.malloc));
  for (const Kind& candidate : kKinds) {
    if (!serving_module || kind != nullptr) break;
    figures_function = serving_module->FindAddress(candidate.symbol);
    if (figures_function != nullptr) kind = &candidate;
  }
}

std::string_view AllocatorName() { return kind == nullptr ? "unknown" : kind->name; }

std::string_view AllocatorInFront() {
  if (!in_front) return {};
  const std::string_view path = serving_module ? serving_module->info().dlpi_name : "";
  return path.empty() ? "the executable's own malloc" : path;
}

bool IsAllocatorCode(uintptr_t address) {
  return serving_module && serving_module->Contains(address);
}

FreeMemory AskAllocator() { return kind == nullptr ? FreeMemory{} : kind->free_memory(); }

bool AllocatorWalksFreeChunks() { return AllocatorName() == "glibc"; }

}  // namespace tfleak
