#include "interpose/keepers/native_search.h"

#include <sys/mman.h>

#include <algorithm>
#include <iterator>

#include "capture/strings.h"
#include "interpose/keepers/fault_guard.h"
#include "interpose/keepers/python_containers.h"
#include "interpose/keepers/python_objects.h"
#include "interpose/probes/allocator.h"
#include "interpose/probes/python/runtime.h"
#include "interpose/system/loaded_module.h"

namespace tfleak {
namespace {

constexpr size_t kLargeBlock = 64 << 10;
// A pointer this near the start may be to a second base class, or past a header or an alignment.
constexpr size_t kNearStart = 64;

constexpr size_t kLargestHandle = 1024;
// Their pointers, but for that to a tensor's buffer, are followed only if nothing else leads there.
constexpr std::string_view kBorrowers[] = {
    kTensorHandle,                 // Most of it is fields that a local tensor never sets.
    "23TfDatazMetricsCollectorE",  // A static registry has one for each live iterator.
    "4dnnl4impl3cpu3x64",          // oneDNN's large generators of code keep no data.
};

bool HoldsPointer(const Heap& heap, uintptr_t begin, size_t size) {
  for (uintptr_t at = begin; at < begin + size; at += 8) {
    if (heap.Find(Load(at)).id != 0) return true;
  }
  return false;
}

// Judges by both ends and by a sample of the middle.
bool IsData(const Heap& heap, const Block& block) {
  constexpr size_t kMostProbes = 1024;
  constexpr size_t kProbeBytes = 128;
  // The last word may be the allocator's.
  const uintptr_t last = block.begin + (block.size & ~size_t{7}) - kPageBytes - 8;
  const size_t stride = std::max<size_t>(block.size / kMostProbes & ~size_t{7}, 1024) + 8;
  for (uintptr_t at = block.begin; at < last; at += stride) {
    if (HoldsPointer(heap, at, kProbeBytes)) return false;
  }
  return !HoldsPointer(heap, block.begin, kPageBytes) && !HoldsPointer(heap, last, kPageBytes);
}

// The allocators point to free blocks, and the recorder to every sample.
bool IsBookkeeping(const AddressSpace::Mapping& mapping) {
  const auto module = LoadedModule::Containing(mapping.begin);
  return !module || IsAllocatorCode(mapping.begin) || module->Contains(AddressOf(&python_api));
}

class PointerSearch {
 public:
  explicit PointerSearch(Graph& graph) : graph_(graph), heap_(graph.heap()) {}

  void Run(const MappedVector<Range>& others) {
    CountBuffersOfHandles();
    // Python's objects come before static variables, and the living before garbage, at each depth.
    const size_t objects = graph_.claimed().size();
    for (; scanned_ < objects; ++scanned_) Scan(graph_.Next(scanned_));
    for (const AddressSpace::Mapping& mapping : graph_.space().mappings()) {
      if (mapping.kind == AddressSpace::Kind::kStatic && !IsBookkeeping(mapping)) {
        ScanRoots(mapping, LinkKind::kStaticData);
      }
    }
    Drain();
    ClaimDeferred(/*interior=*/false);
    for (const Range& range : others) ScanRoots(range, LinkKind::kOtherMemory);
    Drain();
    ClaimDeferred(/*interior=*/true);
  }

 private:
  struct Deferred {
    uint32_t id;
    uint32_t parent;  // 0 for a root.
    bool is_interior;
  };

  void Drain() {
    for (; scanned_ < graph_.claimed().size(); ++scanned_) Scan(graph_.Next(scanned_));
  }

  void ClaimDeferred(bool interior) {
    for (size_t done = 0; done < deferred_.size(); Drain()) {
      for (const size_t end = deferred_.size(); done < end; ++done) {
        const Deferred one = deferred_[done];
        if (one.is_interior && !interior) continue;
        Take(one.id, one.parent, {LinkKind::kOtherMemory}, one.is_interior);
      }
    }
  }

  void Take(uint32_t id, uint32_t parent, const Root& root, bool is_interior) {
    const size_t first = graph_.claimed().size();
    if (!(parent != 0 ? graph_.Claim(id, parent) : graph_.ClaimAsRoot(id, root))) return;
    graph_[id].by_pointer = true;
    graph_[id].by_interior = is_interior;
    graph_.ExpandAll(first);
  }

  // `parent` is 0 for a root.
  void Follow(uintptr_t word, uint32_t parent, const Root& root, bool may_own_pool_block) {
    const Block block = heap_.Find(word);
    Node& node = graph_[block.id];
    if (block.id == 0 || node.parent != 0) return;
    const size_t offset = word - block.begin;
    if (node.is_object) {
      // Where the count has no room for this reference, it is borrowed or stale.
      if (!node.is_held_outside || offset != node.object_offset) return;
      // Something alive may hold the object too, and all that it leads to.
      if (graph_[parent].under_garbage) {
        deferred_.Push({block.id, parent, false});
        return;
      }
    } else if (node.is_pool_block) {
      if (!may_own_pool_block || offset != 0) return;
    } else if (offset > kNearStart) {
      if (!node.is_deferred) deferred_.Push({block.id, parent, true});
      node.is_deferred = true;
      return;
    }
    Take(block.id, parent, root, false);
  }

  void ScanRoots(Range range, LinkKind kind) {
    Guarded([&] {
      Root root{kind};
      for (root.word = range.begin; root.word < range.end; root.word += 8) {
        Follow(Load(root.word), 0, root, false);
      }
    });
  }

  void Scan(uint32_t id) {
    if (graph_[id].is_opaque) return;
    const Block block = heap_.Get(id);
    Guarded([&] {
      if (graph_[id].is_object) return ScanObject(block);
      if (graph_[id].is_table) return ScanTable(block);
      // A pool's own table points to every block in it. The owner is a tensor's small buffer
      // object.
      constexpr size_t kLargestOwner = 256;
      const bool may_own =
          block.size <= kLargestOwner && graph_.space().IsConstant(Load(block.begin));
      const bool borrows = IsBorrower(ClassOf(graph_.space(), block.begin));
      for (uintptr_t at = block.begin; at + 8 <= block.begin + block.size; at += 8) {
        if (borrows && IsBorrowed(Load(at), at - block.begin)) {
          deferred_.Push({heap_.Find(Load(at)).id, id, false});
        } else {
          Follow(Load(at), id, {}, may_own);
        }
      }
    });
  }

  // A handle has its own buffer in the same word as all others do. A stale one is in only some.
  void CountBuffersOfHandles() {
    heap_.ForEach([&](const Block& block) {
      const Node& node = graph_[block.id];
      if (node.is_object || node.is_opaque || block.size > kLargestHandle) return;
      Guarded([&] {
        if (!Contains(ClassOf(graph_.space(), block.begin), kTensorHandle)) return;
        for (size_t word = 0; word < block.size / 8; ++word) {
          if (IsTensorBuffer(graph_, heap_.Find(Load(block.begin + 8 * word))))
            most_buffers_ = std::max(most_buffers_, ++buffers_by_word_[word]);
        }
      });
    });
  }

  // `word` lies at `offset` in a borrower.
  bool IsBorrowed(uintptr_t word, size_t offset) const {
    const Block block = heap_.Find(word);
    const Node& node = graph_[block.id];
    if (block.id == 0 || node.parent != 0 || node.is_object || node.is_pool_block ||
        word - block.begin > kNearStart)
      return false;
    return !IsTensorBuffer(graph_, block) || offset >= kLargestHandle ||
           buffers_by_word_[offset / 8] < most_buffers_;
  }

  // A dict does not report the keys that are strings. The word that malloc adds to a large table is
  // stale, and a program has so many dicts that one would lead into any library's heap. So what is
  // not known for an object, as an immortal string is not, comes later.
  void ScanTable(const Block& block) {
    for (uintptr_t at = block.begin; at + 8 <= block.begin + block.size; at += 8) {
      const Block item = heap_.Find(Load(at));
      const Node& node = graph_[item.id];
      if (node.is_object) {
        Follow(Load(at), block.id, {}, false);
      } else if (item.id != 0 && item.begin == Load(at) && node.parent == 0 &&
                 !node.is_pool_block) {
        deferred_.Push({item.id, block.id, false});
      }
    }
  }

  void ScanObject(const Block& block) {
    constexpr size_t kObjectHeader = 16;
    const uintptr_t object = block.begin + graph_[block.id].object_offset;
    if (Has(object, kIntType | kStringType | kBytesType | kTupleType) ||
        IsInstance(object, python_api.weak_reference_type)) {
      return;
    }
    const uintptr_t end =
        std::min(object + BasicSizeOfType(TypeOf(object)), block.begin + block.size);
    // The exact search has seen the items of these arrays, and what lies beyond them is stale.
    const auto claim_array = [&](uintptr_t address) {
      const Block array = heap_.Find(address);
      Node& node = graph_[array.id];
      // Any number may lie within a large block by chance.
      if (node.is_object || address - array.begin > kNearStart || !graph_.Claim(array.id, block.id))
        return;
      node.by_pointer = node.is_opaque = true;
    };
    const int minor = python_api.layout->minor;
    if (Has(object, kListType)) claim_array(Load(object + 24));
    if (minor == 11 && Has(object, kManagedDict)) claim_array(Load(object - 32));
    if (minor == 12 && Has(object, kManagedDict)) claim_array(Load(object - 24));
    ForEachTable(object, [&](uintptr_t table) { graph_[heap_.Find(table).id].is_table = true; });
    const bool is_deque = IsDeque(object);
    if (is_deque) ForEachBlockOfDeque(object, claim_array);
    // Before 3.10 a code object keeps a dead frame for its next call. A file's buffer has whatever
    // was there before, until it is filled, and so have a deque's spare blocks.
    const bool has_stale_words =
        is_deque || Is(object, python.code_type) || StartsWith(NameOfType(TypeOf(object)), "_io.");
    // The first word points to the data, which the path should reach through the base.
    const size_t skipped = BaseOfSmallSlice(object) != 0 ? 8 : 0;
    for (uintptr_t at = object + kObjectHeader + skipped; at + 8 <= end; at += 8) {
      if (has_stale_words) claim_array(Load(at));
      Follow(Load(at), block.id, {}, false);
    }
  }

  Graph& graph_;
  const Heap& heap_;
  size_t scanned_ = 0;
  MappedVector<Deferred> deferred_;
  uint32_t buffers_by_word_[kLargestHandle / 8] = {};
  uint32_t most_buffers_ = 0;
};

}  // namespace

void ReleaseData(Graph& graph) {
  graph.heap().ForEach([&](const Block& block) {
    Node& node = graph[block.id];
    if (block.size < kLargeBlock || node.is_opaque) return;
    Guarded([&] {
      if (node.is_object && !Has(block.begin + node.object_offset, kBytesType | kStringType))
        return;
      if (!IsData(graph.heap(), block)) return;
      node.is_opaque = true;
      const uintptr_t begin = (block.begin + 2 * kPageBytes) & ~(kPageBytes - 1);
      const uintptr_t end = (block.begin + block.size - 8) & ~(kPageBytes - 1);
      madvise(reinterpret_cast<void*>(begin), end - begin, MADV_DONTNEED);
    });
  });
}

void ClaimByPointers(Graph& graph, const MappedVector<Range>& others) {
  PointerSearch(graph).Run(others);
}

bool IsTensorBuffer(const Graph& graph, const Block& block) {
  return block.id != 0 && !graph[block.id].is_opaque &&
         Contains(ClassOf(graph.space(), block.begin), "Buffer");
}

bool IsBorrower(std::string_view mangled_class) {
  return std::any_of(std::begin(kBorrowers), std::end(kBorrowers),
                     [&](std::string_view name) { return Contains(mangled_class, name); });
}

std::string_view ClassOf(const AddressSpace& space, uintptr_t block) {
  const uintptr_t table = Load(block);
  // Before a class's first virtual table stand a zero and its type_info.
  if (table % 8 != 0 || !space.IsConstant(table - 16) || Load(table - 16) != 0) return {};
  const uintptr_t info = Load(table - 8);
  if (!space.IsConstant(info) || !space.IsConstant(Load(info + 8))) return {};
  std::string_view name = Load<const char*>(info + 8);
  if (StartsWith(name, "*")) name.remove_prefix(1);  // GCC's sign of internal linkage.
  const bool is_mangled =
      !name.empty() && std::string_view("NSZ123456789").find(name[0]) != std::string_view::npos &&
      std::all_of(name.begin(), name.end(), [](char c) { return c > ' '; });
  return is_mangled ? name : std::string_view();
}

}  // namespace tfleak
