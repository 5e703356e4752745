#include "report/analysis/stacks.h"

#include <algorithm>
#include <climits>
#include <map>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "capture/python_files.h"

namespace tfleak {
namespace {

// Names are copied into each frame, so a capture's worth of them must stay small.
constexpr size_t kLongestName = 400;

std::string Shortened(std::string_view text) {
  return std::string(text.size() <= kLongestName ? text : text.substr(text.size() - kLongestName));
}

bool IsSystemLibrary(const std::string& module) {
  constexpr const char* kPrefixes[] = {"libc.so", "libc-", "libstdc++.", "libc++.", "ld-linux"};
  return std::any_of(std::begin(kPrefixes), std::end(kPrefixes),
                     [&](const char* prefix) { return absl::StartsWith(module, prefix); });
}

}  // namespace

Stacks::Stacks(const Capture& capture, Symbolizer& symbolizer)
    : capture_(capture),
      symbolizer_(symbolizer),
      frames_(capture.frames.size()),
      nodes_(capture.nodes.size()) {
  NameFrames();
  SummariseNodes();
}

void Stacks::NameFrames() {
  std::map<uint32_t, std::vector<uint32_t>> frames_of_module;
  for (uint32_t i = 1; i < frames_.size(); ++i) {
    const FrameRecord& record = capture_.frames[i];
    if (record.module != 0) {
      frames_of_module[record.module].push_back(i);
      continue;
    }
    frames_[i].file = Shortened(capture_.strings[record.file]);
    frames_[i].function = Shortened(capture_.strings[record.function]);
    frames_[i].line = static_cast<int>(std::min<uint64_t>(record.position, INT_MAX / 2));
  }
  for (const auto& [number, members] : frames_of_module) {
    const ModuleRecord& record = capture_.modules[number];
    const Module module{capture_.strings[record.path], capture_.strings[record.build_id],
                        record.head_size, record.head_hash};
    std::vector<uint64_t> addresses;
    addresses.reserve(members.size());
    for (const uint32_t frame : members) addresses.push_back(capture_.frames[frame].position);
    ModuleSymbols found = symbolizer_.Resolve(module, addresses);
    if (!found.warning.empty()) warnings_.push_back(std::move(found.warning));
    const std::string name = Shortened(module.path.substr(module.path.rfind('/') + 1));
    for (size_t i = 0; i < members.size(); ++i) {
      Symbol& symbol = found.symbols[i];
      frames_[members[i]] = {std::move(symbol.function), std::move(symbol.file), symbol.line, name};
    }
  }
}

void Stacks::SummariseNodes() {
  std::vector<Clues> clues(frames_.size());
  std::vector<FileOwner> owners(frames_.size(), FileOwner::kFramework);
  for (size_t i = 1; i < frames_.size(); ++i) {
    const Frame& frame = frames_[i];
    const bool native = capture_.frames[i].module != 0;
    clues[i] = native ? NativeClues(frame.function, frame.module)
                      : PythonClues(frame.function, frame.file);
    if (!native) owners[i] = OwnerOf(frame.file);
    // A console script only starts the package that is the program.
    if (absl::StrContains(frame.file, "/bin/") && !absl::EndsWith(frame.file, ".py"))
      owners[i] = FileOwner::kFramework;
  }
  for (size_t i = 1; i < nodes_.size(); ++i) {
    const NodeRecord& record = capture_.nodes[i];
    Frame& frame = frames_[record.frame];
    Node& node = nodes_[i] = nodes_[record.caller];
    FileOwner owner = owners[record.frame];
    // Libraries compile helpers from strings too; only `python -c` begins with one.
    if (frame.file == "<string>" && record.caller != 0 &&
        frames_[node.user_frame].file != frame.file)
      owner = FileOwner::kFramework;
    node.clues |= clues[record.frame];
    if (owner == FileOwner::kUser) node.user_frame = record.frame;
    if (owner == FileOwner::kPackage) node.package_frame = record.frame;
    frame.user |= owner == FileOwner::kUser;
    node.scope.Enter(owners[record.frame], frame.function);
    node.is_import = owner == FileOwner::kImporter || (node.is_import && owner != FileOwner::kUser);
  }
}

std::vector<uint32_t> Stacks::FrameNumbers(uint32_t stack) const {
  std::vector<uint32_t> numbers;
  for (; stack != 0; stack = capture_.nodes[stack].caller)
    numbers.push_back(capture_.nodes[stack].frame);
  return numbers;
}

std::vector<Frame> Stacks::Frames(uint32_t stack) const {
  std::vector<Frame> frames;
  for (const uint32_t number : FrameNumbers(stack)) frames.push_back(frames_[number]);
  return frames;
}

uint32_t Stacks::UserFrame(uint32_t stack) const {
  return nodes_[stack].user_frame != 0 ? nodes_[stack].user_frame : nodes_[stack].package_frame;
}

std::optional<Location> Stacks::LocationOf(uint32_t stack) const {
  const uint32_t number = UserFrame(stack);
  if (number == 0) return std::nullopt;
  return Location{frames_[number].file, frames_[number].line};
}

SourceExcerpt Stacks::SourceAt(const Location& location) const {
  const std::string path =
      absl::StartsWith(location.file, "/")
          ? location.file
          : absl::StrCat(std::string(capture_.header.directory), "/", location.file);
  SourceLines found = symbolizer_.Source(
      path, location.line, static_cast<int64_t>(capture_.header.start_unix_nanos / 1000000000));
  return {found.first_line, std::move(found.lines)};
}

const Frame* Stacks::Requester(uint32_t native_stack) const {
  for (; native_stack != 0; native_stack = capture_.nodes[native_stack].caller) {
    const Frame& frame = frames_[capture_.nodes[native_stack].frame];
    if (!IsSystemLibrary(frame.module)) return &frame;
  }
  return nullptr;
}

}  // namespace tfleak
