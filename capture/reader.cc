#include "capture/reader.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "capture/decoder.h"

namespace tfleak {
namespace {

constexpr uint64_t kMaxNumber = uint64_t{1} << 56;  // For sizes and counts, which get added up.
constexpr size_t kMaxStringBytes = 4096;
constexpr size_t kMaxPools = 1024;

// Checks records and adds them to a capture. Each method returns whether its record made sense.
class Builder {
 public:
  explicit Builder(Capture& capture) : out_(capture) {}

  bool AddChunk(std::string_view chunk) {
    for (Decoder records(chunk); !records.done();) {
      uint8_t type = 0;
      std::string_view body;
      records(type, body);
      if (!records.ok() || has_header_ == (type == HeaderRecord::kType)) return false;
      if (++records_ > kMaxRecords) return false;
      if (!Dispatch<HeaderRecord, NoteRecord, StringRecord, ModuleRecord, FrameRecord, NodeRecord,
                    DatasetOpRecord, StageRecord, ContextRecord, ChangeRecord, PointRecord,
                    LoopRecord, MarkRecord, StageCountRecord, EndRecord, PoolRecord, FailureRecord,
                    CellLineRecord>(type, body)) {
        return false;
      }
    }
    return true;
  }

  bool has_header() const { return has_header_; }

 private:
  template <typename... Records>
  bool Dispatch(uint8_t type, std::string_view body) {
    return ((type != Records::kType || Decode<Records>(body)) && ...);
  }

  template <typename Record>
  bool Decode(std::string_view body) {
    Record record;
    Decoder fields(body);
    record.Fields(fields);
    return fields.ok() && Add(record);
  }

  template <typename Record>
  static bool Keep(bool valid, const Record& record, std::vector<Record>& list) {
    if (valid) list.push_back(record);
    return valid;
  }

  bool IsText(uint32_t id) const { return id < out_.strings.size(); }
  bool IsStack(uint32_t id) const { return id < out_.nodes.size(); }

  bool Add(const HeaderRecord& header) {
    out_.header = header;
    return has_header_ = true;
  }

  bool Add(const NoteRecord& note) { return Keep(IsText(note.text), note, out_.notes); }

  bool Add(const StringRecord& string) {
    return Keep(string.text.size() <= kMaxStringBytes, string.text, out_.strings);
  }

  bool Add(const ModuleRecord& module) {
    return Keep(IsText(module.path) && IsText(module.build_id), module, out_.modules);
  }

  bool Add(const FrameRecord& frame) {
    return Keep(frame.module < out_.modules.size() && IsText(frame.file) && IsText(frame.function),
                frame, out_.frames);
  }

  bool Add(NodeRecord node) {
    if (node.caller == 0 || node.caller > out_.nodes.size()) return false;
    node.caller = out_.nodes.size() - node.caller;
    const uint32_t depth = depths_[node.caller] + 1;
    return Keep(node.frame < out_.frames.size() && depth <= kMaxStackDepth, node, out_.nodes) &&
           Keep(true, depth, depths_);
  }

  bool Add(const DatasetOpRecord& op) {
    return Keep(op.input < out_.dataset_ops.size() && IsText(op.op) && IsStack(op.stack), op,
                out_.dataset_ops);
  }

  bool Add(const StageRecord& stage) {
    return Keep(IsText(stage.path) && stage.dataset < out_.dataset_ops.size(), stage,
                out_.stages) &&
           Keep(true, StageCountRecord{}, out_.stage_counts);
  }

  bool Add(const ContextRecord& context) {
    return Keep(context.domain <= Domain::kUntouched && IsStack(context.python) &&
                    IsStack(context.native) && IsText(context.op) && IsText(context.node) &&
                    context.stage < out_.stages.size() && IsText(context.pool),
                context, out_.contexts);
  }

  bool Add(const ChangeRecord& change) {
    return Keep(change.kind <= ChangeKind::kCollected && change.context < out_.contexts.size() &&
                    change.bytes < kMaxNumber && change.deviation < kMaxNumber,
                change, waiting_);
  }

  bool Add(const PointRecord& point) {
    auto& points = out_.points;
    const bool in_order =
        points.empty() || (point.clock > points.back().clock && point.nanos >= points.back().nanos);
    const uint64_t sizes = point.rss | point.file_rss | point.own | point.allocator_free |
                           point.python_arenas | point.peak_rss | point.disk_rss;
    if (!Keep(in_order && sizes < kMaxNumber && points.size() < kMaxPoints, point, points)) {
      return false;
    }
    const auto index = static_cast<uint32_t>(points.size() - 1);
    for (const ChangeRecord& change : waiting_) {
      const uint32_t clock = point.clock - std::min(change.age, point.clock);
      const auto birth = std::partition_point(
          points.begin(), points.end(), [&](const PointRecord& p) { return p.clock < clock; });
      const auto deviation = static_cast<double>(change.deviation);
      const bool is_untouched = out_.contexts[change.context].domain == Domain::kUntouched;
      (is_untouched ? out_.untouched : out_.changes)
          .push_back({change.kind, change.context, static_cast<uint32_t>(birth - points.begin()),
                      index, static_cast<double>(change.bytes), deviation * deviation});
    }
    waiting_.clear();
    return true;
  }

  bool Add(const LoopRecord& loop) {
    if (loop.id == 0 || loop.id > kMaxLoops || loop.parent >= loop.id ||
        loop.kind > LoopKind::kCell || !IsStack(loop.stack) || !IsText(loop.name) ||
        loop.passes >= kMaxNumber) {
      return false;
    }
    if (out_.loops.size() < loop.id) out_.loops.resize(loop.id);
    out_.loops[loop.id - 1] = loop;
    return true;
  }

  bool Add(const MarkRecord& mark) {
    const auto point = static_cast<uint32_t>(out_.points.size() - 1);
    return Keep(!out_.points.empty() && mark.loop != 0 && mark.loop <= out_.loops.size() &&
                    mark.pass != 0 && mark.pass < kMaxNumber,
                Capture::Mark{mark.loop, point, mark.pass}, out_.marks);
  }

  bool Add(const StageCountRecord& count) {
    if (count.stage >= out_.stages.size() || count.elements >= kMaxNumber ||
        count.past_iterators >= kMaxNumber || count.past_elements > count.elements)
      return false;
    out_.stage_counts[count.stage] = count;
    return true;
  }

  bool Add(const PoolRecord& pool) {
    auto& pools = out_.pools;
    const auto same = [&](const PoolRecord& other) { return other.name == pool.name; };
    pools.erase(std::remove_if(pools.begin(), pools.end(), same), pools.end());
    return Keep(
        IsText(pool.name) && (pool.limit | pool.reserved) < kMaxNumber && pools.size() < kMaxPools,
        pool, pools);
  }

  bool Add(const FailureRecord& failure) {
    const uint64_t sizes =
        failure.requested | failure.limit | failure.in_use | failure.largest_free;
    return Keep(failure.context < out_.contexts.size() && sizes < kMaxNumber, failure,
                out_.failures);
  }

  bool Add(const CellLineRecord& line) {
    return Keep(IsText(line.file) && IsText(line.text), line, out_.cell_lines);
  }

  bool Add(const EndRecord& end) {
    out_.end = end;
    return true;
  }

  Capture& out_;
  bool has_header_ = false;
  uint64_t records_ = 0;
  std::vector<uint32_t> depths_ = {0};
  std::vector<ChangeRecord> waiting_;  // For their point.
};

uint32_t Word(std::string_view bytes, size_t offset) {
  uint32_t word = 0;
  std::memcpy(&word, bytes.data() + offset, sizeof word);
  return word;
}

}  // namespace

absl::StatusOr<Capture> ParseCapture(std::string bytes) {
  Capture capture;
  capture.bytes = std::make_shared<const std::string>(std::move(bytes));
  const std::string_view file = *capture.bytes;
  size_t offset = kMagic.size() + sizeof kFormatVersion;
  if (file.size() < offset || file.substr(0, kMagic.size()) != kMagic) {
    return absl::DataLossError("it is not a tfleak capture");
  }
  if (const uint32_t version = Word(file, kMagic.size()); version > kFormatVersion) {
    return absl::UnimplementedError(absl::StrCat("it has format version ", version,
                                                 ", and this tfleak reads up to version ",
                                                 kFormatVersion, "; use a newer tfleak"));
  }
  Builder builder(capture);
  while (offset < file.size()) {
    const size_t body = offset + 8;
    if (body > file.size() || Word(file, offset) > file.size() - body) {
      capture.damage = absl::StrCat("it is cut short after byte ", offset);
      break;
    }
    const std::string_view chunk = file.substr(body, Word(file, offset));
    if (Checksum(chunk) != Word(file, offset + 4) || !builder.AddChunk(chunk)) {
      capture.damage = absl::StrCat("it is damaged after byte ", offset);
      break;
    }
    offset = body + chunk.size();
  }
  if (!builder.has_header()) return absl::DataLossError("its header is missing or damaged");
  return capture;
}

absl::StatusOr<Capture> ReadCapture(const std::string& path) {
  const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (file < 0) return absl::NotFoundError(std::strerror(errno));
  const absl::Cleanup closer = [file] { close(file); };
  // Asked first: a job that ends after this still has its last words in what is read below.
  bool locked = flock(file, LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK;
  struct stat status {};
  fstat(file, &status);
  // A version that the job has replaced since it was opened has lost its lock.
  struct stat newest {};
  locked |= stat(path.c_str(), &newest) == 0 && newest.st_ino != status.st_ino;
  if (static_cast<uint64_t>(status.st_size) > kMaxCaptureBytes) {
    return absl::OutOfRangeError("it is larger than the limit of 1 GiB");
  }
  std::string bytes(status.st_size, '\0');
  bytes.resize(std::max<ssize_t>(read(file, bytes.data(), bytes.size()), 0));
  absl::StatusOr<Capture> capture = ParseCapture(std::move(bytes));
  if (capture.ok() && locked) {
    capture->running = true;
    capture->damage.clear();  // The last chunk may be half written.
  }
  return capture;
}

}  // namespace tfleak
