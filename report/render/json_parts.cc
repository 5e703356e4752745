#include "report/render/json_parts.h"

#include <cmath>

#include "report/render/phrases.h"

namespace tfleak {
namespace {

Json NativeFrame(const Frame& frame) {
  return {{"function", Text(frame.function)},
          {"module", Text(frame.module)},
          {"file", Text(frame.file)},
          {"line", Positive(frame.line)}};
}

Json PythonFrame(const Frame& frame) {
  return {{"file", Text(frame.file)},
          {"line", Positive(frame.line)},
          {"function", Text(frame.function)},
          {"user", frame.user}};
}

Json Source(const SourceExcerpt& source) {
  if (source.lines.empty()) return nullptr;
  return {{"first_line", source.first_line}, {"lines", source.lines}};
}

Json KeptByJson(const Finding& finding) {
  if (!finding.kept_by) return nullptr;
  const KeptBy& kept_by = *finding.kept_by;
  Json json = KeeperJson(kept_by.keeper);
  json["share"] = std::round(kept_by.share * 1000) / 1000;
  json["ceiling_bytes"] = OrNull(finding.ceiling_bytes);
  json["items"] = OrNull(kept_by.items);
  json["items_at_iteration"] = OrNull(kept_by.items_at_iteration);
  json["most_items"] = OrNull(kept_by.keeper.most_items);
  json["items_per_iteration"] = OrNull(kept_by.items_per_iteration);
  json["phrase"] = KeeperPhrase(kept_by);
  json["location"] = Place(kept_by.location);
  json["source"] = Source(kept_by.source);
  return json;
}

}  // namespace

std::string Dump(const Json& json, int indent) {
  return json.dump(indent, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace) + "\n";
}

Json Text(const std::string& text) { return text.empty() ? Json() : Json(text); }

Json Positive(int64_t number) { return number > 0 ? Json(number) : Json(); }

Json Bytes(double bytes) {
  if (!std::isfinite(bytes)) return 0;
  if (std::abs(bytes) >= 100 || bytes == std::round(bytes)) return std::llround(bytes);
  return std::round(bytes * 1000) / 1000;
}

Json Interval(const Rate& rate) { return Json::array({Bytes(rate.low), Bytes(rate.high)}); }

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

Json AnyFrame(const Frame& frame) {
  Json json = NativeFrame(frame);
  json["user"] = frame.user;
  return json;
}

Json KeeperJson(const Keeper& keeper) {
  constexpr const char* kKinds[] = {"container", "garbage", "unreferenced"};
  const auto link = [](const KeeperLink& one) {
    return Json{{"name", Text(one.name)}, {"type", Text(one.type)}};
  };
  return {{"name", Text(keeper.name)},
          {"type", Text(keeper.type)},
          {"kind", kKinds[static_cast<int>(keeper.kind)]},
          {"path", Array(keeper.path, link)},
          {"path_index", keeper.link}};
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
          {"phrase", GrowthPhrase(finding)},
          {"likely", finding.likely},
          {"location_uncertain", finding.location_uncertain},
          {"kept_by", KeptByJson(finding)},
          {"bound", Text(Name(finding.bound))},
          {"ceiling_bytes", OrNull(finding.ceiling_bytes)},
          {"used_at", Place(finding.used_at)},
          {"loop", finding.loop ? IterationsJson(*finding.loop) : Json()},
          {"python_stack", Array(finding.python_stack, PythonFrame)},
          {"native_stack", Array(finding.native_stack, NativeFrame)}};
}

Json IdJson(const ProcessId& id) {
  return {{"pid", id.pid}, {"host", Text(id.host)}, {"rank", Text(id.rank)}};
}

Json IterationsJson(const Iterations& iterations) {
  return {{"count", iterations.count},
          {"source", Name(iterations.source)},
          {"location", Place(iterations.location)},
          {"warm_up", iterations.warm_up},
          {"seconds_each", iterations.seconds_each},
          {"unit", Text(iterations.unit)},
          {"name", Text(iterations.name)},
          {"per", PerPass(iterations)}};
}

}  // namespace tfleak
