// Keeps a process's capture file in step with its catalog and history: it appends what is new, and
// rewrites the file whenever history has been coarsened. Runs inside the recorded process, so it
// does not call malloc. Not thread safe, but Write, AppendLastWords and file() share nothing with
// the other methods except Encode, so one thread may write while others go on recording.

#ifndef TFLEAK_CAPTURE_WRITER_H_
#define TFLEAK_CAPTURE_WRITER_H_

#include <cstdint>
#include <string_view>

#include "capture/capture_file.h"
#include "capture/catalog.h"
#include "capture/encoder.h"
#include "capture/history.h"
#include "capture/hot_path.h"

namespace tfleak {

class Writer {
 public:
  // The header's strings must outlive the writer. No file is made before the first Sync.
  Writer(const HeaderRecord& header, std::string_view folder, std::string_view name);

  Catalog& catalog() { return catalog_; }
  History& history() { return history_; }

  // Gives the loop its id, or returns 0.
  uint32_t AddLoop(LoopRecord loop);
  const MappedVector<LoopRecord>& loops() const { return loops_; }
  // The next Sync writes the loop again. The reference is valid until AddLoop.
  LoopRecord& UpdateLoop(uint32_t id) {
    if (TFLEAK_RARELY(!loop_is_stale_[id - 1])) loop_is_stale_[id - 1] = stale_loops_.Push(id);
    return loops_[id - 1];
  }

  // A repeated note is dropped.
  TFLEAK_RARE void Note(NoteKind kind, std::string_view text);
  void AddCellLine(CellLineRecord line) { cell_lines_.Push(line); }
  // Dataset ops are written at once: which stage they belong to is worked out offline.
  void AddDatasetOp(uint32_t op);
  void SetStageCount(StageCountRecord count);
  // A repeated state is dropped.
  void SetPool(PoolRecord pool);
  void SetEnd(EndRecord end);

  // Encodes everything up to the last point as one batch, with no I/O. Returns false, and does
  // nothing, if the last batch still waits because the job had no descriptor to spare.
  bool Encode(bool compact = false);
  // Puts the batch in the file. Returns 0 or an errno value. After an error the file is as the last
  // batch left it, and only AppendLastWords may follow.
  int Write();
  int Sync(bool compact = false) {
    Encode(compact);
    return Write();
  }

  // Adds the end, and a warning unless it is empty, if there is room for so little.
  void AppendLastWords(std::string_view warning, EndRecord end);

  CaptureFile& file() { return file_; }

 private:
  // How much of each list is in the file.
  struct Written {
    size_t notes = 0;
    size_t cell_lines = 0;
    size_t failures = 0;
    bool pools = false;
    size_t dataset_ops = 0;
    size_t points = 0;
    size_t changes = 0;
    size_t marks = 0;
    bool end = false;
  };

  struct Batch {
    std::string_view bytes;  // In the encoder.
    bool replaces_file = false;
    bool incomplete = false;  // A dropped record would shift the numbers of later definitions.
    uint32_t strings = 0;     // In the file, once this is written.
  };

  struct StageCount {
    StageCountRecord record;
    uint64_t written;  // The elements in the file.
  };

  void EncodeFromStart();
  int WriteBatch();
  void EncodeStates();
  void EncodePoint(const PointRecord& point);

  HeaderRecord header_;
  Catalog catalog_;
  History history_;
  MappedVector<NoteRecord> notes_;
  MappedVector<CellLineRecord> cell_lines_;
  MappedVector<PoolRecord> pools_;
  MappedVector<uint32_t> dataset_ops_;
  MappedVector<StageCount> stage_counts_;
  MappedVector<LoopRecord> loops_;
  MappedVector<bool> loop_is_stale_;
  MappedVector<uint32_t> stale_loops_;
  EndRecord end_;
  Written written_;
  uint64_t size_when_rewritten_ = 0;
  uint64_t size_when_synced_ = 0;
  uint32_t strings_when_synced_ = 0;
  Encoder encoder_;
  Batch batch_;
  CaptureFile file_;
};

}  // namespace tfleak

#endif  // TFLEAK_CAPTURE_WRITER_H_
