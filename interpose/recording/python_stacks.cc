#include "interpose/recording/python_stacks.h"

#include <algorithm>
#include <utility>

#include "capture/hot_path.h"
#include "interpose/probes/python/code.h"
#include "interpose/probes/python/runtime.h"
#include "interpose/system/raw_memory.h"

namespace tfleak {
namespace {

constexpr size_t kLongestWalk = 1 << 16;
constexpr size_t kFrameBytes = 112;
constexpr uint8_t kFirstEntryOwner = 3;  // Frames that stand for a call from C.

inline int InstructionOf(const PythonLayout& layout, uintptr_t frame, uintptr_t code) {
  if (!layout.has_inline_frames()) {
    return Load<int>(frame + layout.frame_instruction) >> (layout.minor < 10 ? 1 : 0);
  }
  const uintptr_t offset = Load(frame + layout.frame_instruction) - code - layout.code_instructions;
  return offset / 2 < Load(code + kObjectSize) ? static_cast<int>(offset / 2) : -1;
}

// Tells a code object from an earlier one at its address, with loads from one or two cache lines.
uint32_t GlanceAt(const PythonLayout& layout, uintptr_t code) {
  return static_cast<uint32_t>(Load(code + layout.code_file) + 3 * Load(code + layout.code_name) +
                               5 * Load(code + layout.code_lines) +
                               Load<uint32_t>(code + layout.code_first_line));
}

uint64_t KeyOf(const PythonLayout& layout, uintptr_t code) {
  const uintptr_t lines = Load(code + layout.code_lines);
  // The table of lines is seldom in the cache, so the code's own size serves where it has one.
  const uintptr_t size = Load((layout.has_inline_frames() ? code : lines) + kObjectSize);
  return code + Load(code + layout.code_file) * 0x9e3779b1 +
         Load(code + layout.code_name) * 0x85ebca6b +
         (lines + Load<uint32_t>(code + layout.code_first_line)) * 0xc2b2ae3d + (size << 44);
}

}  // namespace

inline bool PythonStacks::CanWalk() const {
  return !stopped_ && !failed_ && python.layout != nullptr && python.running();
}

TFLEAK_HOT uint64_t PythonStacks::HashFrames() {
  if (TFLEAK_RARELY(careful_frames_ > 0 || !CanWalk())) return 0;
  uint64_t hash = 0;
  ForEachFrame<false>([&](const Seen& seen) {
    const uint64_t site = uint64_t{seen.glance} << 32 | static_cast<uint32_t>(seen.instruction);
    hash = StackIndex::Extend(
        hash, seen.frame * 0x9e3779b1 + seen.code * 0x85ebca6b + site * 0xd6e8feb86659fd93);
  });
  return hash;
}

TFLEAK_HOT uint32_t PythonStacks::Current(Use use) {
  const size_t last_depth = std::exchange(depth_, 0);
  if (TFLEAK_RARELY(!CanWalk())) return 0;
  const size_t count = careful_frames_ > 0 ? WalkCarefully() : Walk<false>();
  // Most of a stack is that of the last call, whose keys and hashes still hold.
  const Seen* const outermost = seen_ + count - 1;
  size_t same = 0;
  for (const size_t most = std::min(count, last_depth); same < most; ++same) {
    const Seen& now = *(outermost - same);
    LiveFrame& last = frames_[same];
    if (now.code != last.code || now.instruction != last.instruction ||
        now.glance != glances_[same])
      break;
    last.frame = now.frame;
  }
  depth_ = count;
  const bool is_full = index_.full();  // Then the last node may be that of a cut stack.
  if (same == count && count == last_depth && !is_full) return count == 0 ? 0 : last_node_;
  uint64_t hash = same == 0 ? 0 : hashes_[same - 1];
  for (size_t i = same; i < count; ++i) {
    const Seen& now = *(outermost - i);
    frames_[i] = {now.frame, now.code, KeyOf(*python.layout, now.code), now.instruction};
    glances_[i] = now.glance;
    hashes_[i] = hash =
        StackIndex::Extend(hash, frames_[i].code_key + (uint64_t{1} << 32 | 1) * now.instruction);
  }
  if (TFLEAK_RARELY(is_full && count != 0 && !index_.Has(hash))) InternUsersFrames();
  return last_node_ = Intern(depth_, use == kCall ? StackIndex::kQuarter : StackIndex::kNone);
}

inline uint32_t PythonStacks::Intern(size_t depth, StackIndex::Reserve reserve) {
  const size_t first_new_node = catalog_.Count<NodeRecord>() + 1;
  const uint32_t node = index_.Intern(
      hashes_, depth, [&](size_t i) { return FrameId(frames_[i], frames_[i].instruction); },
      reserve);
  if (node >= first_new_node) NoteImports(first_new_node);
  return node;
}

// As far as the frame that the innermost of them calls, which shows an import. A recursion has no
// end of stacks, so the last of the room is for those that lie outside any.
void PythonStacks::InternUsersFrames() {
  const LiveFrame* first = nullptr;
  bool recurs = false;
  size_t end = 0;
  size_t end_before_recursion = 0;
  for (size_t i = 0; i < depth_; ++i) {
    const LiveFrame* const frame = frames_ + i;
    const auto is_same = [&](const LiveFrame& one) { return one.code == frame->code; };
    recurs = recurs || (first != nullptr && std::any_of(first, frame, is_same));
    if (SiteOf(FrameId(*frame, frame->instruction)).owner != FileOwner::kUser) continue;
    if (first == nullptr) first = frame;
    end = std::min(i + 2, depth_);
    if (!recurs) end_before_recursion = end;
  }
  Intern(end_before_recursion, StackIndex::kHalf);
  Intern(end, StackIndex::kQuarter);
}

size_t PythonStacks::WalkCarefully() { return Walk<true>(); }

// Innermost first.
template <bool kCareful, typename Visit>
void PythonStacks::ForEachFrame(Visit visit) {
  const uintptr_t thread = AddressOf(python.this_thread_state());
  if (thread == 0) return;
  // Copies, which the compiler need not load again after each store.
  const PythonLayout layout = *python.layout;
  const uintptr_t code_type = AddressOf(python.code_type);
  uintptr_t frame = Load(thread + layout.thread_frame);
  if (frame != 0 && layout.cframe_frame >= 0)
    frame = kCareful ? TryLoad(frame + layout.cframe_frame) : Load(frame + layout.cframe_frame);
  for (size_t steps = 0; frame != 0 && steps < kLongestWalk;
       frame = Load(frame + layout.frame_caller), ++steps) {
    const bool careful = kCareful && careful_frames_ > 0;
    if (careful &&
        !IsReadable(frame, layout.has_inline_frames() ? layout.frame_values : kFrameBytes)) {
      failed_ = true;
      return;
    }
    if (layout.minor >= 12 && Load<uint8_t>(frame + layout.frame_owner) >= kFirstEntryOwner)
      continue;
    const uintptr_t code = Load(frame + layout.frame_code) & ~uintptr_t{3};
    if (careful && !LooksLikeCode(code)) {
      failed_ = true;
      return;
    }
    // A frame that is being built or torn down may have no code.
    if (TFLEAK_RARELY(code == 0 || Load(code + kObjectType) != code_type)) continue;
    const int instruction = InstructionOf(layout, frame, code);
    if (TFLEAK_USUALLY(instruction >= 0))
      visit(Seen{frame, code, GlanceAt(layout, code), instruction});
  }
}

// Fills `seen_`, innermost first, and returns how many there are.
template <bool kCareful>
size_t PythonStacks::Walk() {
  constexpr size_t kHalf = kMostFrames / 2;
  size_t count = 0;
  ForEachFrame<kCareful>([&](const Seen& seen) {
    seen_[count < kMostFrames ? count : kHalf + count % kHalf] = seen;
    ++count;
  });
  if (kCareful && failed_) return 0;
  if (TFLEAK_RARELY(count > kMostFrames))
    std::rotate(seen_ + kHalf, seen_ + kHalf + count % kHalf, seen_ + kMostFrames);
  return std::min(count, kMostFrames);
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
  // After an attach, Keras's frames come before the first that shows where TensorFlow is.
  if (NoteTensorFlowFolder(catalog_.Text(file))) {
    for (uint32_t older = 1; older < id; ++older)
      sites_[older].owner = OwnerOf(catalog_.Text(catalog_.Get<FrameRecord>(older).file));
  }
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
