#include "interpose/keepers/graph.h"

#include <algorithm>

#include "interpose/keepers/fault_guard.h"
#include "interpose/keepers/python_objects.h"

namespace tfleak {
namespace {

constexpr size_t kObjectHeader = 16;
// Before the collector's links, an object may have a dict and a list of weak references.
constexpr size_t kPreHeader = 16;

// A freed object has a count of 0, or the allocator's link in its place.
bool HasLiveCount(uintptr_t object) {
  constexpr uintptr_t kMostLikelyCount = 1 << 22;
  return Load(object) - 1 < kMostLikelyCount;
}

// The collector stops tracking plain dicts and tuples whose items it need not look at. An array
// that has a small number before the address of such a type must not pass for one.
bool IsUntracked(const Block& block, uintptr_t object) {
  constexpr uintptr_t kDictKeys = 32;
  const size_t room = block.begin + block.size - object;
  const size_t least = BasicSizeOfType(TypeOf(object));
  if (room < least || (python_api.layout->minor >= 8 && Load(block.begin) != 0)) return false;
  if (Has(object, kTupleType)) return SizeOf(object) <= (room - least) / 8;
  return Has(object, kDictType) && Load(object + kDictKeys) >= kPageBytes;
}

}  // namespace

bool Graph::IsType(uintptr_t address) {
  constexpr uintptr_t kTypeBytes = 400;
  if (address % 8 != 0 || address < kPageBytes || address >> 47 != 0) return false;
  if (types_.Find(address) != 0) return true;
  const auto is_ready = [&](uintptr_t type, uint64_t flags) {
    const AddressSpace::Mapping* mapping = type % 8 == 0 ? space_.Find(type) : nullptr;
    return mapping != nullptr && mapping->end - type >= kTypeBytes &&
           mapping->kind < AddressSpace::Kind::kConstant &&
           (FlagsOfType(type) & (flags | kReadyType)) == (flags | kReadyType);
  };
  if (!is_ready(address, 0) || Load(address) == 0) return false;
  constexpr int kMostMetaclasses = 4;
  uintptr_t metaclass = address;
  for (int i = 0; i < kMostMetaclasses && metaclass != AddressOf(python_api.type_type); ++i) {
    metaclass = TypeOf(metaclass);
    if (!is_ready(metaclass, kTypeType)) return false;
  }
  if (metaclass != AddressOf(python_api.type_type)) return false;
  types_.Set(address, 1);
  return true;
}

void Graph::Recognise(const Block& block, size_t header) {
  Node& node = nodes_[block.id];
  for (const size_t offset : {size_t{0}, header, header + kPreHeader}) {
    const uintptr_t object = block.begin + offset;
    if (offset + kObjectHeader > block.size) return;
    if (!IsType(TypeOf(object))) continue;
    if (Load(object) == 0) {
      // CPython keeps thousands of freed tuples in chains, so one stale pointer would take many.
      if (offset == header && Has(object, kTupleType) && IsUntracked(block, object))
        node.is_opaque = ClaimAsRoot(block.id, {LinkKind::kOtherMemory});
      continue;
    }
    if (Has(object, kCollectedType) != (offset != 0)) continue;
    if (offset != 0) {
      constexpr uintptr_t kFlagBits = 3;
      const uintptr_t links = object - header;
      const uintptr_t next = Load(links) & ~kFlagBits;
      node.is_tracked = (heap_.Find(next).id != 0 || space_.Find(next + 8) != nullptr) &&
                        (Load(next + 8) & ~kFlagBits) == links;
    }
    const bool may_be_untracked = offset == 0 || (offset == header && IsUntracked(block, object));
    if (node.is_tracked || (may_be_untracked && HasLiveCount(object))) {
      node.is_object = true;
      node.object_offset = offset;
      return;
    }
  }
}

void Graph::FindObjects() {
  // The collector's header has 16, 24 or 32 bytes, and sys.modules has one.
  const Block modules = heap_.Find(python_api.modules());
  const size_t header = modules.id != 0 ? python_api.modules() - modules.begin : 16;
  heap_.ForEach([&](const Block& block) {
    if (!nodes_[block.id].is_opaque) Guarded([&] { Recognise(block, header); });
  });
}

uint32_t Graph::BlockOfObject(uintptr_t object) {
  const Block block = heap_.Find(object);
  if (block.id == 0) return 0;
  Node& node = nodes_[block.id];
  if (!node.is_object && object - block.begin <= UINT8_MAX) {
    node.is_object = true;
    node.object_offset = object - block.begin;
  }
  return node.is_object && block.begin + node.object_offset == object ? block.id : 0;
}

uint32_t Graph::BlockIfObject(uintptr_t word) const {
  const Block block = heap_.Find(word);
  const Node& node = nodes_[block.id];
  return node.is_object && block.begin + node.object_offset == word ? block.id : 0;
}

bool Graph::Claim(uint32_t id, uint32_t parent) {
  if (id == 0 || nodes_[id].parent != 0) return false;
  nodes_[id].parent = parent;
  nodes_[id].under_garbage = parent >= kRootBit
                                 ? roots_[parent - kRootBit].kind == LinkKind::kGarbage
                                 : nodes_[parent].under_garbage;
  return claimed_.Push(id);
}

bool Graph::ClaimAsRoot(uint32_t id, const Root& root) {
  return id != 0 && nodes_[id].parent == 0 && roots_.Push(root) &&
         Claim(id, kRootBit + roots_.size() - 1);
}

void Graph::NoteReferrer(uint32_t from, uint32_t to) {
  Root& root = *RootOf(to);
  uint32_t* const end = std::end(root.referrers);
  uint32_t* const slot = std::find(root.referrers, end, 0);
  if (slot == end || std::find(root.referrers, slot, from) != slot) return;
  uint32_t top = from;
  for (uint32_t depth = 0; depth < kDeepestSearchLink && RootOf(top) == nullptr; ++depth) {
    top = nodes_[top].parent;
  }
  if (root.kind == LinkKind::kGarbage) {
    if (slot == root.referrers && (top == to || RootOf(top) == nullptr)) *slot = from;
  } else if (root.kind == LinkKind::kUserVariable && top != to && !nodes_[from].under_garbage) {
    const uintptr_t object = ObjectOf(to);
    if (!Has(object, kTypeType) && !Is(object, python_api.function_type)) *slot = from;
  }
}

void Graph::Follow(uint32_t from, uintptr_t object) {
  const uint32_t to = BlockOfObject(object);
  if (to == 0) return;
  if (RootOf(to) != nullptr) return NoteReferrer(from, to);
  // Garbage does not keep what would outlive it.
  if (nodes_[from].under_garbage && !nodes_[from].is_alive && nodes_[to].is_alive) return;
  Claim(to, from);
}

void Graph::Expand(uint32_t id) {
  if (!nodes_[id].is_object || nodes_[id].is_expanded) return;
  nodes_[id].is_expanded = true;
  Guarded([&] {
    const uintptr_t object = ObjectOf(id);
    if (!Has(object, kCollectedType)) return;
    ForEachReference(object, [&](uintptr_t referent) { Follow(id, referent); });
    // The thread's context has the value, but the program reads it from the variable. The copy
    // need not give the new reference back.
    if (uintptr_t value = 0; Is(object, python_api.context_variable_type) &&
                             python_api.context_value(object, 0, &value) == 0) {
      Follow(id, value);
    }
    // An attribute is one step from its owner, whether or not there is a dict between them.
    const uint32_t attributes = BlockIfObject(AttributesOf(object));
    if (attributes != 0 && nodes_[attributes].parent == id) Expand(attributes);
  });
}

void Graph::ExpandAll(size_t from) {
  for (size_t i = from; i < claimed_.size(); ++i) Expand(Next(i));
}

}  // namespace tfleak
