#include "report/compare/json.h"

#include <cmath>

#include "report/render/json_parts.h"

namespace tfleak {
namespace {

Json VariantJson(const VariantResult& variant) {
  Json json = {{"name", variant.name},
               {"status", Name(variant.status)},
               {"detail", Text(variant.detail)},
               {"verdict", variant.verdict ? Json(Name(*variant.verdict)) : Json()},
               {"effect", Name(variant.effect)},
               {"remedy", Text(variant.remedy)},
               {"runs", variant.runs},
               {"iterations", variant.iterations}};
  Json spread;
  const auto add = [&](const char* key, Spread Measurements::*member, auto convert) {
    json[key] = nullptr;
    if (!variant.measurements) return;
    const Spread& values = *variant.measurements.*member;
    json[key] = convert(values.median);
    spread[key] = Json::array({convert(values.low), convert(values.high)});
  };
  const auto whole = [](double bytes) { return std::llround(bytes); };
  add("peak_rss_bytes", &Measurements::peak_rss_bytes, whole);
  add("rss_growth_bytes", &Measurements::rss_growth_bytes, whole);
  add("live_growth_bytes", &Measurements::live_growth_bytes, whole);
  add("seconds_per_iteration", &Measurements::seconds_per_iteration, [](double s) { return s; });
  json["spread"] = spread;
  add("device_growth_bytes", &Measurements::device_growth_bytes, whole);
  return json;
}

Json SideJson(const DiffSide& side) {
  return {{"verdict", Name(side.verdict)},
          {"steady_bytes_per_iteration", side.steady_rate.value},
          {"iterations", side.loop.count},
          {"loop", IterationsJson(side.loop)}};
}

Json MemoryJson(const CheckedMemory& memory) {
  Json json = IdJson(memory.process);
  json["run"] = Text(memory.run);
  json["device"] = Text(memory.device);
  json["verdict"] = Name(memory.verdict);
  json["loop"] = IterationsJson(memory.loop);
  json["result"] = Name(memory.outcome);
  json["reason"] = memory.reason;
  json["bytes_per_iteration"] = memory.growth.value;
  json["interval"] = Interval(memory.growth);
  json["findings"] = Array(memory.findings, FindingJson);
  json["suppressed"] = Array(memory.suppressed, FindingJson);
  return json;
}

}  // namespace

std::string ExperimentJson(const Experiment& experiment) {
  Json json = {{"schema", 1},
               {"folder", experiment.folder},
               {"command", experiment.command},
               {"iterations",
                {{"count", experiment.iterations},
                 {"warm_up", experiment.warm_up},
                 {"source", Name(experiment.source)}}},
               {"variants", Json::array()},
               {"cured_by", experiment.cured_by},
               {"improved_by", Json::array()}};
  for (const VariantResult& variant : experiment.variants) {
    json["variants"].push_back(VariantJson(variant));
    if (variant.effect == Effect::kImproves) json["improved_by"].push_back(variant.name);
  }
  std::string conclusion;
  for (const Statement& statement : experiment.conclusion) {
    conclusion += statement.text + "\n" + (statement.code.empty() ? "" : statement.code + "\n");
  }
  json["conclusion"] = conclusion;
  return Dump(json);
}

std::string DiffJson(const DiffResult& diff) {
  Json json = {{"schema", 1},
               {"before", SideJson(diff.before)},
               {"after", SideJson(diff.after)},
               {"same_loop", diff.same_loop}};
  for (int change = 0; change <= static_cast<int>(Change::kCured); ++change) {
    json[Name(static_cast<Change>(change))] = Json::array();
  }
  for (const FindingChange& entry : diff.changes) {
    json[Name(entry.change)].push_back(
        {{"before", entry.before ? FindingJson(*entry.before) : Json()},
         {"after", entry.after ? FindingJson(*entry.after) : Json()}});
  }
  return Dump(json);
}

std::string CheckJson(const CheckResult& check) {
  Json json = {{"schema", 1},
               {"result", Name(check.outcome)},
               {"max_growth_bytes", check.max_growth ? Json(*check.max_growth) : Json()},
               {"checked", Json::array()},
               {"helpers", Json::array()},
               {"unused_suppressions", check.unused_suppressions},
               {"warnings", check.warnings}};
  for (const CheckedMemory& memory : check.checked) json["checked"].push_back(MemoryJson(memory));
  for (const ProcessId& helper : check.helpers) json["helpers"].push_back(IdJson(helper));
  return Dump(json);
}

}  // namespace tfleak
