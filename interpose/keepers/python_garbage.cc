// Finds garbage as Python's collector does, among the objects that no variable reaches.

#include "interpose/keepers/fault_guard.h"
#include "interpose/keepers/python_objects.h"
#include "interpose/keepers/python_search.h"

namespace tfleak {
namespace {

// Calls `visit(id, object)` for each object that has not been claimed.
template <typename Visit>
void ForEachUnclaimed(Graph& graph, Visit visit) {
  graph.heap().ForEach([&](const Block& block) {
    const Node& node = graph[block.id];
    if (!node.is_object || node.parent != 0) return;
    Guarded([&] { visit(block.id, block.begin + node.object_offset); });
  });
}

// Calls `visit(id)` for each unclaimed object that `object` refers to.
template <typename Visit>
void ForEachUnclaimedReferent(Graph& graph, uintptr_t object, Visit visit) {
  graph.ForEachReference(object, [&](uintptr_t referent) {
    const uint32_t id = graph.BlockIfObject(referent);
    if (id != 0 && graph[id].parent == 0) visit(id);
  });
}

// A cycle is best named by an instance of a class. The address makes the choice the same for all
// cycles of one shape.
bool NamesCycleBetter(uintptr_t object, uintptr_t other) {
  const auto rank = [](uintptr_t one) {
    if (Has(one, kHeapType)) return 0;
    return Has(one, kDictType | kListType | kTupleType) || Is(one, python_api.cell_type) ? 2 : 1;
  };
  return rank(object) != rank(other) ? rank(object) < rank(other) : TypeOf(object) < TypeOf(other);
}

// Every piece of garbage has a referrer, in `scratch`, so the way back ends in a cycle. Returns 0
// if it does not, which takes an object that was misread.
uint32_t CycleAbove(const Graph& graph, uint32_t id) {
  const auto referrer = [&](uint32_t of) { return graph[of].parent == 0 ? graph[of].scratch : 0; };
  uint32_t slow = id;
  uint32_t fast = id;
  do {
    slow = referrer(slow);
    fast = referrer(referrer(fast));
  } while (slow != fast && fast != 0);
  if (fast == 0) return 0;
  uint32_t best = fast;
  for (uint32_t at = referrer(fast); at != fast; at = referrer(at)) {
    if (NamesCycleBetter(graph.ObjectOf(at), graph.ObjectOf(best))) best = at;
  }
  return best;
}

}  // namespace

void MarkHeldOutside(Graph& graph) {
  // What a claimed object refers to is claimed too, so only the others need be counted.
  ForEachUnclaimed(graph, [&](uint32_t, uintptr_t object) {
    ForEachUnclaimedReferent(graph, object, [&](uint32_t id) { ++graph[id].scratch; });
  });
  MappedVector<uint32_t> alive;
  const auto keep = [&](uint32_t id) {
    if (!graph[id].is_alive) alive.Push(id);
    graph[id].is_alive = true;
  };
  ForEachUnclaimed(graph, [&](uint32_t id, uintptr_t object) {
    Node& node = graph[id];
    node.is_held_outside = static_cast<uint32_t>(ReferenceCountOf(object)) != node.scratch;
    node.scratch = 0;
    if (node.is_held_outside) keep(id);
  });
  for (size_t i = 0; i < alive.size(); ++i) {
    Guarded([&] { ForEachUnclaimedReferent(graph, graph.ObjectOf(alive[i]), keep); });
  }
}

void ClaimGarbage(Graph& graph) {
  ForEachUnclaimed(graph, [&](uint32_t referrer, uintptr_t object) {
    if (graph[referrer].is_alive) return;
    ForEachUnclaimedReferent(graph, object, [&](uint32_t id) {
      if (!graph[id].is_alive && graph[id].scratch == 0) graph[id].scratch = referrer;
    });
  });
  ForEachUnclaimed(graph, [&](uint32_t id, uintptr_t) {
    if (graph[id].is_alive) return;
    const size_t first = graph.claimed().size();
    graph.ClaimAsRoot(CycleAbove(graph, id), {LinkKind::kGarbage});
    graph.ExpandAll(first);
  });
}

}  // namespace tfleak
