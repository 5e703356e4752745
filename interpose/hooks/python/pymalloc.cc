#include "interpose/hooks/python/pymalloc.h"

#include "capture/hot_path.h"
#include "interpose/probes/python/iterators.h"
#include "interpose/probes/python/runtime.h"
#include "interpose/recording/blocks.h"
#include "interpose/recording/gauges.h"
#include "interpose/system/system.h"

namespace tfleak {
namespace {

constexpr size_t kLargestSmallObject = 512;  // Larger ones go on to malloc.
constexpr int kMemoryDomain = 1;
constexpr int kObjectDomain = 2;

struct PythonAllocator {
  void* context;
  void* (*malloc)(void* context, size_t size);
  void* (*calloc)(void* context, size_t count, size_t size);
  void* (*realloc)(void* context, void* block, size_t size);
  void (*free)(void* context, void* block);
};

struct ArenaAllocator {
  void* context;
  void* (*allocate)(void* context, size_t size);
  void (*free)(void* context, void* arena, size_t size);
};

PythonAllocator wrapped[3];
ArenaAllocator wrapped_arenas;
ArenaAllocator arena_wrapper;
bool ever_called;

Domain DomainOf(size_t size) {
  return size <= kLargestSmallObject ? Domain::kPythonSmall : Domain::kPythonLarge;
}

// Keeps the malloc and mmap hooks from counting the same bytes again.
template <typename Function, typename... Arguments>
auto Unseen(Function function, Arguments... arguments) {
  const ScopedValue busy(this_thread.busy, true);
  return function(arguments...);
}

template <typename Function, typename... Arguments>
__attribute__((noinline)) void* NewObjectSlowly(size_t size, Function allocate,
                                                Arguments... arguments) {
  if (!ever_called) ever_called = true;
  // Drawn before the call, in which the malloc hook counts the same countdown down again.
  const bool passes = size > kLargestSmallObject && PassesUnsampled(size);
  const Weight weight = passes ? Weight{} : DrawSample(size);
  return TrackDrawn(Unseen(allocate, arguments...), size, weight, DomainOf(size));
}

template <typename Function, typename... Arguments>
void* NewObject(size_t size, Function allocate, Arguments... arguments) {
  if (TFLEAK_USUALLY(size <= kLargestSmallObject && PassesUnsampled(size)))
    return allocate(arguments...);
  return NewObjectSlowly(size, allocate, arguments...);
}

// The wrappers keep the context of what they wrap, and pass it on as it is.
template <int kDomain>
PythonAllocator Wrapper() {
  return {wrapped[kDomain].context,
          [](void* context, size_t size) {
            return NewObject(size, wrapped[kDomain].malloc, context, size);
          },
          [](void* context, size_t count, size_t size) {
            return NewObject(count * size, wrapped[kDomain].calloc, context, count, size);
          },
          [](void* context, void* block, size_t size) {
            return Reallocate(block, size, DomainOf(size), [&] {
              return Unseen(wrapped[kDomain].realloc, context, block, size);
            });
          },
          [](void* context, void* block) { Free(block, wrapped[kDomain].free, context, block); }};
}

void WrapArenas() {
  void (*get)(ArenaAllocator*) = nullptr;
  void (*set)(ArenaAllocator*) = nullptr;
  if (arena_wrapper.allocate != nullptr || !Bind(get, RTLD_DEFAULT, "PyObject_GetArenaAllocator") ||
      !Bind(set, RTLD_DEFAULT, "PyObject_SetArenaAllocator")) {
    return;
  }
  get(&wrapped_arenas);
  arena_wrapper = {wrapped_arenas.context,
                   [](void* context, size_t size) {
                     void* arena = Unseen(wrapped_arenas.allocate, context, size);
                     if (arena != nullptr)
                       counters.python_arena_bytes += static_cast<int64_t>(size);
                     return arena;
                   },
                   [](void* context, void* arena, size_t size) {
                     counters.python_arena_bytes -= static_cast<int64_t>(size);
                     ForgetIterators();
                     Unseen(wrapped_arenas.free, context, arena, size);
                   }};
  set(&arena_wrapper);
}

void UnwrapArenas() {
  void (*get)(ArenaAllocator*) = nullptr;
  void (*set)(ArenaAllocator*) = nullptr;
  if (arena_wrapper.allocate == nullptr || !Bind(get, RTLD_DEFAULT, "PyObject_GetArenaAllocator") ||
      !Bind(set, RTLD_DEFAULT, "PyObject_SetArenaAllocator")) {
    return;
  }
  ArenaAllocator current{};
  get(&current);
  if (current.allocate != arena_wrapper.allocate) return;
  set(&wrapped_arenas);
  arena_wrapper = {};
  counters.python_arena_bytes = 0;
}

}  // namespace

bool WrapPymalloc() {
  if (ever_called || StartsWith(Variable("PYTHONMALLOC"), "malloc")) return true;
  void (*get)(int, PythonAllocator*) = nullptr;
  void (*set)(int, PythonAllocator*) = nullptr;
  if (python.layout == nullptr || !Bind(get, RTLD_DEFAULT, "PyMem_GetAllocator") ||
      !Bind(set, RTLD_DEFAULT, "PyMem_SetAllocator")) {
    return false;
  }
  WrapArenas();
  for (const int domain : {kMemoryDomain, kObjectDomain}) {
    const auto make = domain == kMemoryDomain ? Wrapper<kMemoryDomain> : Wrapper<kObjectDomain>;
    PythonAllocator current{};
    get(domain, &current);
    if (current.malloc == make().malloc) continue;
    wrapped[domain] = current;
    PythonAllocator wrapper = make();
    set(domain, &wrapper);
  }
  return true;
}

void UnwrapPymalloc() {
  void (*get)(int, PythonAllocator*) = nullptr;
  void (*set)(int, PythonAllocator*) = nullptr;
  if (!Bind(get, RTLD_DEFAULT, "PyMem_GetAllocator") ||
      !Bind(set, RTLD_DEFAULT, "PyMem_SetAllocator"))
    return;
  PythonAllocator memory{};
  PythonAllocator objects{};
  get(kMemoryDomain, &memory);
  get(kObjectDomain, &objects);
  if (memory.malloc != Wrapper<kMemoryDomain>().malloc ||
      objects.malloc != Wrapper<kObjectDomain>().malloc) {
    // Wrapping a wrapper of ours would make it call itself.
    ever_called = ever_called || wrapped[kObjectDomain].malloc != nullptr;
    return;
  }
  for (const int domain : {kMemoryDomain, kObjectDomain}) set(domain, &wrapped[domain]);
  UnwrapArenas();
  ever_called = false;
}

}  // namespace tfleak
