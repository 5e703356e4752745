// Reads one process's capture, which may be cut short, damaged or still growing.

#ifndef TFLEAK_CAPTURE_READER_H_
#define TFLEAK_CAPTURE_READER_H_

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "capture/records.h"

namespace tfleak {

// Beyond these a capture counts as damaged. The recorder stays well inside them.
inline constexpr uint64_t kMaxCaptureBytes = uint64_t{1} << 30;
inline constexpr uint64_t kMaxRecords = 1 << 25;
inline constexpr uint32_t kMaxStackDepth = 512;
inline constexpr uint32_t kMaxLoops = 1 << 16;
inline constexpr uint32_t kMaxPoints = 1 << 16;

// Every number that refers to a definition is in range, and element 0 of each list of definitions
// is an empty one that stands for none.
struct Capture {
  // `birth` and `point` index `points`: the first that shows the blocks, and the first that shows
  // this change.
  struct Change {
    ChangeKind kind;
    uint32_t context;
    uint32_t birth;
    uint32_t point;
    double bytes;
    double variance;
  };

  struct Mark {
    uint32_t loop;
    uint32_t point;
    uint64_t pass;
  };

  std::shared_ptr<const std::string> bytes;  // What the string views point into.
  HeaderRecord header;
  std::vector<NoteRecord> notes;
  std::vector<std::string_view> strings{1};
  std::vector<ModuleRecord> modules{1};
  std::vector<FrameRecord> frames{1};
  std::vector<NodeRecord> nodes{1};  // `caller` is the caller's number.
  std::vector<DatasetOpRecord> dataset_ops{1};
  std::vector<StageRecord> stages{1};
  std::vector<StageCountRecord> stage_counts{1};  // Indexed like `stages`.
  std::vector<ContextRecord> contexts{1};
  std::vector<LoopRecord> loops;  // `loops[id - 1]`; those never written have no passes.
  std::vector<PointRecord> points;
  std::vector<Change> changes;    // Ordered by point.
  std::vector<Change> untouched;  // Likewise. Those in Domain::kUntouched are here alone.
  std::vector<Mark> marks;        // Ordered by point.
  std::vector<PoolRecord> pools;
  std::vector<FailureRecord> failures;  // Oldest first.
  std::vector<CellLineRecord> cell_lines;
  EndRecord end;
  bool running = false;
  std::string damage;  // Why reading stopped early, if it did.
};

// Keeps all that precedes any damage. Fails if not even the header can be read, or if the format is
// newer than this reader. Time and memory are linear in the size.
absl::StatusOr<Capture> ParseCapture(std::string bytes);
absl::StatusOr<Capture> ReadCapture(const std::string& path);

}  // namespace tfleak

#endif  // TFLEAK_CAPTURE_READER_H_
