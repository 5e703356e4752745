#include "interpose/recording/python_stacks.h"

#include <algorithm>

#include "interpose/probes/python/code.h"
#include "interpose/probes/python/runtime.h"
#include "interpose/system/raw_memory.h"

namespace tfleak {
namespace {

constexpr size_t kLongestWalk = 1 << 16;
constexpr size_t kFrameBytes = 112;
constexpr uint8_t kFirstEntryOwner = 3;  // Frames that stand for a call from C.

int InstructionOf(const PythonLayout& layout, uintptr_t frame, uintptr_t code) {
  if (!layout.has_inline_frames()) {
    return Load<int>(frame + layout.frame_instruction) >> (layout.minor < 10 ? 1 : 0);
  }
  const uintptr_t offset = Load(frame + layout.frame_instruction) - code - layout.code_instructions;
  return offset / 2 < Load(code + kObjectSize) ? static_cast<int>(offset / 2) : -1;
}

uint64_t KeyOf(const PythonLayout& layout, uintptr_t code) {
  const uintptr_t lines = Load(code + layout.code_lines);
  return code + Load(code + layout.code_file) * 0x9e3779b1 +
         Load(code + layout.code_name) * 0x85ebca6b +
         (lines + Load<uint32_t>(code + layout.code_first_line)) * 0xc2b2ae3d +
         (Load(lines + kObjectSize) << 44);
}

}  // namespace

uint32_t PythonStacks::Current() {
  depth_ = 0;
  if (stopped_ || failed_ || python.layout == nullptr || !python.running()) return 0;
  Walk();
  uint64_t hash = 0;
  for (size_t i = 0; i < depth_; ++i) {
    hashes_[i] = hash =
        Mix(hash, frames_[i].code_key + (uint64_t{1} << 32 | 1) * frames_[i].instruction);
  }
  const size_t first_new_node = catalog_.Count<NodeRecord>() + 1;
  const uint32_t node = index_.Intern(
      hashes_, depth_, [&](size_t i) { return FrameId(frames_[i], frames_[i].instruction); });
  if (node >= first_new_node) NoteImports(first_new_node);
  return node;
}

void PythonStacks::Walk() {
  const PythonLayout& layout = *python.layout;
  const uintptr_t thread = AddressOf(python.this_thread_state());
  if (thread == 0) return;
  uintptr_t frame = Load(thread + layout.thread_frame);
  if (frame != 0 && layout.cframe_frame >= 0) {
    frame = careful_frames_ > 0 ? TryLoad(frame + layout.cframe_frame)
                                : Load(frame + layout.cframe_frame);
  }
  constexpr size_t kHalf = kMostFrames / 2;
  size_t count = 0;
  for (size_t steps = 0; frame != 0 && steps < kLongestWalk;
       frame = Load(frame + layout.frame_caller), ++steps) {
    failed_ = careful_frames_ > 0 &&
              !IsReadable(frame, layout.has_inline_frames() ? layout.frame_values : kFrameBytes);
    if (failed_) return;
    if (layout.minor >= 12 && Load<uint8_t>(frame + layout.frame_owner) >= kFirstEntryOwner)
      continue;
    const uintptr_t code = Load(frame + layout.frame_code) & ~uintptr_t{3};
    failed_ = careful_frames_ > 0 && !LooksLikeCode(code);
    if (failed_) return;
    // A frame that is being built or torn down may have no code.
    if (code == 0 || Load(code + kObjectType) != AddressOf(python.code_type)) continue;
    const int instruction = InstructionOf(layout, frame, code);
    if (instruction < 0) continue;
    frames_[count < kHalf ? count : kHalf + count % kHalf] = {frame, code, KeyOf(layout, code),
                                                              instruction};
    ++count;
  }
  if (count > kMostFrames)
    std::rotate(frames_ + kHalf, frames_ + kHalf + count % kHalf, frames_ + kMostFrames);
  depth_ = std::min(count, kMostFrames);
  std::reverse(frames_, frames_ + depth_);
}

bool PythonStacks::LooksLikeCode(uintptr_t code) {
  if (code == 0) return true;
  const PythonLayout& layout = *python.layout;
  const auto is = [](uintptr_t object, const void* type) {
    return TryLoad(object + kObjectType) == AddressOf(type);
  };
  --careful_frames_;
  return is(code, python.code_type) && is(Load(code + layout.code_file), python.string_type) &&
         is(Load(code + layout.code_name), python.string_type) &&
         is(Load(code + layout.code_lines), python.bytes_type);
}

uint32_t PythonStacks::FrameId(const LiveFrame& frame, int instruction) {
  const uint64_t key = Mix(frame.code_key, instruction);
  if (const uint32_t id = frame_ids_.Find(key)) return id;
  const PythonLayout& layout = *python.layout;
  instruction = CanonicalInstruction(layout, frame.code, instruction);
  const uint64_t canonical_key = Mix(frame.code_key, instruction);
  if (const uint32_t id = frame_ids_.Find(canonical_key)) {
    frame_ids_.Set(key, id);
    return id;
  }
  const uint32_t file = InternString(Load(frame.code + layout.code_file));
  const uint32_t function = InternString(Load(frame.code + layout.code_name));
  const int line = std::max(LineOf(layout, frame.code, instruction), 0);
  const uint32_t id = catalog_.Add(FrameRecord{0, file, function, static_cast<uint64_t>(line)});
  if (id == 0 || !sites_.Resize(id + 1)) return 0;
  sites_[id] = {static_cast<uint32_t>(Mix(0, frame.code_key) >> 32), instruction,
                OwnerOf(catalog_.Text(file))};
  frame_ids_.Set(key, id);
  frame_ids_.Set(canonical_key, id);
  return id;
}

uint32_t PythonStacks::InternString(uintptr_t string) {
  return catalog_.Intern(Utf8Of(*python.layout, string, text_, sizeof text_));
}

void PythonStacks::NoteImports(size_t first_new_node) {
  if (!imports_.Resize(catalog_.Count<NodeRecord>() + 1)) return;
  for (size_t id = first_new_node; id < imports_.size(); ++id) {
    const auto node = catalog_.Get<NodeRecord>(id);
    const FileOwner owner = SiteOf(node.frame).owner;
    const uint32_t outer = owner == FileOwner::kUser ? 0 : imports_[node.caller];
    imports_[id] = outer == 0 && owner == FileOwner::kImporter ? id : outer;
  }
}

bool PythonStacks::InImporter() {
  return std::any_of(frames_, frames_ + depth_, [&](const LiveFrame& frame) {
    return SiteOf(FrameId(frame, frame.instruction)).owner == FileOwner::kImporter;
  });
}

}  // namespace tfleak
