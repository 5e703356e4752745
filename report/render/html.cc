#include "report/render/html.h"

#include <vector>

#include "absl/algorithm/container.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "nlohmann/json.hpp"
#include "report/render/json.h"
#include "report/render/page/assets.h"
#include "report/render/phrases.h"
#include "report/render/terminal.h"
#include "report/render/text.h"

namespace tfleak {
namespace {

using Json = nlohmann::json;

// The policy names no host, so the browser refuses any request.
constexpr char kHead[] = R"(<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'unsafe-inline' 'unsafe-eval' data:">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
)";

std::string HtmlText(const std::string& printable) {
  return absl::StrReplaceAll(printable, {{"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}});
}

// `title` and `fallback` are printable text, and `json` is ASCII.
std::string Page(const std::string& title, const std::string& fallback, const std::string& json,
                 const char* script) {
  const std::string data = absl::StrReplaceAll(json, {{"<", "\\u003c"}, {">", "\\u003e"}});
  return absl::StrCat(kHead, "<title>", HtmlText(title), "</title>\n<style>\n", kPageStyle,
                      "</style>\n</head>\n<body>\n<noscript><pre>", HtmlText(fallback),
                      "</pre></noscript>\n<script id=\"data\" type=\"application/json\">", data,
                      "</script>\n<script>\n", script, "</script>\n</body>\n</html>\n");
}

std::string Compact(const Json& json) {
  return json.dump(-1, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace);
}

// The values of --loop that name a loop itself, shortest first.
std::vector<std::string> NamesOf(const Iterations& loop) {
  std::vector<std::string> names;
  if (!loop.name.empty()) names.push_back(loop.name);
  if (loop.statement.line > 0)
    names.insert(names.end(), {BaseNameAndLine(loop.statement), FileAndLine(loop.statement)});
  return names;
}

// The command for the full report of one loop, or null if --loop cannot name it.
Json LoopCommand(const std::string& report_command, const ProcessReport& process,
                 const LoopReport& loop) {
  std::vector<std::string> names = NamesOf(loop.iterations);
  if (names.empty()) return nullptr;
  // Two calls of fit() share Keras's `for`, but each has a line of the user's.
  const std::string call = BaseNameAndLine(loop.iterations.location.value_or(Location()));
  const bool is_library = loop.iterations.location && !absl::c_linear_search(names, call);
  if (is_library) names.push_back(call);
  const auto is_unique = [&](const std::string& name) {
    return absl::c_none_of(process.loops, [&](const LoopReport& other) {
      if (&other == &loop) return false;
      const Iterations& theirs = other.iterations;
      return absl::c_linear_search(NamesOf(theirs), name) ||
             (is_library && name == call && theirs.location &&
              BaseNameAndLine(*theirs.location) == call);
    });
  };
  const auto unique = absl::c_find_if(names, is_unique);
  const bool ambiguous = unique == names.end();
  return {{"command",
           absl::StrCat(report_command, " --loop ", ShellQuote(ambiguous ? names[0] : *unique),
                        " --format html -o loop.html")},
          {"ambiguous", ambiguous}};
}

// The commands that page/report.js offers to copy.
Json Commands(const Report& report, const ProcessReport& process) {
  std::string command = CommandToReport(report.folder);
  if (report.processes.size() > 1) absl::StrAppend(&command, " --pid ", process.id.pid);
  Json loops = Json::array();
  for (const LoopReport& loop : process.loops) loops.push_back(LoopCommand(command, process, loop));
  return {{"job", ShellCommand(process.command)},
          {"explain", command + " --explain"},
          {"loops", loops}};
}

// What page/experiment.js draws.
Json VariantData(const VariantResult& variant) {
  Json json = {{"name", variant.name},     {"status", Name(variant.status)},
               {"detail", variant.detail}, {"effect", Name(variant.effect)},
               {"runs", variant.runs},     {"curves", Json::object()}};
  if (variant.verdict) json["verdict"] = Name(*variant.verdict);
  if (const auto& measured = variant.measurements) {
    const auto spread = [](const Spread& one) { return Json{one.median, one.low, one.high}; };
    json["measurements"] = {{"peak_rss", spread(measured->peak_rss_bytes)},
                            {"rss", spread(measured->rss_growth_bytes)},
                            {"live", spread(measured->live_growth_bytes)},
                            {"devices", spread(measured->device_growth_bytes)},
                            {"seconds", spread(measured->seconds_per_iteration)}};
  }
  if (variant.timeline.empty()) return json;
  const int64_t first_rss = variant.timeline.front().rss_bytes;
  json["first_rss_bytes"] = first_rss;
  Json& curves = json["curves"];
  for (const TimelinePoint& point : variant.timeline) {
    curves["rss"].push_back({point.iteration, point.rss_bytes - first_rss});
    curves["live"].push_back({point.iteration, point.live_bytes});
    curves["devices"].push_back({point.iteration, point.device_bytes});
  }
  return json;
}

}  // namespace

std::string RenderHtml(const Report& report) {
  Json commands = Json::array();
  for (const ProcessReport& process : report.processes)
    commands.push_back(Commands(report, process));
  const std::string data = absl::StrCat("{\"report\":", RenderJson(report, JsonLayout::kCompact),
                                        ",\"commands\":", Compact(commands), "}");
  return Page("tfleak: " + Printable(Headline(report.processes.front())), RenderText(report), data,
              kReportScript);
}

std::string RenderHtml(const Experiment& experiment) {
  Json json = {{"command", ShellCommand(experiment.command)},
               {"iterations", experiment.iterations},
               {"warm_up", experiment.warm_up},
               {"source", Name(experiment.source)},
               {"cured_by", experiment.cured_by},
               {"variants", Json::array()},
               {"conclusion", Json::array()}};
  for (const VariantResult& variant : experiment.variants) {
    json["variants"].push_back(VariantData(variant));
  }
  std::string fallback;
  for (const auto& [text, code] : experiment.conclusion) {
    json["conclusion"].push_back({{"text", text}, {"code", code}});
    absl::StrAppend(&fallback, Wrap(text), Printable(code), "\n");
  }
  return Page("tfleak ab: " + ShellCommand(experiment.command), fallback, Compact(json),
              kExperimentScript);
}

}  // namespace tfleak
