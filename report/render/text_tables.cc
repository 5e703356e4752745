#include "report/render/text_tables.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "report/render/phrases.h"
#include "report/render/terminal.h"
#include "report/render/text_diagnosis.h"
#include "report/render/text_stack.h"
#include "report/units.h"

namespace tfleak {
namespace {

using Row = std::vector<std::string>;

std::string OrDash(const std::string& text) { return text.empty() ? "-" : text; }

std::string NameOf(const Keeper& keeper) {
  return keeper.kind == Keeper::Kind::kContainer ? keeper.name
         : keeper.kind == Keeper::Kind::kGarbage ? "(garbage)"
                                                 : "(nothing)";
}

Row Heading(GroupBy by) {
  if (by == GroupBy::kKernel) return {"op", "node"};
  if (by == GroupBy::kDataset) return {"stage", "path"};
  if (by == GroupBy::kKeeper) return {"keeper", "type"};
  return {by == GroupBy::kLine ? "line" : "module"};
}

Row Names(const GroupRow& row, GroupBy by) {
  if (by == GroupBy::kKernel && row.kernel) return {row.kernel->op, row.kernel->node};
  if (by == GroupBy::kDataset && row.dataset) return {row.dataset->stage, row.dataset->path};
  if (by == GroupBy::kLine && row.location) return {FileAndLine(*row.location)};
  if (by == GroupBy::kKeeper && row.keeper) {
    const bool is_nested_class = row.keeper->name.find("::") != std::string::npos;
    return {NameOf(*row.keeper), is_nested_class ? "C++ class" : ShortType(row.keeper->type)};
  }
  return {by == GroupBy::kModule ? row.module : ""};
}

Row Join(Row numbers, const Row& names) {
  for (const std::string& name : names) numbers.push_back(OrDash(name));
  return numbers;
}

std::string LeftOut(size_t total, size_t limit) {
  return total > limit ? absl::StrCat("  ... and ", total - limit, " more\n") : "";
}

std::vector<Frame> Resolve(const std::vector<uint32_t>& indexes, const ProcessReport& process) {
  std::vector<Frame> frames;
  frames.reserve(indexes.size());
  for (const uint32_t index : indexes) frames.push_back(process.frames[index]);
  return frames;
}

}  // namespace

std::string GroupTable(const std::vector<GroupRow>& rows, GroupBy by, size_t limit) {
  if (rows.empty()) return "";
  std::vector<Row> table = {Join({"per pass", "in all"}, Heading(by))};
  for (size_t i = 0; i < std::min(limit, rows.size()); ++i) {
    table.push_back(Join({FormatBytes(rows[i].bytes_per_iteration), FormatSize(rows[i].live_bytes)},
                         Names(rows[i], by)));
  }
  return Table(table, 2) + LeftOut(rows.size(), limit);
}

std::string StackTable(const ProcessReport& process, size_t limit, bool color) {
  std::string text;
  for (size_t i = 0; i < std::min(limit, process.by_stack.size()); ++i) {
    const StackRow& row = process.by_stack[i];
    absl::StrAppend(&text, i == 0 ? "" : "\n", i + 1, ". ", FormatBytes(row.bytes_per_iteration),
                    " per pass, ", FormatSize(row.live_bytes), " in all\n");
    text += Field("Device", row.device, color);
    if (row.kernel) text += Field("Kernel", KernelPhrase(*row.kernel), color);
    if (row.dataset) text += Field("Stage", StagePhrase(*row.dataset), color);
    text += FoldedStacks(Resolve(row.python_frames, process), Resolve(row.native_frames, process),
                         color);
  }
  return text + LeftOut(process.by_stack.size(), limit);
}

std::string PartsTable(const std::vector<Finding>& parts, size_t limit) {
  if (parts.empty()) return "";
  std::vector<Row> table = {{"live", "keeper", "made at", "op"}};
  for (size_t i = 0; i < std::min(limit, parts.size()); ++i) {
    const Finding& part = parts[i];
    table.push_back(
        Join({FormatSize(part.live_bytes)}, {part.kept_by ? NameOf(part.kept_by->keeper) : "",
                                             part.location ? BaseNameAndLine(*part.location) : "",
                                             part.kernel ? part.kernel->op : ""}));
  }
  return Table(table, 1);
}

std::string RssTable(const std::vector<TimelinePoint>& timeline) {
  if (timeline.size() < 2) return "";
  const RssParts& parts = timeline.back().parts;
  std::vector<Row> table = {
      {FormatSize(parts.heap), "live heap", "malloc blocks and tensors in use"},
      {FormatSize(parts.python_objects), "live Python objects"},
      {FormatSize(parts.pool_reserve), "pool reserve", "in TensorFlow's pool, not in use"},
      {FormatSize(parts.allocator_kept), "kept by the allocator",
       "freed, not returned to the system"},
      {FormatSize(parts.mappings), "other mappings", "JIT code, direct mappings, files"},
      {FormatSize(parts.unexplained), "unexplained"},
      {FormatSize(timeline.back().rss_bytes - timeline.front().rss_bytes), "in all"}};
  return Table(table, 1);
}

std::string PipelineTable(const Pipeline& pipeline) {
  if (pipeline.stages.empty()) return "";
  std::vector<Row> table = {{"made", "holds", "stage", "built at"}};
  for (const PipelineStage& stage : pipeline.stages) {
    table.push_back(Join({FormatSize(stage.made_bytes), FormatSize(stage.held_bytes)},
                         {stage.name, stage.location ? BaseNameAndLine(*stage.location) : ""}));
  }
  return Table(table, 2);
}

}  // namespace tfleak
