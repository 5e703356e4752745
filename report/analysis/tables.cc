#include "report/analysis/tables.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <tuple>

namespace tfleak {
namespace {

constexpr size_t kMostRows = 200;
constexpr size_t kMostStacks = 3000;
constexpr size_t kMostPipelines = 8;

struct Share {
  uint32_t context;
  double bytes;  // Gained during the loop.
  double rate;
};

std::vector<Share> SharesOf(const Study& study, size_t from, std::string_view device) {
  Series reach = SlopeWeights(study.window.x, from);
  reach.push_back(0);
  std::partial_sum(reach.rbegin(), reach.rend(), reach.rbegin());
  std::vector<Share> shares;
  for (uint32_t context = 0; context < study.context_count(); ++context) {
    if (device.empty() ? !study.Counts(context) : study.DeviceOf(context) != device) continue;
    Share share{context, 0, 0};
    for (const Cohort& cohort : study.ledger().Of(context)) {
      share.bytes += cohort.bytes *
                     ((cohort.death == study.window.size() ? 1 : 0) - (cohort.birth == 0 ? 1 : 0));
      share.rate += cohort.bytes * (reach[cohort.birth] - reach[cohort.death]);
    }
    if (std::abs(share.bytes) >= 1 || std::abs(share.rate) >= 1e-3) shares.push_back(share);
  }
  return shares;
}

// `describe` fills in a context's row and gives its key; contexts with no key are left out.
template <typename Row, typename Describe>
std::vector<Row> Table(const std::vector<Share>& shares, size_t most, Describe describe) {
  std::map<typename std::invoke_result_t<Describe, uint32_t, Row&>::value_type, Row> by_key;
  for (const Share& share : shares) {
    Row described;
    const auto key = describe(share.context, described);
    if (!key) continue;
    Row& row = by_key.try_emplace(*key, std::move(described)).first->second;
    row.live_bytes += std::llround(share.bytes);
    row.bytes_per_iteration += share.rate;
  }
  std::vector<Row> rows;
  for (auto& [key, row] : by_key) {
    if (row.live_bytes > 0 || row.bytes_per_iteration >= 1) rows.push_back(std::move(row));
  }
  std::stable_sort(rows.begin(), rows.end(), [](const Row& a, const Row& b) {
    return std::make_pair(std::llround(a.bytes_per_iteration), a.live_bytes) >
           std::make_pair(std::llround(b.bytes_per_iteration), b.live_bytes);
  });
  rows.resize(std::min(rows.size(), most));
  return rows;
}

using Key = std::optional<std::string>;

std::vector<GroupRow> ByKernel(const Study& study, const std::vector<Share>& shares) {
  return Table<GroupRow>(shares, kMostRows, [&](uint32_t context, GroupRow& row) {
    row.kernel = study.KernelOf(context);
    return row.kernel ? Key(row.kernel->op + "\n" + row.kernel->node) : std::nullopt;
  });
}

std::vector<GroupRow> ByLine(const Study& study, const std::vector<Share>& shares) {
  return Table<GroupRow>(shares, kMostRows, [&](uint32_t context, GroupRow& row) {
    row.location = study.stacks.LocationOf(study.BlamedStack(context));
    return row.location ? Key(row.location->file + ":" + std::to_string(row.location->line))
                        : std::nullopt;
  });
}

// Frames are merged by name and line, so that neither the exact instruction nor recursion, which
// is what mostly tells stacks of one cause apart, makes a new row.
class FrameMerger {
 public:
  FrameMerger(const Stacks& stacks, std::vector<Frame>& merged)
      : stacks_(stacks), merged_(merged), numbers_(stacks.frames().size(), kNone) {}

  std::vector<uint32_t> Merge(uint32_t stack) {
    std::vector<uint32_t> frames;
    for (const uint32_t frame : stacks_.FrameNumbers(stack)) {
      if (frames.empty() || frames.back() != Number(frame)) frames.push_back(Number(frame));
    }
    return frames;
  }

 private:
  static constexpr uint32_t kNone = UINT32_MAX;

  uint32_t Number(uint32_t original) {
    if (numbers_[original] != kNone) return numbers_[original];
    const Frame& frame = stacks_.frames()[original];
    const auto [entry, is_new] = by_name_.try_emplace(
        {frame.function, frame.file, frame.line, frame.module}, merged_.size());
    if (is_new) merged_.push_back(frame);
    return numbers_[original] = entry->second;
  }

  const Stacks& stacks_;
  std::vector<Frame>& merged_;
  std::vector<uint32_t> numbers_;
  std::map<std::tuple<std::string_view, std::string_view, int, std::string_view>, uint32_t>
      by_name_;
};

std::vector<Pipeline> MakePipelines(const Study& study, const std::vector<Share>& shares) {
  // A stage's path is the beginning of the paths of the stages that feed it.
  std::map<std::pair<uint32_t, std::string>, PipelineStage> stages;
  const auto stage_at = [&](const StagePath& path, size_t step) -> PipelineStage& {
    const StagePath part{
        {path.steps.begin(), path.steps.begin() + static_cast<ptrdiff_t>(step) + 1}};
    return stages[{path.pipeline, part.Text()}];
  };
  for (const Share& share : shares) {
    const StagePath& path = study.stages[study.StageOf(share.context)];
    if (!path.steps.empty())
      stage_at(path, path.steps.size() - 1).made_bytes += std::llround(share.bytes);
    if (path.holder >= 0) stage_at(path, path.holder).held_bytes += std::llround(share.bytes);
  }
  std::map<uint32_t, std::pair<int64_t, Pipeline>> best;
  for (const StagePath& path : study.stages) {
    if (path.steps.empty()) continue;
    std::pair<int64_t, Pipeline> chain;
    for (size_t step = path.steps.size(); step-- > 0;) {
      PipelineStage stage = stage_at(path, step);
      stage.name = path.steps[step].name;
      stage.location = study.stacks.LocationOf(path.steps[step].built_at);
      chain.first += std::max<int64_t>(stage.made_bytes, 0) + 1;
      chain.second.stages.push_back(std::move(stage));
    }
    if (chain.first > best[path.pipeline].first) best[path.pipeline] = std::move(chain);
  }
  std::multimap<int64_t, Pipeline, std::greater<>> heaviest;
  for (auto& [tip, chain] : best) heaviest.insert(std::move(chain));
  std::vector<Pipeline> pipelines;
  for (auto& [bytes, pipeline] : heaviest) {
    if (pipelines.size() < kMostPipelines && (pipelines.empty() || bytes >= 1024))
      pipelines.push_back(std::move(pipeline));
  }
  return pipelines;
}

}  // namespace

void FillTables(const Study& study, size_t from, ProcessReport& report) {
  const std::vector<Share> shares = SharesOf(study, from, "");
  report.by_kernel = ByKernel(study, shares);
  report.by_line = ByLine(study, shares);
  report.by_dataset = Table<GroupRow>(shares, kMostRows, [&](uint32_t context, GroupRow& row) {
    row.dataset = study.DatasetOf(context);
    return row.dataset ? Key(row.dataset->path) : std::nullopt;
  });
  report.by_module = Table<GroupRow>(shares, kMostRows, [&](uint32_t context, GroupRow& row) {
    const Frame* requester = study.stacks.Requester(study.capture.contexts[context].native);
    return requester != nullptr ? Key(row.module = requester->module) : std::nullopt;
  });
  FrameMerger merger(study.stacks, report.frames);
  report.by_stack = Table<StackRow>(shares, kMostStacks, [&](uint32_t context, StackRow& row) {
    const ContextRecord& record = study.capture.contexts[context];
    row = {merger.Merge(study.BlamedStack(context)), merger.Merge(record.native),
           study.KernelOf(context), study.DatasetOf(context)};
    return std::make_optional(std::make_tuple(row.python_frames, row.native_frames, record.op,
                                              row.dataset ? row.dataset->path : ""));
  });
  report.pipelines = MakePipelines(study, shares);
}

void FillTables(const Study& study, size_t from, Device& device) {
  const std::vector<Share> shares = SharesOf(study, from, device.name);
  device.by_kernel = ByKernel(study, shares);
  device.by_line = ByLine(study, shares);
}

}  // namespace tfleak
