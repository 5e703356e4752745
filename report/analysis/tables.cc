#include "report/analysis/tables.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <tuple>

#include "report/analysis/thresholds.h"

namespace tfleak {
namespace {

constexpr size_t kMostRows = 200;
constexpr size_t kMostStacks = 3000;
constexpr size_t kMostPipelines = 8;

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

std::vector<GroupRow> ByKeeper(const Profile& profile, const std::vector<Share>& shares) {
  // A share's `context` stands for a keeper here.
  std::vector<Share> kept;
  for (const Share& share : shares) {
    for (const KeeperShare& part : profile.keepers.of_context[share.context])
      kept.push_back({part.keeper, share.bytes * part.share, share.rate * part.share});
  }
  return Table<GroupRow>(kept, kMostRows, [&](uint32_t keeper, GroupRow& row) {
    row.keeper = profile.keepers.keepers[keeper];
    return std::make_optional(keeper);
  });
}

std::vector<Pipeline> MakePipelines(const Contexts& contexts, const std::vector<Share>& shares) {
  // A stage's path is the beginning of the paths of the stages that feed it.
  std::map<std::pair<uint32_t, std::string>, PipelineStage> stages;
  const auto stage_at = [&](const StagePath& path, size_t step) -> PipelineStage& {
    const StagePath part{
        {path.steps.begin(), path.steps.begin() + static_cast<ptrdiff_t>(step) + 1}};
    return stages[{path.pipeline, part.Text()}];
  };
  for (const Share& share : shares) {
    const StagePath& path = contexts.stages[contexts.StageOf(share.context)];
    if (!path.steps.empty())
      stage_at(path, path.steps.size() - 1).made_bytes += std::llround(share.bytes);
    if (path.holder >= 0) stage_at(path, path.holder).held_bytes += std::llround(share.bytes);
  }
  std::map<uint32_t, std::pair<int64_t, Pipeline>> best;
  for (const StagePath& path : contexts.stages) {
    if (path.steps.empty()) continue;
    std::pair<int64_t, Pipeline> chain;
    for (size_t step = path.steps.size(); step-- > 0;) {
      PipelineStage stage = stage_at(path, step);
      stage.name = path.steps[step].name;
      stage.location = contexts.stacks.LocationOf(path.steps[step].built_at);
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

std::vector<Share> SharesOf(const Profile& profile, const Growth& growth,
                            const std::string& device) {
  const size_t end = profile.loop.size();
  const Series reach = SlopeReach(profile.loop.x, growth.from);
  const bool garbage_is_finding = growth.evidence.garbage_bytes >= kLeastGarbage;
  const Series& garbage = growth.garbage.levels;
  const size_t fullest = garbage_is_finding
                             ? std::max_element(garbage.begin(), garbage.end()) - garbage.begin()
                             : end - 1;
  std::vector<Share> shares;
  for (uint32_t context = 0; context < profile.contexts.size(); ++context) {
    if (!profile.Counts(context, device)) continue;
    Share share{context, 0, 0};
    for (const Cohort& cohort : profile.series.Of(context)) {
      const size_t at = cohort.garbage ? fullest : end - 1;
      share.bytes += cohort.bytes * ((cohort.birth <= at && at < cohort.death ? 1 : 0) -
                                     (cohort.birth == 0 ? 1 : 0));
      share.rate +=
          cohort.bytes *
          (reach[cohort.birth] - reach[cohort.garbage && garbage_is_finding ? end : cohort.death]);
    }
    if (std::abs(share.bytes) >= 1 || std::abs(share.rate) >= 1e-3) shares.push_back(share);
  }
  return shares;
}

std::vector<GroupRow> ByKernel(const Contexts& contexts, const std::vector<Share>& shares) {
  return Table<GroupRow>(shares, kMostRows, [&](uint32_t context, GroupRow& row) {
    row.kernel = contexts.KernelOf(context);
    return row.kernel ? Key(row.kernel->op + "\n" + row.kernel->node) : std::nullopt;
  });
}

std::vector<GroupRow> ByLine(const Contexts& contexts, const std::vector<Share>& shares) {
  return Table<GroupRow>(shares, kMostRows, [&](uint32_t context, GroupRow& row) {
    row.location = contexts.stacks.LocationOf(contexts.BlamedStack(context));
    return row.location ? Key(row.location->file + ":" + std::to_string(row.location->line))
                        : std::nullopt;
  });
}

void FillTables(const Profile& profile, const std::vector<Share>& on_host,
                const std::vector<Share>& on_devices, ProcessReport& report) {
  const Contexts& contexts = profile.contexts;
  report.by_kernel = ByKernel(contexts, on_host);
  report.by_line = ByLine(contexts, on_host);
  report.by_dataset = Table<GroupRow>(on_host, kMostRows, [&](uint32_t context, GroupRow& row) {
    row.dataset = contexts.DatasetOf(context);
    return row.dataset ? Key(row.dataset->path) : std::nullopt;
  });
  report.by_module = Table<GroupRow>(on_host, kMostRows, [&](uint32_t context, GroupRow& row) {
    const Frame* requester = contexts.stacks.Requester(contexts.capture.contexts[context].native);
    return requester != nullptr ? Key(row.module = requester->module) : std::nullopt;
  });
  report.pipelines = MakePipelines(contexts, on_host);

  std::vector<Share> everywhere = on_host;
  everywhere.insert(everywhere.end(), on_devices.begin(), on_devices.end());
  report.by_keeper = ByKeeper(profile, everywhere);
  FrameMerger merger(contexts.stacks, report.frames);
  report.by_stack = Table<StackRow>(everywhere, kMostStacks, [&](uint32_t context, StackRow& row) {
    const ContextRecord& record = contexts.capture.contexts[context];
    row = {merger.Merge(contexts.BlamedStack(context)), merger.Merge(record.native),
           contexts.KernelOf(context), contexts.DatasetOf(context)};
    row.device = contexts.DeviceOf(context);
    return std::make_optional(std::make_tuple(row.python_frames, row.native_frames, record.op,
                                              row.dataset ? row.dataset->path : "", row.device));
  });
}

}  // namespace tfleak
