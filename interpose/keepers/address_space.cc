#include "interpose/keepers/address_space.h"

#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>

#include "interpose/system/loaded_module.h"
#include "interpose/system/raw_memory.h"
#include "interpose/system/system.h"

namespace tfleak {
namespace {

// A mapping this large, such as a sanitizer's shadow, is no heap, and takes seconds to look
// through.
constexpr uintptr_t kReservation = uintptr_t{1} << 40;

std::string_view TakeWord(std::string_view& line) {
  const std::string_view word = Before(line, ' ');
  line.remove_prefix(std::min(line.find_first_not_of(' ', word.size()), line.size()));
  return word;
}

uintptr_t ParseHex(std::string_view text) {
  uintptr_t value = 0;
  std::from_chars(text.data(), text.data() + text.size(), value, 16);
  return value;
}

int OpenToRead(const char* path) {
  return static_cast<int>(syscall(SYS_openat, AT_FDCWD, path, O_RDONLY));
}

}  // namespace

bool AddressSpace::Read() {
  constexpr size_t kMostText = 32 << 20;  // Mapped at once, so that it stays where it is listed.
  const int file = OpenToRead("/proc/self/maps");
  if (file < 0 || !text_.Resize(kMostText)) return false;
  size_t size = 0;
  for (int64_t count; (count = syscall(SYS_read, file, &text_[size], kMostText - size)) > 0;) {
    size += count;
  }
  syscall(SYS_close, file);
  AddOwnBytes(static_cast<int64_t>(size) - static_cast<int64_t>(kMostText));
  for (std::string_view rest(text_.begin(), size); !rest.empty(); rest = After(rest, "\n")) {
    AddLine(Before(rest, '\n'));
  }
  page_map_ = OpenToRead("/proc/self/pagemap");
  return !mappings_.empty();
}

void AddressSpace::AddLine(std::string_view line) {
  const std::string_view addresses = TakeWord(line);
  const std::string_view access = TakeWord(line);
  for (int skipped = 0; skipped < 3; ++skipped) TakeWord(line);
  Mapping mapping{{ParseHex(addresses), ParseHex(After(addresses, "-"))}, Kind::kConstant, line};
  if (access.size() != 4 || access[0] != 'r' || mapping.end - mapping.begin >= kReservation) return;
  const bool is_file = StartsWith(line, "/");
  const Mapping* previous =
      !mappings_.empty() && mappings_.back().end == mapping.begin ? &mappings_.back() : nullptr;
  if (access[3] == 's') {
    mapping.kind = Kind::kShared;
  } else if (access[1] != 'w') {
    if (!is_file) return;
  } else if (is_file) {
    if (!LoadedModule::Containing(mapping.begin)) return;
    mapping.kind = Kind::kStatic;
  } else {
    mapping.kind = line == "[heap]" ? Kind::kBreak : Kind::kAnonymous;
    // A module's zero-filled variables follow its others, and the kernel merges what comes next.
    if (previous != nullptr && previous->kind == Kind::kStatic) {
      if (const auto module = LoadedModule::Containing(previous->begin)) {
        const uintptr_t end = (module->end() + kPageBytes - 1) & ~(kPageBytes - 1);
        mappings_.back().end = mapping.begin = std::clamp(end, mapping.begin, mapping.end);
        if (mapping.begin == mapping.end) return;
      }
    }
  }
  const bool anonymous = mapping.kind == Kind::kAnonymous || mapping.kind == Kind::kBreak;
  if (anonymous && previous != nullptr && previous->kind == mapping.kind) {
    mappings_.back().end = mapping.end;
  } else {
    mappings_.Push(mapping);
  }
}

const AddressSpace::Mapping* AddressSpace::Find(uintptr_t address) const {
  const Mapping* found = std::partition_point(
      mappings_.begin(), mappings_.end(), [&](const Mapping& one) { return one.end <= address; });
  return found != mappings_.end() && found->Contains(address) ? found : nullptr;
}

bool AddressSpace::IsTouched(uintptr_t address) {
  constexpr uint64_t kPresentOrSwapped = uint64_t{3} << 62;
  const uintptr_t page = address / kPageBytes;
  if (page / kWindowPages != window_) {
    window_ = page / kWindowPages;
    std::fill_n(window_entries_, kWindowPages, kPresentOrSwapped);  // In case the read fails.
    syscall(SYS_pread64, page_map_, window_entries_, sizeof window_entries_,
            window_ * sizeof window_entries_);
  }
  return (window_entries_[page % kWindowPages] & kPresentOrSwapped) != 0;
}

}  // namespace tfleak
