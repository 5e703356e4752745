#include "interpose/recording/loop_paths.h"

#include <algorithm>
#include <iterator>

#include "interpose/probes/python/code.h"
#include "interpose/probes/python/code_loops.h"
#include "interpose/probes/python/iterators.h"
#include "interpose/probes/python/runtime.h"
#include "interpose/system/raw_memory.h"
#include "interpose/system/system.h"

namespace tfleak {
namespace {

constexpr size_t kMostLoops = 1 << 14;
// A recursion reaches its loops in no end of ways, and must leave room for the job's later phases.
constexpr size_t kMostMinorLoops = kMostLoops / 4 * 3;
constexpr int kMostMajorLevels = 4;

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

uint32_t LoopPaths::Add(uint32_t stack) {
  size_t count = 0;  // Less than the live frames if the stack was cut at the limit of the table.
  for (uint32_t node = stack; count < stacks_.depth() && node != 0;
       node = writer_.catalog().Get<NodeRecord>(node).caller)
    nodes_[count++] = node;
  std::reverse(nodes_, nodes_ + count);
  Surroundings around;
  for (size_t depth = 0; depth < count; ++depth) {
    AddLevels(Describe(depth), around);
    around.caller = nodes_[depth];
  }
  if (!ends_.Push(levels_.size())) return 0;
  numbers_.Set(stack, ends_.size());
  return ends_.size();
}

LoopPaths::Frame LoopPaths::Describe(size_t depth) {
  const Catalog& catalog = writer_.catalog();
  const uint32_t id = catalog.Get<NodeRecord>(nodes_[depth]).frame;
  const PythonStacks::Site site = stacks_.SiteOf(id);
  if (orders_.Resize(std::max<size_t>(orders_.size(), id + 1)) && orders_[id] == 0)
    orders_[id] = RunningOrder(*python.layout, stacks_.frame(depth).code, site.instruction);
  const auto record = catalog.Get<FrameRecord>(id);
  const std::string_view function = catalog.Text(record.function);
  return {depth,
          id,
          site.instruction,
          site.owner,
          DispatchesRequests(catalog.Text(record.file)),
          function == "<module>",
          catalog.Text(record.file) == "__init__",
          site.owner == FileOwner::kHost && function == "run_ast_nodes",
          ContainsAny(function, kDrivers),
          ContainsAny(function, kNativeLoops)};
}

// A cell that is run again is compiled again, under a new name, but its loops are the same loops.
uint64_t LoopPaths::KeyOf(uint32_t frame_id) const {
  const Catalog& catalog = writer_.catalog();
  const auto record = catalog.Get<FrameRecord>(frame_id);
  const std::string_view file = catalog.Text(record.file);
  if (!IsCell(file)) return frame_id;
  return Mix(Fingerprint(CellIdentity(file)), record.position,
             stacks_.SiteOf(frame_id).instruction);
}

void LoopPaths::AddLevels(const Frame& frame, Surroundings& around) {
  const Catalog& catalog = writer_.catalog();
  around.scope.Enter(frame.owner, catalog.Text(catalog.Get<FrameRecord>(frame.id).function));
  // The loops of a server, a notebook or a test runner are plumbing. Its requests and cells count.
  if (frame.dispatches) {
    const uintptr_t code = stacks_.frame(frame.depth).code;
    around.dispatching = true;
    around.dispatcher_loops |= LoopsAround(*python.layout, code, frame.instruction).count != 0;
    around.user_code = false;
    return;
  }
  if (frame.owner == FileOwner::kHost) {
    around.dispatching = around.dispatcher_loops = around.user_code = false;
    if (frame.runs_cell && !around.in_cell && frame.depth != 0) AddCellLevel(frame, around);
    return;
  }
  const bool own = frame.owner == FileOwner::kUser || frame.owner == FileOwner::kPackage;
  // A thread that `threading` did not start begins with its target.
  if (own && (around.dispatching || frame.depth == 0)) {
    if (!frame.is_module) AddRequestLevel(frame, around);
    around.dispatching = around.dispatcher_loops = false;
  }
  AddLoopLevels(frame, own, around);
  if (!frame.is_shim) around.key = Mix(around.key, KeyOf(frame.id));
}

void LoopPaths::AddCellLevel(const Frame& frame, Surroundings& around) {
  around.in_cell = true;
  around.key = Mix(around.loop, Fingerprint("cells"));
  around.loop =
      LoopFor(around.key, {0, around.loop, LoopKind::kCell, around.caller}, {true, false});
  levels_.Push({around.loop, static_cast<uint16_t>(frame.depth), -1, false, PassKind::kCell});
}

void LoopPaths::AddRequestLevel(const Frame& frame, Surroundings& around) {
  Catalog& catalog = writer_.catalog();
  const uintptr_t code = stacks_.frame(frame.depth).code;
  auto first_line = catalog.Get<FrameRecord>(frame.id);
  first_line.position = Load<uint32_t>(code + python.layout->code_first_line);
  const uint32_t handler = catalog.Intern(first_line);
  const uint32_t stack = catalog.Intern(NodeRecord{around.caller, handler});
  // A pool may run a handler in several ways, and a server start its threads from several places.
  around.key = Mix(around.loop, KeyOf(handler), 0);
  around.loop = LoopFor(around.key, {0, around.loop, LoopKind::kRequest, stack}, {true, true});
  const PassKind pass = CanSuspend(*python.layout, code)              ? PassKind::kCoroutine
                        : around.dispatcher_loops || frame.depth == 0 ? PassKind::kPooledCall
                                                                      : PassKind::kSingleCall;
  levels_.Push({around.loop, static_cast<uint16_t>(frame.depth), -1, false, pass});
}

void LoopPaths::AddLoopLevels(const Frame& frame, bool own, Surroundings& around) {
  const PythonStacks::LiveFrame& live = stacks_.frame(frame.depth);
  const auto depth = static_cast<uint16_t>(frame.depth);
  const LoopKind kind = own || !around.user_code ? LoopKind::kUser : LoopKind::kLibrary;
  around.user_code |= own;
  const LoopTraits traits = {kind == LoopKind::kUser || frame.is_driver,
                             around.scope.is_transient()};
  const EnclosingLoops found = LoopsAround(*python.layout, live.code, frame.instruction);
  int fors = 0;
  for (size_t i = 0; i < found.count; ++i) {
    const CodeLoop& loop = found.loops[i];
    const uint32_t header = stacks_.FrameId(live, loop.header);
    const uint32_t stack = writer_.catalog().Intern(NodeRecord{around.caller, header});
    const bool is_deep = traits.drives_job && ++around.major_loops > kMostMajorLevels;
    around.loop =
        LoopFor(Mix(around.key, KeyOf(header), i), {0, around.loop, kind, stack}, traits, is_deep);
    const int slot = loop.is_for ? FindIteratorSlot(live, fors++) : -1;
    levels_.Push({around.loop, depth, static_cast<int8_t>(slot > INT8_MAX ? -1 : slot),
                  loop.is_for && frame.instruction == loop.begin, PassKind::kIteration});
  }
  if (!own && frame.calls_native_loop) levels_.Push({0, depth, -1, false, PassKind::kIteration});
}

uint32_t LoopPaths::LoopFor(uint64_t key, const LoopRecord& loop, LoopTraits traits, bool is_deep) {
  uint32_t id = loop_ids_.Find(key);
  const bool is_minor = is_deep || !traits.drives_job;
  if (id != 0 || (is_minor && traits_.size() >= kMostMinorLoops)) return id;
  if (traits_.size() >= kMostLoops) {
    writer_.Note(NoteKind::kBlindSpot, "The table of loops filled up, so later ones are not seen.");
    return 0;
  }
  if (!traits_.Push(traits)) return 0;
  id = writer_.AddLoop(loop);
  if (id != 0) loop_ids_.Set(key, id);
  return id;
}

}  // namespace tfleak
