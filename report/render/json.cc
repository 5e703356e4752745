#include "report/render/json.h"

#include <cmath>

#include "nlohmann/json.hpp"
#include "report/render/phrases.h"

namespace tfleak {
namespace {

using Json = nlohmann::ordered_json;

Json Text(const std::string& text) { return text.empty() ? Json() : Json(text); }

Json Positive(int64_t number) { return number > 0 ? Json(number) : Json(); }

// Always a number. Whole bytes, except where the fraction is more than a percent.
Json Bytes(double bytes) {
  if (!std::isfinite(bytes)) return 0;
  if (std::abs(bytes) >= 100 || bytes == std::round(bytes)) return std::llround(bytes);
  return std::round(bytes * 1000) / 1000;
}

Json Interval(const Rate& rate) { return Json::array({Bytes(rate.low), Bytes(rate.high)}); }

template <typename T, typename Convert>
Json Array(const std::vector<T>& items, Convert convert) {
  Json array = Json::array();
  for (const T& item : items) array.push_back(convert(item));
  return array;
}

Json Place(const std::optional<Location>& location) {
  if (!location) return nullptr;
  return {{"file", Text(location->file)}, {"line", Positive(location->line)}};
}

Json KernelJson(const std::optional<Kernel>& kernel) {
  if (!kernel) return nullptr;
  return {{"op", Text(kernel->op)}, {"node", Text(kernel->node)}};
}

Json DatasetJson(const std::optional<DatasetStage>& dataset) {
  if (!dataset) return nullptr;
  return {{"stage", Text(dataset->stage)},
          {"holder", Text(dataset->holder)},
          {"path", Text(dataset->path)}};
}

Json PythonFrame(const Frame& frame) {
  return {{"file", Text(frame.file)},
          {"line", Positive(frame.line)},
          {"function", Text(frame.function)},
          {"user", frame.user}};
}

Json NativeFrame(const Frame& frame) {
  return {{"function", Text(frame.function)},
          {"module", Text(frame.module)},
          {"file", Text(frame.file)},
          {"line", Positive(frame.line)}};
}

Json AnyFrame(const Frame& frame) {
  Json json = NativeFrame(frame);
  json["user"] = frame.user;
  return json;
}

Json Source(const SourceExcerpt& source) {
  if (source.lines.empty()) return nullptr;
  return {{"first_line", source.first_line}, {"lines", source.lines}};
}

Json FindingJson(const Finding& finding) {
  return {{"kind", Name(finding.kind)},
          {"cause", finding.cause.empty() ? "unknown" : finding.cause},
          {"explanation", Text(finding.explanation)},
          {"advice", Text(finding.advice)},
          {"bytes_per_iteration", Bytes(finding.rate.value)},
          {"interval", Interval(finding.rate)},
          {"live_bytes", finding.live_bytes},
          {"location", Place(finding.location)},
          {"other_locations", Array(finding.other_locations, Place)},
          {"source", Source(finding.source)},
          {"kernel", KernelJson(finding.kernel)},
          {"dataset", DatasetJson(finding.dataset)},
          {"device", Text(finding.device)},
          {"python_stack", Array(finding.python_stack, PythonFrame)},
          {"native_stack", Array(finding.native_stack, NativeFrame)}};
}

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

Json StackJson(const StackRow& row) {
  return WithGrowth({{"kernel", KernelJson(row.kernel)},
                     {"dataset", DatasetJson(row.dataset)},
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
          {"garbage_bytes", point.garbage_bytes}, {"rss_parts", PartsJson(point.parts)}};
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
  return {{"name", Text(device.name)},
          {"verdict", Name(device.verdict)},
          {"bytes_per_iteration", Bytes(device.rate.value)},
          {"interval", Interval(device.rate)},
          {"live_bytes", device.live_bytes},
          {"by_kernel", Array(device.by_kernel, KernelRow)},
          {"by_line", Array(device.by_line, LineRow)}};
}

Json IdJson(const ProcessId& id) {
  return {{"pid", id.pid}, {"host", Text(id.host)}, {"rank", Text(id.rank)}};
}

Json IterationsJson(const Iterations& iterations) {
  return {{"count", iterations.count},
          {"source", Name(iterations.source)},
          {"location", Place(iterations.location)},
          {"warm_up", iterations.warm_up},
          {"seconds_each", iterations.seconds_each}};
}

Json Sentences(const ProcessReport& process) {
  return {{"headline", Headline(process)},
          {"reason", Text(process.reason)},
          {"sensitivity", Text(SensitivityPhrase(process))},
          {"loop", LoopPhrase(process.iterations)},
          {"memory", MemoryPhrase(process)},
          {"ending", EndingPhrase(process)}};
}

template <typename T>
Json OrNull(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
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
  json["summary"] = Sentences(process);
  json["warnings"] = process.warnings;
  json["iterations"] = IterationsJson(process.iterations);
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
  return json.dump(layout == JsonLayout::kIndented ? 2 : -1, ' ', /*ensure_ascii=*/true,
                   Json::error_handler_t::replace) +
         "\n";
}

}  // namespace tfleak
