// The file that one search for keepers leaves beside the capture; docs/keepers.md describes it.
//
// It has the framing of a capture, and these records: a SearchRecord, and then texts, links and
// samples. Texts and links are numbered from 1 in the order of the file, and refer only to earlier
// ones; 0 means none. The links form a forest, in which each sample hangs from the end of its path.

#ifndef TFLEAK_CAPTURE_SEARCHES_RECORDS_H_
#define TFLEAK_CAPTURE_SEARCHES_RECORDS_H_

#include <cstdint>
#include <string_view>

namespace tfleak {

// The searches of `a.tfleak` are `a.0.keepers`, `a.1.keepers` and so on.
inline constexpr std::string_view kCaptureExtension = ".tfleak";
inline constexpr std::string_view kSearchExtension = ".keepers";
inline constexpr uint32_t kMostSearchFiles = 24;
inline constexpr uint32_t kMostSearchLinks = 300000;
inline constexpr uint32_t kMostSearchSamples = 30000;
inline constexpr uint32_t kLongestSearchText = 1024;
inline constexpr uint32_t kDeepestSearchLink = 96;

// The first half of the files keeps the first searches, and the second half the latest.
constexpr uint32_t FileOfSearch(uint32_t number) {
  constexpr uint32_t kHalf = kMostSearchFiles / 2;
  return number < kHalf ? number : kHalf + number % kHalf;
}

struct SearchRecord {
  uint32_t clock = 0;       // Of the point that was measured as the search began.
  uint32_t samples = 0;     // In the file.
  uint64_t blocks = 0;      // In the heap.
  uint64_t cpu_nanos = 0;   // That the search took.
  uint64_t peak_bytes = 0;  // Of its own tables.

  static constexpr uint8_t kType = 64;
  template <typename Visitor>
  void Fields(Visitor& visit) {
    visit(clock, samples, blocks, cpu_nanos, peak_bytes);
  }
};

struct TextRecord {
  std::string_view text;

  static constexpr uint8_t kType = 65;
  template <typename Visitor>
  void Fields(Visitor& visit) {
    visit(text);
  }
};

// How the search came to a block.
enum class LinkKind : uint8_t {
  // From a parent.
  kNamed,     // An attribute, a key or an index. The name is written as in Python: ".model".
  kItem,      // An item or a key of a list, a dict, a set or a deque.
  kInternal,  // Any other reference that a Python object reports.
  kPointer,   // A word that points to the start of the block.
  kInterior,  // A word that points well inside it, as stale ones often do.
  // Roots.
  kUserVariable,     // `scope` is the function, if it is a local.
  kLibraryVariable,  // `scope` is the module, or the function.
  kTemporary,        // On the value stack of the function `scope`.
  kGarbage,          // On a reference cycle that no root reaches.
  kStaticData,       // A static variable of the module `file` points to it.
  kOtherMemory,      // A thread's stack or storage, or a mapping, points to it.
};

constexpr bool IsRoot(LinkKind kind) { return kind >= LinkKind::kUserVariable; }

// A block or a Python object, and the reference by which the search first came to it.
struct LinkRecord {
  uint32_t parent = 0;
  LinkKind kind = LinkKind::kNamed;
  uint32_t name = 0;
  uint32_t type = 0;  // Of a native block, its mangled RTTI name, or none.
  bool is_python = false;
  uint64_t items = 0;       // A container's length plus 1, or else 0.
  uint64_t most_items = 0;  // Its limit plus 1, or else 0.
  uint32_t scope = 0;  // Of a root; or the suspended function whose local this is, with its file.
  uint32_t file = 0;
  // If not 0, this is no block of its own, but one more reference to that root. For kGarbage it is
  // the reference that closes the cycle.
  uint32_t leads_to = 0;

  static constexpr uint8_t kType = 66;
  template <typename Visitor>
  void Fields(Visitor& visit) {
    visit(parent, kind, name, type, is_python, items, most_items, scope, file, leads_to);
  }
};

struct SampleRecord {
  uint32_t link = 0;          // 0 if no path was found.
  bool unreferenced = false;  // With no link: all memory was searched, and nothing points to it.
  uint32_t context = 0;       // ContextRecord::id.
  uint32_t birth = 0;         // The clock of the first point after it was made.
  uint64_t bytes = 0;         // What it stands for.

  static constexpr uint8_t kType = 67;
  template <typename Visitor>
  void Fields(Visitor& visit) {
    visit(link, unreferenced, context, birth, bytes);
  }
};

}  // namespace tfleak

#endif  // TFLEAK_CAPTURE_SEARCHES_RECORDS_H_
