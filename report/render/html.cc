#include "report/render/html.h"

#include <vector>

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

// What page/experiment.js draws.
Json VariantData(const VariantResult& variant) {
  Json json = {{"name", variant.name},     {"status", Name(variant.status)},
               {"detail", variant.detail}, {"effect", Name(variant.effect)},
               {"runs", variant.runs},     {"rss", Json::array()},
               {"live", Json::array()}};
  if (variant.verdict) json["verdict"] = Name(*variant.verdict);
  if (const auto& measured = variant.measurements) {
    for (const Spread& spread : {measured->peak_rss_bytes, measured->rss_growth_bytes,
                                 measured->live_growth_bytes, measured->seconds_per_iteration}) {
      json["measurements"].push_back({spread.median, spread.low, spread.high});
    }
  }
  for (const TimelinePoint& point : variant.timeline) {
    json["rss"].push_back({point.iteration, point.rss_bytes - variant.timeline.front().rss_bytes});
    json["live"].push_back({point.iteration, point.live_bytes});
  }
  return json;
}

}  // namespace

std::string RenderHtml(const Report& report) {
  return Page("tfleak: " + Printable(Headline(report.processes.front())), RenderText(report),
              RenderJson(report, JsonLayout::kCompact), kReportScript);
}

std::string RenderHtml(const Experiment& experiment) {
  Json json = {{"command", ShellCommand(experiment.command)},
               {"iterations", experiment.iterations},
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
  return Page("tfleak ab: " + ShellCommand(experiment.command), fallback,
              json.dump(-1, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace),
              kExperimentScript);
}

}  // namespace tfleak
