// What has happened so far, as the recorder keeps it: points, the changes between them, and the
// passes of loops that the points fell on. Coarsening drops points and with them every block that
// no remaining point sees, so the size follows what survives and not the time.
// Does not call malloc. Not thread safe.

#ifndef TFLEAK_CAPTURE_HISTORY_H_
#define TFLEAK_CAPTURE_HISTORY_H_

#include <cstdint>

#include "capture/catalog.h"
#include "capture/mapped.h"
#include "capture/records.h"

namespace tfleak {

// A sampled block's contribution to the estimate of its context.
struct Weight {
  uint64_t bytes = 0;
  float variance = 0;
};

class History {
 public:
  struct Change {
    uint32_t clock;  // Of the first point that shows it.
    uint32_t birth;
    uint32_t context;
    ChangeKind kind;
    int64_t bytes;
    double variance;
  };

  struct Mark {
    uint32_t clock;
    MarkRecord record;
  };

  // The step clock: the number that the next point will get. Blocks born now are stamped with it.
  uint32_t clock() const { return clock_; }

  void Born(uint32_t context, Weight weight);
  void Died(uint32_t context, uint32_t birth, Weight weight, bool collected) {
    Died(context, birth, weight, collected ? ChangeKind::kCollected : ChangeKind::kFreed);
  }
  void Died(uint32_t context, uint32_t birth, Weight weight, ChangeKind kind);
  void AddPoint(PointRecord point);
  void AddMark(MarkRecord mark) { marks_.Push({clock_ - 1, mark}); }
  void AddFailure(FailureRecord failure) { failures_.Push(failure); }

  // Whether a loop at `pass` needs a mark, given its last one.
  static bool MarkIsDue(uint64_t pass, uint64_t last_marked_pass);

  bool WantsCoarsening() const;
  // Keeps the last point, those of the latest failures, and the one at which each memory's live
  // bytes peaked. `loops[id - 1]` is the loop with that id. Without a catalog of the contexts, all
  // blocks are the host's.
  void Coarsen(const MappedVector<LoopRecord>& loops, const Catalog* catalog = nullptr);

  // Each is ordered by clock. The last changes may be waiting for their point.
  const MappedVector<PointRecord>& points() const { return points_; }
  const MappedVector<Change>& changes() const { return changes_; }
  const MappedVector<Mark>& marks() const { return marks_; }
  const MappedVector<FailureRecord>& failures() const { return failures_; }

 private:
  class LiveBytes;

  void Add(const Change& change);
  void ThinMarks(const MappedVector<LoopRecord>& loops, const LiveBytes& live);
  void ThinPoints(const LiveBytes& live);
  void MergeChanges();

  uint32_t clock_ = 1;
  MappedVector<PointRecord> points_;
  MappedVector<Change> changes_;
  MappedVector<Mark> marks_;
  MappedVector<FailureRecord> failures_;
  size_t settled_ = 0;  // Changes before this have their point.
  MappedIndex pending_;
  size_t points_kept_ = 0;
  size_t changes_kept_ = 0;
  uint64_t detail_ = 64;  // A series keeps between this many points and twice as many.
};

}  // namespace tfleak

#endif  // TFLEAK_CAPTURE_HISTORY_H_
