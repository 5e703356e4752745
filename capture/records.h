// The capture format, which docs/capture.md describes.
//
// A file is kMagic, a 32-bit version and chunks. A chunk is a 32-bit length, a 32-bit checksum and
// whole records. A record is its type, its length and its fields: LEB128 numbers, and strings with
// a length. A reader skips unknown types and trailing fields and takes missing fields as zero, so
// appending either needs no new version.
//
// Definitions (strings, modules, frames, nodes, dataset ops, stages, contexts) are numbered from 1
// in the order of the file, each kind by itself, and refer only to earlier ones. 0 means none.

#ifndef TFLEAK_CAPTURE_RECORDS_H_
#define TFLEAK_CAPTURE_RECORDS_H_

#include <cstdint>
#include <string_view>

#include "capture/module.h"

namespace tfleak {

inline constexpr std::string_view kMagic = "tfleak\r\n";
inline constexpr uint32_t kFormatVersion = 1;

constexpr uint32_t Checksum(std::string_view chunk) {
  const uint64_t hash = Fingerprint(chunk);
  return static_cast<uint32_t>(hash ^ (hash >> 32));
}

// Each record lists its fields once, in file order, for the writer and the reader alike.
#define TFLEAK_RECORD(type, ...)         \
  static constexpr uint8_t kType = type; \
  template <typename Visitor>            \
  void Fields(Visitor& visit) {          \
    visit(__VA_ARGS__);                  \
  }

struct HeaderRecord {
  uint32_t pid = 0;
  uint32_t parent_pid = 0;
  uint64_t start_unix_nanos = 0;
  std::string_view host;
  std::string_view run;
  std::string_view root;
  std::string_view rank;
  std::string_view directory;
  std::string_view command;  // Each argument ends with a zero byte.
  std::string_view allocator;
  std::string_view python_version;
  uint64_t sample_bytes = 0;
  uint64_t memory_limit = 0;
  TFLEAK_RECORD(1, pid, parent_pid, start_unix_nanos, host, run, root, rank, directory, command,
                allocator, python_version, sample_bytes, memory_limit)
};

enum class NoteKind : uint8_t {
  kWarning,
  kTensorFlowVersion,
  kRank,
  kRun,
  kBlindSpot,     // A warning that some memory goes unseen, so that no growth proves nothing.
  kCollectorOff,  // A warning that a collection was due, but the job had disabled them.
  kNoKeepers,     // Why a search for keepers was not made, or gave nothing.
  kAttached,      // A warning that the recording began in a job that was under way.
  kSearchBegun,   // Has no text. The first search for keepers was started.
};

// Something learnt after the header was written.
struct NoteRecord {
  NoteKind kind = NoteKind::kWarning;
  uint32_t text = 0;
  TFLEAK_RECORD(2, kind, text)
};

struct StringRecord {
  std::string_view text;
  TFLEAK_RECORD(3, text)
};

struct ModuleRecord {
  uint32_t path = 0;
  uint32_t build_id = 0;
  uint64_t head_size = 0;
  uint64_t head_hash = 0;
  TFLEAK_RECORD(4, path, build_id, head_size, head_hash)
};

// Native if it has a module, else Python.
struct FrameRecord {
  uint32_t module = 0;
  uint32_t file = 0;
  uint32_t function = 0;
  uint64_t position = 0;  // An ELF address inside the call instruction, or a line.
  TFLEAK_RECORD(5, module, file, function, position)
};

// A stack: its innermost frame and the stack of the caller. In the file `caller` is the distance
// back from this node, which is usually 1.
struct NodeRecord {
  uint32_t caller = 0;
  uint32_t frame = 0;
  TFLEAK_RECORD(6, caller, frame)
};

// A call such as `dataset.shuffle(...)`.
struct DatasetOpRecord {
  uint32_t input = 0;
  uint32_t op = 0;
  uint32_t stack = 0;
  TFLEAK_RECORD(7, input, op, stack)
};

// A running tf.data iterator.
struct StageRecord {
  uint32_t path = 0;     // "Iterator::Root::Prefetch::BatchV2".
  uint32_t dataset = 0;  // The last op of its pipeline, where that is known.
  TFLEAK_RECORD(8, path, dataset)
};

enum class Domain : uint8_t {
  kHeap,           // malloc and new.
  kPythonSmall,    // pymalloc's own blocks.
  kPythonLarge,    // Blocks that pymalloc passes on to malloc.
  kPool,           // A block of a BFC pool in host memory.
  kDevice,         // A block of a BFC pool elsewhere.
  kPoolReserve,    // What a pool takes for itself: resident regions, and bookkeeping.
  kMapping,        // The resident part of a private anonymous mapping.
  kSharedMapping,  // The same of a shared one, which the kernel counts with files.
  kUntouched,      // The part of a large block that was never written. The block has it too.
};

// All that is known of where a block was made.
struct ContextRecord {
  Domain domain = Domain::kHeap;
  uint32_t python = 0;
  uint32_t native = 0;  // Up to the innermost Python frame.
  uint32_t op = 0;      // Of the running kernel, or else of the eager call in progress.
  uint32_t node = 0;    // Only while a kernel runs.
  uint32_t stage = 0;
  uint32_t pool = 0;
  uint32_t id = 0;  // The recorder's own number for it, which outlasts a rewrite of the file.
  TFLEAK_RECORD(9, domain, python, native, op, node, stage, pool, id)
};

enum class ChangeKind : uint8_t { kBorn, kFreed, kCollected };
// The two ends of pages in Domain::kUntouched.
inline constexpr ChangeKind kPagesWritten = ChangeKind::kFreed;
inline constexpr ChangeKind kPagesFreed = ChangeKind::kCollected;

// Blocks of one context that appeared or vanished since the last point; the next point is the
// first to show it. Blocks that lived between two points only are never written.
struct ChangeRecord {
  ChangeKind kind = ChangeKind::kBorn;
  uint32_t context = 0;
  uint32_t age = 0;        // The next point's clock less the clock at their birth.
  uint64_t bytes = 0;      // The estimate: samples times their weights.
  uint64_t deviation = 0;  // Its standard deviation.
  TFLEAK_RECORD(10, kind, context, age, bytes, deviation)
};

enum class PointKind : uint8_t {
  kOrdinary,
  kCollected,       // A full Python collection has just ended.
  kScriptEnd,       // The program is done and has not begun to tear down.
  kFinalCollected,  // The full collection after kScriptEnd has just ended.
  kTornDown,        // The interpreter is gone.
};

// A moment at which everything was measured.
struct PointRecord {
  uint32_t clock = 0;  // The step clock: only counts up, and has gaps once history is coarsened.
  PointKind kind = PointKind::kOrdinary;
  uint64_t nanos = 0;  // Since the start.
  uint64_t rss = 0;
  uint64_t file_rss = 0;
  uint64_t own = 0;             // The recorder's share of `rss`.
  uint64_t allocator_free = 0;  // The allocator's latest figure for what it holds free.
  uint64_t python_arenas = 0;
  uint64_t steps = 0;  // Calls into TensorFlow so far.
  uint64_t graphs_made = 0;
  uint64_t graphs_deleted = 0;
  uint64_t ops_made = 0;
  uint64_t peak_rss = 0;
  uint64_t sample_bytes = 0;   // The mean gap between samples of blocks up to 16 KiB, as it is now.
  uint64_t updates = 0;        // Kernels so far that may have changed a variable.
  uint64_t disk_rss = 0;       // The part of `file_rss` that is on a disk; 0 if it is not known.
  uint64_t address_space = 0;  // The size of all mappings.
  TFLEAK_RECORD(11, clock, kind, nanos, rss, file_rss, own, allocator_free, python_arenas, steps,
                graphs_made, graphs_deleted, ops_made, peak_rss, sample_bytes, updates, disk_rss,
                address_space)
};

enum class LoopKind : uint8_t {
  kUser,      // In the user's code, or in library code that calls it from the outside.
  kLibrary,   // In library code that the user's code calls.
  kImplicit,  // Calls that repeat with no Python loop around them; `stack` is what they share.
  kMarks,     // tfleak_step().
  kRequest,   // Calls into the user's code from a library's loop or threads, as by a server.
  kCell,      // The cells that IPython or Jupyter runs.
};

// The state of a loop. A later record with the same id replaces it.
struct LoopRecord {
  uint32_t id = 0;
  uint32_t parent = 0;  // The loop around it; a smaller id.
  LoopKind kind = LoopKind::kUser;
  uint32_t stack = 0;  // Ends with the line of the `for` or `while`.
  uint32_t name = 0;   // Of marks.
  uint64_t passes = 0;
  uint64_t entries = 0;
  uint64_t nanos = 0;  // Spent inside it.
  TFLEAK_RECORD(12, id, parent, kind, stack, name, passes, entries, nanos)
};

// The last point was the beginning of this pass, counted from 1.
struct MarkRecord {
  uint32_t loop = 0;
  uint64_t pass = 0;
  TFLEAK_RECORD(13, loop, pass)
};

// How many elements a stage has produced so far.
struct StageCountRecord {
  uint32_t stage = 0;
  uint64_t elements = 0;
  // The stage's first iterators, which later ones have replaced, and their part of `elements`.
  uint64_t past_iterators = 0;
  uint64_t past_elements = 0;
  TFLEAK_RECORD(14, stage, elements, past_iterators, past_elements)
};

// The state of a pool. A later record with the same name replaces it.
struct PoolRecord {
  uint32_t name = 0;      // As in ContextRecord::pool.
  uint64_t limit = 0;     // The most that it may hand out; 0 if unknown.
  uint64_t reserved = 0;  // What it has taken from the device, which is what nvidia-smi shows.
  TFLEAK_RECORD(16, name, limit, reserved)
};

// A request for memory that got none.
struct FailureRecord {
  uint32_t clock = 0;  // Of the point that was measured as it failed. That point is never thinned.
  uint32_t context = 0;  // Where it was asked for. Its domain and pool say which memory.
  uint64_t requested = 0;
  uint64_t limit = 0;  // These three are the pool's at that moment; 0 if unknown.
  uint64_t in_use = 0;
  uint64_t largest_free = 0;
  TFLEAK_RECORD(17, clock, context, requested, limit, in_use, largest_free)
};

// A line of a notebook's cell that some frame names. No file holds a cell, so the capture does. Of
// several records for one file, the last gives its number.
struct CellLineRecord {
  uint32_t file = 0;    // As in FrameRecord.
  uint32_t number = 0;  // The 4 of In[4]; 0 if unknown.
  uint64_t line = 0;
  uint32_t text = 0;
  TFLEAK_RECORD(18, file, number, line, text)
};

enum class EndKind : uint8_t {
  kNone,  // Takes back kExec, after an exec that failed.
  kExit,  // `value` is the status.
  kExec,
  kStopped,      // `value` is TFLEAK_STOP_AFTER.
  kInterrupted,  // By Ctrl-C, which Python turns back into a signal.
  kDetached,     // `tfleak attach` has ended the recording, and the job runs on.
};

struct EndRecord {
  EndKind kind = EndKind::kNone;
  uint64_t value = 0;
  uint32_t loop = 0;  // With kStopped, the loop that was counted.
  TFLEAK_RECORD(15, kind, value, loop)
};

#undef TFLEAK_RECORD

}  // namespace tfleak

#endif  // TFLEAK_CAPTURE_RECORDS_H_
