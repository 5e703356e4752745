#include "capture/writer.h"

#include <algorithm>
#include <cerrno>
#include <cmath>

namespace tfleak {
namespace {

constexpr uint64_t kSpareFileBytes = 512 << 10;
// A job may ask for any size, but the reader takes absurd ones for damage.
constexpr uint64_t kLargestRequest = (uint64_t{1} << 48) - 1;
constexpr uint64_t kRoomForLastWords = 256;

}  // namespace

Writer::Writer(const HeaderRecord& header, std::string_view folder, std::string_view name)
    : header_(header) {
  file_.SetPath(folder, name);
  file_.Reserve(kRoomForLastWords);
}

uint32_t Writer::AddLoop(LoopRecord loop) {
  loop.id = loops_.size() + 1;
  return loop_is_stale_.Resize(loop.id) && loops_.Push(loop) ? loop.id : 0;
}

void Writer::Note(NoteKind kind, std::string_view text) {
  const NoteRecord note{kind, catalog_.Intern(text)};
  const auto same = [&](NoteRecord other) { return other.kind == kind && other.text == note.text; };
  if (std::none_of(notes_.begin(), notes_.end(), same)) notes_.Push(note);
}

void Writer::AddDatasetOp(uint32_t op) {
  if (op != 0 && (dataset_ops_.empty() || op > dataset_ops_.back())) dataset_ops_.Push(op);
}

void Writer::SetStageCount(StageCountRecord count) {
  if (stage_counts_.Resize(std::max<size_t>(count.stage, stage_counts_.size()))) {
    stage_counts_[count.stage - 1].record = count;
  }
}

void Writer::SetPool(PoolRecord pool) {
  const auto same = [&](PoolRecord other) { return other.name == pool.name; };
  PoolRecord* known = std::find_if(pools_.begin(), pools_.end(), same);
  if (known == pools_.end()) {
    pools_.Push(pool);
  } else if (known->limit == pool.limit && known->reserved == pool.reserved) {
    return;
  } else {
    *known = pool;
  }
  written_.pools = false;
}

void Writer::SetEnd(EndRecord end) {
  end_ = end;
  written_.end = false;
}

bool Writer::Encode(bool compact) {
  if (!batch_.bytes.empty()) return false;
  const uint64_t spare = compact ? 0 : size_when_rewritten_;
  const bool coarsen =
      file_.size() > size_when_rewritten_ + spare + kSpareFileBytes || history_.WantsCoarsening();
  if (coarsen) history_.Coarsen(loops_, &catalog_);
  const bool replaces_file = coarsen || !file_.exists();
  if (replaces_file) EncodeFromStart();
  EncodeStates();
  for (; written_.points < history_.points().size(); ++written_.points) {
    EncodePoint(history_.points()[written_.points]);
  }
  if (!written_.end) encoder_.Add(end_);
  written_.end = true;
  batch_ = {encoder_.Take(), replaces_file, OutOfMemory(), catalog_.strings_written()};
  return true;
}

int Writer::Write() {
  // A job that has run out of descriptors may give one back.
  if (file_.exists() && file_.Reopen() == EMFILE) return 0;
  const int error = WriteBatch();
  batch_.bytes = {};
  if (error != 0) {
    file_.Abandon(size_when_synced_);
    file_.Reserve(0);
    return error;
  }
  size_when_synced_ = file_.size();
  strings_when_synced_ = batch_.strings;
  return 0;
}

int Writer::WriteBatch() {
  if (batch_.incomplete) return ENOMEM;
  if (!batch_.replaces_file) return file_.Append(batch_.bytes);
  if (const int error = file_.Begin()) return error;
  if (const int error = file_.Append(batch_.bytes)) return error;
  size_when_rewritten_ = file_.size();
  return file_.Commit();
}

void Writer::AppendLastWords(std::string_view warning, EndRecord end) {
  if (!file_.exists()) return;
  if (!warning.empty()) {
    encoder_.Add(StringRecord{warning});
    encoder_.Add(NoteRecord{NoteKind::kBlindSpot, strings_when_synced_ + 1});
  }
  encoder_.Add(end);
  if (file_.Append(encoder_.Take()) != 0) return file_.Abandon(size_when_synced_);
  size_when_synced_ = file_.size();
  if (!warning.empty()) ++strings_when_synced_;
}

void Writer::EncodeFromStart() {
  catalog_.ForgetWritten();
  written_ = {};
  for (StageCount& count : stage_counts_) count.written = 0;
  for (const LoopRecord& loop : loops_) {
    if (loop.passes != 0) UpdateLoop(loop.id);
  }
  encoder_.AddPreamble();
  encoder_.Add(header_);
}

void Writer::EncodeStates() {
  for (; written_.notes < notes_.size(); ++written_.notes) {
    const NoteRecord note = notes_[written_.notes];
    encoder_.Add(NoteRecord{note.kind, catalog_.WriteString(note.text, encoder_)});
  }
  for (; written_.cell_lines < cell_lines_.size(); ++written_.cell_lines) {
    CellLineRecord line = cell_lines_[written_.cell_lines];
    line.file = catalog_.WriteString(line.file, encoder_);
    line.text = catalog_.WriteString(line.text, encoder_);
    encoder_.Add(line);
  }
  for (size_t i = 0; !written_.pools && i < pools_.size(); ++i) {
    PoolRecord pool = pools_[i];
    pool.name = catalog_.WriteString(pool.name, encoder_);
    encoder_.Add(pool);
  }
  written_.pools = true;
  for (; written_.failures < history_.failures().size(); ++written_.failures) {
    FailureRecord failure = history_.failures()[written_.failures];
    failure.context = catalog_.WriteContext(failure.context, encoder_);
    failure.requested = std::min(failure.requested, kLargestRequest);
    failure.limit = std::min(failure.limit, kLargestRequest);
    encoder_.Add(failure);
  }
  for (; written_.dataset_ops < dataset_ops_.size(); ++written_.dataset_ops) {
    catalog_.WriteDatasetOp(dataset_ops_[written_.dataset_ops], encoder_);
  }
  for (uint32_t stage = 1; stage <= stage_counts_.size(); ++stage) {
    StageCount& count = stage_counts_[stage - 1];
    StageCountRecord record = count.record;
    if (count.written == record.elements) continue;
    record.stage = catalog_.WriteStage(stage, encoder_);
    encoder_.Add(record);
    count.written = record.elements;
  }
  for (const uint32_t id : stale_loops_) {
    LoopRecord loop = loops_[id - 1];
    loop.stack = catalog_.WriteStack(loop.stack, encoder_);
    loop.name = catalog_.WriteString(loop.name, encoder_);
    encoder_.Add(loop);
    loop_is_stale_[id - 1] = false;
  }
  stale_loops_.Resize(0);
}

void Writer::EncodePoint(const PointRecord& point) {
  const auto& changes = history_.changes();
  for (size_t& i = written_.changes; i < changes.size() && changes[i].clock <= point.clock; ++i) {
    const History::Change& change = changes[i];
    const double deviation = std::sqrt(std::max(change.variance, 0.0));
    encoder_.Add(ChangeRecord{change.kind, catalog_.WriteContext(change.context, encoder_),
                              point.clock - change.birth, static_cast<uint64_t>(change.bytes),
                              static_cast<uint64_t>(deviation)});
  }
  encoder_.Add(point);
  const auto& marks = history_.marks();
  for (size_t& i = written_.marks; i < marks.size() && marks[i].clock <= point.clock; ++i) {
    encoder_.Add(marks[i].record);
  }
}

}  // namespace tfleak
