#include "interpose/recording/loop_paths.h"

#include <algorithm>
#include <iterator>

#include "interpose/probes/python/code.h"
#include "interpose/probes/python/iterators.h"
#include "interpose/probes/python/runtime.h"
#include "interpose/system/system.h"

namespace tfleak {
namespace {

constexpr size_t kMostLoops = 1 << 14;

// Python functions whose native callee loops and calls back.
constexpr std::string_view kNativeLoops[] = {"imperative_grad"};
// Parts of the names of frameworks' training loops.
constexpr std::string_view kDrivers[] = {"fit",      "train",     "predict",
                                         "evaluate", "iteration", "run_"};

template <size_t kCount>
bool ContainsAny(std::string_view name, const std::string_view (&parts)[kCount]) {
  return std::any_of(parts, parts + kCount,
                     [&](std::string_view part) { return Contains(name, part); });
}

}  // namespace

uint32_t LoopPaths::Find(uint32_t stack) {
  if (stack == 0) return 0;
  if (const uint32_t number = numbers_.Find(stack)) return number;
  size_t depth = stacks_.depth();
  uint32_t node = stack;
  for (; depth > 0 && node != 0; node = writer_.catalog().Get<NodeRecord>(node).caller)
    nodes_[--depth] = node;
  if (depth != 0) return 0;  // The stack was cut at the limit of the table.
  Surroundings around;
  for (; depth < stacks_.depth(); ++depth) {
    AddLevels(depth, around);
    around.caller = nodes_[depth];
    around.key = Mix(around.key, writer_.catalog().Get<NodeRecord>(nodes_[depth]).frame);
  }
  if (!ends_.Push(levels_.size())) return 0;
  numbers_.Set(stack, ends_.size());
  return ends_.size();
}

LoopPaths::Path LoopPaths::Get(uint32_t number) const {
  if (number == 0) return {};
  const uint32_t begin = number == 1 ? 0 : ends_[number - 2];
  return {levels_.begin() + begin, ends_[number - 1] - begin};
}

void LoopPaths::AddLevels(size_t depth, Surroundings& around) {
  Catalog& catalog = writer_.catalog();
  const PythonStacks::LiveFrame& frame = stacks_.frame(depth);
  const uint32_t frame_id = catalog.Get<NodeRecord>(nodes_[depth]).frame;
  const PythonStacks::Site site = stacks_.SiteOf(frame_id);
  const FileOwner owner = site.owner;
  const auto record = catalog.Get<FrameRecord>(frame_id);
  const std::string_view function = catalog.Text(record.function);
  around.scope.Enter(owner, function);
  if (owner == FileOwner::kHost || Contains(catalog.Text(record.file), "/asyncio/")) {
    // What matters lies inside the cell or the test.
    around.user_code = false;
    return;
  }
  const bool own = owner == FileOwner::kUser || owner == FileOwner::kPackage;
  const bool native_loop = !own && ContainsAny(function, kNativeLoops);
  const LoopKind kind = own || !around.user_code ? LoopKind::kUser : LoopKind::kLibrary;
  around.user_code |= own;
  const LoopTraits traits = {kind == LoopKind::kUser || ContainsAny(function, kDrivers),
                             around.scope.is_transient()};
  const EnclosingLoops found = LoopsAround(*python.layout, frame.code, site.instruction);
  int fors = 0;
  for (size_t i = 0; i < found.count; ++i) {
    const CodeLoop& loop = found.loops[i];
    const uint32_t header = stacks_.FrameId(frame, loop.begin);
    const uint32_t stack = catalog.Intern(NodeRecord{around.caller, header});
    around.loop = LoopFor(Mix(around.key, header, i), {0, around.loop, kind, stack}, traits);
    const int slot = loop.is_for ? FindIteratorSlot(frame, fors++) : -1;
    levels_.Push({around.loop, static_cast<uint16_t>(depth),
                  static_cast<int8_t>(slot > INT8_MAX ? -1 : slot),
                  loop.is_for && site.instruction == loop.begin});
  }
  if (native_loop) levels_.Push({0, static_cast<uint16_t>(depth), -1, false});
}

uint32_t LoopPaths::LoopFor(uint64_t key, const LoopRecord& loop, LoopTraits traits) {
  uint32_t id = loop_ids_.Find(key);
  if (id != 0 || traits_.size() >= kMostLoops || !traits_.Push(traits)) return id;
  id = writer_.AddLoop(loop);
  if (id != 0) loop_ids_.Set(key, id);
  return id;
}

}  // namespace tfleak
