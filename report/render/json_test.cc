#include "report/render/json.h"

#include <algorithm>
#include <cmath>

#include "gtest/gtest.h"
#include "nlohmann/json.hpp"
#include "report/render/example_report.h"

namespace tfleak {
namespace {

using Json = nlohmann::json;

// Every key of `expected` has the same value in `actual`, which may have more.
void ExpectWithin(const Json& expected, const Json& actual) {
  const Json leaves = expected.flatten();
  for (const auto& leaf : leaves.items()) {
    const Json::json_pointer path(leaf.key());
    ASSERT_TRUE(actual.contains(path)) << leaf.key();
    EXPECT_EQ(actual[path], expected[path]) << leaf.key();
  }
}

TEST(Json, KeepsThePublicInterface) {
  ExpectWithin(Json::parse(R"({"schema": 1, "processes": [{
    "pid": 4242, "command": ["python", "train.py"], "ended": "exit", "allocator": "glibc",
    "verdict": "leak",
    "iterations": {"count": 400, "source": "tensorflow",
                   "location": {"file": "/home/ada/train.py", "line": 24}},
    "live_bytes_per_iteration": 197000, "rss_bytes_per_iteration": 199000,
    "findings": [{
      "kind": "leak", "cause": "dataset-buffer", "advice": "Call `cache()` before `repeat()`.",
      "bytes_per_iteration": 197000, "interval": [181000, 212000], "live_bytes": 78800000,
      "location": {"file": "/home/ada/train.py", "line": 20},
      "kernel": {"op": "ResizeBilinear", "node": "resize/ResizeBilinear"},
      "dataset": {"stage": "Map", "holder": "Cache", "path": "Batch::Cache::Map"},
      "python_stack": [{"file": "/venv/lib/site-packages/tensorflow/ops.py", "line": 1,
                        "function": "execute"}],
      "native_stack": [{"function": "tensorflow::ResizeOp::Compute",
                        "module": "libtensorflow_cc.so.2"}, {"function": null}]}],
    "by_kernel": [{"op": "ResizeBilinear", "node": "resize/ResizeBilinear",
                   "live_bytes": 78800000, "bytes_per_iteration": 197000}],
    "by_dataset": [{"stage": "Map", "path": "Batch::Cache::Map",
                    "live_bytes": 78800000, "bytes_per_iteration": 197000}]}]})"),
               Json::parse(RenderJson(LeakingReport())));
}

TEST(Json, WhatIsUnknownIsNullButAmountsAreNumbersAndStacksArrays) {
  ProcessReport process = BareProcess(1, Verdict::kLeak);
  process.findings.emplace_back().rate.value = NAN;
  process.by_kernel.emplace_back();
  ExpectWithin(Json::parse(R"({"processes": [{
    "allocator": null, "host": null, "seconds_until_limit": null, "rss_parts": null,
    "iterations": {"location": null}, "by_dataset": [],
    "findings": [{"cause": "unknown", "advice": null, "location": null, "kernel": null,
                  "dataset": null, "bytes_per_iteration": 0, "live_bytes": 0,
                  "python_stack": [], "native_stack": []}],
    "by_kernel": [{"op": null, "node": null, "live_bytes": 0, "bytes_per_iteration": 0}]}]})"),
               Json::parse(RenderJson({"capture", {process}})));
}

TEST(Json, KeepsRatesBelowOneByte) {
  ProcessReport process = BareProcess(1, Verdict::kLeak);
  process.live_rate.value = 0.25;
  const Json json = Json::parse(RenderJson({"capture", {process}}));
  EXPECT_EQ(json["processes"][0]["live_bytes_per_iteration"], 0.25);
}

TEST(Json, HostileNamesStayTextInPrintableAscii) {
  const std::string text = RenderJson(LeakingReport(std::string(kHostileName) + "\x7f"));
  EXPECT_TRUE(std::all_of(text.begin(), text.end(),
                          [](char c) { return c == '\n' || (c >= ' ' && c <= '~'); }));
  EXPECT_EQ(Json::parse(text)["processes"][0]["command"][1],
            "train.py</script><b>\"it's\";\x1b[31m\n\u00e9\ufffd\x7f");
}

}  // namespace
}  // namespace tfleak
