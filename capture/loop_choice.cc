#include "capture/loop_choice.h"

#include <algorithm>
#include <tuple>

namespace tfleak {
namespace {

constexpr int kDeepestNesting = 64;
// A library's loop must fill this part of the time in the longest loop of any kind.
constexpr uint64_t kLeastShareOfLibraryLoop = 20;

auto Merit(const LoopRecord& loop) {
  const int rank = loop.kind == LoopKind::kMarks      ? (loop.name == 0 ? 3 : 2)
                   : loop.kind == LoopKind::kImplicit ? 0
                                                      : 1;
  return std::make_tuple(rank, loop.nanos);
}

bool Outranks(const LoopRecord& outer, const LoopRecord& inner) {
  // A notebook's cells do unlike things, so a loop in one of them stands for itself.
  if (outer.kind == LoopKind::kCell || !RanEnough(outer)) return false;
  // A few threads that each run a long loop are workers, not requests.
  return outer.kind != LoopKind::kRequest || inner.passes / outer.passes <= outer.passes;
}

}  // namespace

bool IsOutranked(const LoopRecord* loops, const LoopRecord& loop) {
  uint32_t id = loop.parent;
  for (int depth = 0; id != 0 && depth < kDeepestNesting; ++depth, id = loops[id - 1].parent) {
    if (Outranks(loops[id - 1], loop)) return true;
  }
  return false;
}

const LoopRecord* ChooseLoop(const LoopRecord* loops, size_t count) {
  uint64_t longest = 0;
  for (size_t i = 0; i < count; ++i) longest = std::max(longest, loops[i].nanos);
  const LoopRecord* best = nullptr;
  for (size_t i = 0; i < count; ++i) {
    const LoopRecord& loop = loops[i];
    const bool slight =
        loop.kind == LoopKind::kLibrary && loop.nanos < longest / kLeastShareOfLibraryLoop;
    const bool eligible = loop.kind == LoopKind::kMarks
                              ? loop.passes > 0
                              : RanEnough(loop) && !slight && !IsOutranked(loops, loop);
    if (eligible && (best == nullptr || Merit(loop) > Merit(*best))) best = &loop;
  }
  return best;
}

}  // namespace tfleak
