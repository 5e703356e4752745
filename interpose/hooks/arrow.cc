#include "interpose/hooks/arrow.h"

#include <atomic>
#include <iterator>

#include "interpose/recording/blocks.h"
#include "interpose/recording/pending_calls.h"
#include "interpose/recording/recorder.h"
#include "interpose/system/loaded_module.h"

namespace tfleak {
namespace {

// An arrow::Status is one pointer, null for success, and is returned through a hidden argument.
using Status = void*;

// The methods of arrow::MemoryPool, in the order of its virtual table.
struct PoolMethods {
  void* destructors[2];
  Status* (*allocate)(Status*, void* pool, size_t size, size_t alignment, void** block);
  Status* (*reallocate)(Status*, void* pool, size_t old_size, size_t size, size_t alignment,
                        void** block);
  void (*free)(void* pool, void* block, size_t size, size_t alignment);
};

constexpr const char* kPoolGetters[] = {"_ZN5arrow20mimalloc_memory_poolEPPNS_10MemoryPoolE",
                                        "_ZN5arrow20jemalloc_memory_poolEPPNS_10MemoryPoolE"};

std::atomic<uintptr_t> arrow_code;
PoolMethods real[std::size(kPoolGetters)];

// All empty buffers share one address.
void TrackBlock(void* block, size_t size) {
  if (size == 0 || PassesUnsampled(size)) return;
  const Weight weight = DrawSample(size);
  if (weight.bytes == 0) return;
  if (const RecorderLock recorder; recorder)
    recorder->BornInArena(AddressOf(block), size, weight, "arrow");
}

// What the allocator maps meanwhile is the pool's reserve.
template <typename Function, typename... Arguments>
auto InPool(Function function, Arguments... arguments) {
  const ScopedValue in_pool(this_thread.in_pool, true);
  return function(arguments...);
}

template <int kPool>
Status* Allocate(Status* status, void* pool, size_t size, size_t alignment, void** block) {
  InPool(real[kPool].allocate, status, pool, size, alignment, block);
  if (*status == nullptr) TrackBlock(*block, size);
  return status;
}

template <int kPool>
Status* Reallocate(Status* status, void* pool, size_t old_size, size_t size, size_t alignment,
                   void** block) {
  const uintptr_t key = PoolKey(*block);
  const Sample old = Untrack(key);
  InPool(real[kPool].reallocate, status, pool, old_size, size, alignment, block);
  if (*status == nullptr) TrackBlock(*block, size);
  if (*status != nullptr && old.context != 0) Retrack(key, old);
  return status;
}

template <int kPool>
void FreeBlock(void* pool, void* block, size_t size, size_t alignment) {
  Untrack(PoolKey(block));
  InPool(real[kPool].free, pool, block, size, alignment);
}

// A class whose table and methods are exported shows whether the layout is the one above.
bool HasKnownLayout(const LoadedModule& arrow) {
  const auto* table = static_cast<void* const*>(arrow.FindAddress("_ZTVN5arrow15ProxyMemoryPoolE"));
  constexpr size_t kFirstMethod = 4;  // After the offset, the type and two destructors.
  return table != nullptr &&
         table[kFirstMethod] == arrow.FindAddress("_ZN5arrow15ProxyMemoryPool8AllocateEllPPh") &&
         table[kFirstMethod + 1] ==
             arrow.FindAddress("_ZN5arrow15ProxyMemoryPool10ReallocateElllPPh") &&
         table[kFirstMethod + 2] == arrow.FindAddress("_ZN5arrow15ProxyMemoryPool4FreeEPhll");
}

template <int kPool>
void HookPool(const LoadedModule& arrow) {
  const auto get =
      reinterpret_cast<Status* (*)(Status*, void**)>(arrow.FindAddress(kPoolGetters[kPool]));
  Status status = nullptr;
  void* pool = nullptr;
  if (real[kPool].free != nullptr || get == nullptr || *get(&status, &pool) != nullptr) return;
  const auto* methods = Load<const PoolMethods*>(AddressOf(pool));
  real[kPool] = *methods;
  // Other threads may be running, so the methods that take a block are hooked first.
  const auto store = [&](const auto& slot, auto wrapper) {
    return arrow.Store(reinterpret_cast<uintptr_t>(&slot), reinterpret_cast<const void*>(wrapper));
  };
  if (store(methods->free, FreeBlock<kPool>) && store(methods->reallocate, Reallocate<kPool>))
    store(methods->allocate, Allocate<kPool>);
}

}  // namespace

void NoticeArena(uintptr_t caller) {
  static std::atomic<uintptr_t> last_caller;
  if (arrow_code != 0 || last_caller.exchange(caller) == caller) return;
  const std::optional<LoadedModule> module = LoadedModule::Containing(caller);
  if (!module || module->FindExport("_ZN5arrow19default_memory_poolEv") == nullptr) return;
  arrow_code = caller;
  AddSetup(kHookArrow);
  RequestSetup(kHookArrow);
}

void HookArrow() {
  const std::optional<LoadedModule> arrow = LoadedModule::Containing(arrow_code);
  if (!arrow || !HasKnownLayout(*arrow)) return;
  HookPool<0>(*arrow);
  HookPool<1>(*arrow);
}

}  // namespace tfleak
