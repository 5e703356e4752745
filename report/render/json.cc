#include "report/render/json.h"

#include "report/render/json_parts.h"
#include "report/render/phrases.h"

namespace tfleak {
namespace {

template <typename Row>
Json WithGrowth(Json names, const Row& row) {
  names["live_bytes"] = row.live_bytes;
  names["bytes_per_iteration"] = Bytes(row.bytes_per_iteration);
  return names;
}

Json KernelRow(const GroupRow& row) {
  return WithGrowth(KernelJson(row.kernel.value_or(Kernel{})), row);
}

Json DatasetRow(const GroupRow& row) {
  return WithGrowth(DatasetJson(row.dataset.value_or(DatasetStage{})), row);
}

Json LineRow(const GroupRow& row) {
  return WithGrowth(Place(row.location.value_or(Location{})), row);
}

Json ModuleRow(const GroupRow& row) { return WithGrowth({{"module", Text(row.module)}}, row); }

Json KeeperRow(const GroupRow& row) {
  return WithGrowth(KeeperJson(row.keeper.value_or(Keeper{})), row);
}

Json StackJson(const StackRow& row) {
  return WithGrowth({{"kernel", KernelJson(row.kernel)},
                     {"dataset", DatasetJson(row.dataset)},
                     {"device", Text(row.device)},
                     {"python_frames", row.python_frames},
                     {"native_frames", row.native_frames}},
                    row);
}

Json PartsJson(const RssParts& parts) {
  return {{"heap", parts.heap},
          {"python_objects", parts.python_objects},
          {"pool_reserve", parts.pool_reserve},
          {"allocator_kept", parts.allocator_kept},
          {"mappings", parts.mappings},
          {"unexplained", parts.unexplained}};
}

Json PointJson(const TimelinePoint& point) {
  return {{"iteration", point.iteration},         {"seconds", point.seconds},
          {"rss_bytes", point.rss_bytes},         {"live_bytes", point.live_bytes},
          {"garbage_bytes", point.garbage_bytes}, {"rss_parts", PartsJson(point.parts)},
          {"device_bytes", point.device_bytes}};
}

Json GenerationJson(const Generation& generation) {
  return {{"first_iteration", generation.first_iteration},
          {"last_iteration", generation.last_iteration},
          {"born_bytes", generation.born_bytes},
          {"surviving_bytes", generation.surviving_bytes}};
}

Json StageJson(const PipelineStage& stage) {
  return {{"name", Text(stage.name)},
          {"location", Place(stage.location)},
          {"made_bytes", stage.made_bytes},
          {"held_bytes", stage.held_bytes}};
}

Json PipelineJson(const Pipeline& pipeline) {
  return {{"stages", Array(pipeline.stages, StageJson)}};
}

Json DeviceJson(const Device& device) {
  return {{"name", Text(device.pool)},
          {"device", Text(device.name)},
          {"verdict", Name(device.verdict)},
          {"bytes_per_iteration", Bytes(device.rate.value)},
          {"interval", Interval(device.rate)},
          {"live_bytes", device.live_bytes},
          {"limit_bytes", OrNull(device.limit_bytes)},
          {"reserved_bytes", OrNull(device.reserved_bytes)},
          {"iterations_until_full", OrNull(device.iterations_until_full)},
          {"phrase", DevicePhrase(device)},
          {"by_kernel", Array(device.by_kernel, KernelRow)},
          {"by_line", Array(device.by_line, LineRow)}};
}

Json JudgementJson(const Judgement& judgement) {
  Json evidence = Json::object();
  for (const EvidenceFigure& figure : kEvidenceFigures)
    evidence[figure.name] = Bytes(judgement.evidence.*figure.bytes);
  const auto brief = [](const Finding& finding) {
    Json json = FindingJson(finding);
    json["python_stack"] = json["native_stack"] = Json::array();
    return json;
  };
  return {{"device", Text(judgement.device)},
          {"verdict", Name(judgement.verdict)},
          {"rule", Name(judgement.rule)},
          {"reason", Text(judgement.reason)},
          {"bytes_per_iteration", Bytes(judgement.steady_rate.value)},
          {"interval", Interval(judgement.steady_rate)},
          {"evidence", evidence},
          {"findings", Array(judgement.findings, brief)}};
}

Json LoopJson(const LoopReport& loop) {
  Json json = IterationsJson(loop.iterations);
  json["verdict"] = Name(loop.worst().verdict);
  json["bytes_per_iteration"] = Bytes(loop.worst().steady_rate.value);
  json["device"] = Text(loop.worst().device);
  json["parent"] = OrNull(loop.parent);
  json["phrase"] = LoopName(loop.iterations);
  json["summary"] = LoopPhrase(loop.iterations);
  json["begin_seconds"] = loop.begin_seconds;
  json["end_seconds"] = loop.end_seconds;
  json["memories"] = Array(loop.memories, JudgementJson);
  return json;
}

Json SnapshotJson(const Snapshot& snapshot) {
  const auto part = [](const Finding& finding) {
    return Json{{"live_bytes", finding.live_bytes},
                {"location", Place(finding.location)},
                {"kernel", KernelJson(finding.kernel)},
                {"kept_by", finding.kept_by ? KeeperJson(finding.kept_by->keeper) : Json()}};
  };
  return {{"device", Text(snapshot.device)},
          {"seconds", snapshot.seconds},
          {"live_bytes", snapshot.live_bytes},
          {"parts", Array(snapshot.parts, part)}};
}

Json FailureJson(const Failure& failure) {
  return {{"device", Text(failure.device)},
          {"requested_bytes", failure.requested_bytes},
          {"location", Place(failure.location)},
          {"kernel", KernelJson(failure.kernel)},
          {"limit_bytes", OrNull(failure.limit_bytes)},
          {"in_use_bytes", OrNull(failure.in_use_bytes)},
          {"largest_free_bytes", OrNull(failure.largest_free_bytes)},
          {"phrase", FailurePhrase(failure)}};
}

Json OutOfMemoryJson(const OutOfMemory& death) {
  Json json = FailureJson(death.failure);
  json["kind"] = Name(death.kind);
  json["weight_bytes"] = death.weight_bytes;
  json["optimizer_bytes"] = death.optimizer_bytes;
  json["other_bytes"] = death.other_bytes;
  json["dataset_bytes"] = death.dataset_bytes;
  json["batch_share_that_fits"] = OrNull(death.batch_share_that_fits);
  return json;
}

Json Sentences(const ProcessReport& process) {
  return {{"headline", Headline(process)},
          {"reason", Text(process.reason)},
          {"rate", RatePhrase(process.headline_rate())},
          {"sensitivity", Text(SensitivityPhrase(process))},
          {"loop", LoopPhrase(process.iterations)},
          {"memory", MemoryPhrase(process)},
          {"ending", EndingPhrase(process)}};
}

Json ProcessJson(const ProcessReport& process) {
  const std::vector<TimelinePoint>& timeline = process.timeline;
  Json json = IdJson(process.id);
  json["parent_pid"] = Positive(process.parent_pid);
  json["run"] = Text(process.run);
  json["start_unix_seconds"] = Positive(process.start_unix_seconds);
  json["command"] = process.command;
  json["ended"] = Name(process.ended);
  json["ended_detail"] = Text(process.ended_detail);
  json["allocator"] = Text(process.allocator);
  json["python_version"] = Text(process.python_version);
  json["tensorflow_version"] = Text(process.tensorflow_version);
  json["sample_bytes"] = process.sample_bytes;
  json["alike"] = Array(process.alike, IdJson);
  json["verdict"] = Name(process.verdict);
  json["device"] = Text(process.device);
  json["summary"] = Sentences(process);
  json["warnings"] = process.warnings;
  json["iterations"] = IterationsJson(process.iterations);
  json["loops"] = Array(process.loops, LoopJson);
  json["main_loop"] = process.loops.empty() ? Json() : Json(process.main_loop);
  json["out_of_memory"] = process.out_of_memory ? OutOfMemoryJson(*process.out_of_memory) : Json();
  json["survived_failures"] = Array(process.survived_failures, FailureJson);
  json["why_no_keepers"] = Text(process.why_no_keepers);
  json["live_bytes_per_iteration"] = Bytes(process.live_rate.value);
  json["live_interval"] = Interval(process.live_rate);
  json["steady_bytes_per_iteration"] = Bytes(process.steady_rate.value);
  json["steady_interval"] = Interval(process.steady_rate);
  json["rss_bytes_per_iteration"] = Bytes(process.rss_bytes_per_iteration);
  json["smallest_detectable_bytes_per_iteration"] = Bytes(process.smallest_detectable_rate);
  json["peak_rss_bytes"] = process.peak_rss_bytes;
  json["rss_growth_bytes"] =
      timeline.empty() ? Json() : Json(timeline.back().rss_bytes - timeline.front().rss_bytes);
  json["rss_parts"] = timeline.empty() ? Json() : PartsJson(timeline.back().parts);
  json["memory_limit_bytes"] = OrNull(process.memory_limit_bytes);
  json["seconds_until_limit"] = OrNull(process.seconds_until_limit);
  json["findings"] = Array(process.findings, FindingJson);
  json["by_kernel"] = Array(process.by_kernel, KernelRow);
  json["by_dataset"] = Array(process.by_dataset, DatasetRow);
  json["by_line"] = Array(process.by_line, LineRow);
  json["by_module"] = Array(process.by_module, ModuleRow);
  json["by_keeper"] = Array(process.by_keeper, KeeperRow);
  json["peaks"] = Array(process.peaks, SnapshotJson);
  json["when_killed"] = process.when_killed ? SnapshotJson(*process.when_killed) : Json();
  json["pipelines"] = Array(process.pipelines, PipelineJson);
  json["devices"] = Array(process.devices, DeviceJson);
  json["timeline"] = Array(timeline, PointJson);
  json["generations"] = Array(process.generations, GenerationJson);
  json["by_stack"] = Array(process.by_stack, StackJson);
  json["frames"] = Array(process.frames, AnyFrame);
  return json;
}

}  // namespace

std::string RenderJson(const Report& report, JsonLayout layout) {
  Json json = {{"schema", 1}, {"warnings", report.warnings}};
  json["processes"] = Array(report.processes, ProcessJson);
  return Dump(json, layout == JsonLayout::kIndented ? 2 : -1);
}

}  // namespace tfleak
