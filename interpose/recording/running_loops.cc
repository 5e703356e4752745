#include "interpose/recording/running_loops.h"

#include "interpose/probes/python/bytecode.h"
#include "interpose/probes/python/iterators.h"
#include "interpose/probes/python/runtime.h"

namespace tfleak {
namespace {

// Whether the shorter path is the end of the longer, in whole names. Either may be relative.
bool IsSameFile(std::string_view a, std::string_view b) {
  for (std::string_view* path : {&a, &b}) {
    while (StartsWith(*path, "./") || StartsWith(*path, "../")) *path = After(*path, "/");
  }
  if (a.size() < b.size()) std::swap(a, b);
  const size_t rest = a.size() - b.size();
  return std::string_view(a.data() + rest, b.size()) == b && (rest == 0 || a[rest - 1] == '/');
}

}  // namespace

FrameRecord RunningLoops::HeaderOf(const LoopRecord& loop) const {
  return catalog_.Get<FrameRecord>(catalog_.Get<NodeRecord>(loop.stack).frame);
}

std::optional<RunningLoops::Place> RunningLoops::Find(const LoopRecord& loop) {
  if (loop.kind != LoopKind::kUser && loop.kind != LoopKind::kLibrary) return std::nullopt;
  const FrameRecord header = HeaderOf(loop);
  // The file is not compared, since a cell gets a new name each time that it runs.
  const auto line_in = [&](const PythonStacks::LiveFrame& frame, int instruction) {
    const auto record = catalog_.Get<FrameRecord>(stacks_.FrameId(frame, instruction));
    return record.function == header.function ? record.position : UINT64_MAX;
  };
  for (size_t depth = 0; depth < stacks_.depth(); ++depth) {
    const PythonStacks::LiveFrame& frame = stacks_.frame(depth);
    if (line_in(frame, frame.instruction) == UINT64_MAX) continue;
    const int instruction = stacks_.SiteOf(stacks_.FrameId(frame, frame.instruction)).instruction;
    const EnclosingLoops around = LoopsAround(*python.layout, frame.code, instruction);
    int ordinal = 0;
    for (size_t i = 0; i < around.count; ++i) {
      if (line_in(frame, around.loops[i].header) == header.position)
        return Place{depth, around.loops[i], ordinal};
      ordinal += around.loops[i].is_for ? 1 : 0;
    }
  }
  return std::nullopt;
}

bool RunningLoops::HasLoopAfter(const Place& place) {
  for (size_t depth = 0; depth <= place.depth; ++depth) {
    const PythonStacks::LiveFrame& frame = stacks_.frame(depth);
    if (stacks_.SiteOf(stacks_.FrameId(frame, frame.instruction)).owner > FileOwner::kPackage)
      continue;
    const Bytecode bytecode(*python.layout, frame.code);
    const int from = depth == place.depth ? place.code.end : frame.instruction + 1;
    for (int at = 0; at < bytecode.size(); at = bytecode.Next(at)) {
      const char kind = bytecode.Kind(at);
      if (at < from || (kind != 'f' && kind != 'a' && kind != 'b')) continue;
      const EnclosingLoops around = LoopsAround(*python.layout, frame.code, at);
      if (around.count != 0 && around.loops[around.count - 1].begin >= from) return true;
    }
  }
  return false;
}

Text<256> RunningLoops::Describe(const LoopRecord& loop) const {
  const FrameRecord header = HeaderOf(loop);
  std::string_view file = catalog_.Text(header.file);
  file.remove_prefix(file.rfind('/') + 1);
  return Text<256>().Set(file, ":", header.position);
}

bool RunningLoops::IsNamed(const LoopRecord& loop) {
  const FrameRecord header = HeaderOf(loop);
  return header.position == settings_.loop_line &&
         IsSameFile(catalog_.Text(header.file), settings_.loop_file.view());
}

int64_t RunningLoops::PassesLeft(const LoopRecord& loop) {
  const std::optional<Place> place = Find(loop);
  if (!place || !place->code.is_for) return -1;
  const PythonStacks::LiveFrame& frame = stacks_.frame(place->depth);
  const int slot = FindIteratorSlot(frame, place->ordinal);
  const uintptr_t iterator = slot < 0 ? 0 : ReadProgress(frame, slot).iterator;
  return iterator == 0 ? -1 : ItemsLeft(iterator);
}

}  // namespace tfleak
