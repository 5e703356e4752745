#include "report/render/example_report.h"

namespace tfleak {
namespace {

constexpr int64_t kRate = 197000;
constexpr int64_t kIterations = 400;
constexpr int64_t kGrowth = kRate * kIterations;

void AddHistory(ProcessReport& process) {
  constexpr int64_t kStep = 20;
  for (int64_t i = 0; i <= kIterations; i += kStep) {
    const RssParts parts = {i * kRate, 0, i > 0 ? 20000000 : 0, i * 1000, 0, -i * 500};
    const int64_t rss = parts.heap + parts.pool_reserve + parts.allocator_kept + parts.unexplained;
    process.timeline.push_back(
        {i, 0.012 * static_cast<double>(i), 500000000 + rss, parts.heap, 0, parts});
    if (i > 0) process.generations.push_back({i - kStep, i - 1, 5000000, kStep * kRate});
  }
}

}  // namespace

Report LeakingReport(const std::string& suffix) {
  const std::string script = "/home/ada/train.py" + suffix;
  const std::string framework = "/venv/lib/site-packages/tensorflow/ops.py" + suffix;
  const std::string library = "libtensorflow_cc.so.2" + suffix;
  const Location line = {script, 20};
  const Kernel kernel = {"ResizeBilinear" + suffix, "resize/ResizeBilinear" + suffix};
  const DatasetStage dataset = {"Map" + suffix, "Cache" + suffix, "Batch::Cache::Map" + suffix};
  const Rate rate = {kRate, 181000, 212000};

  ProcessReport process = BareProcess(4242, Verdict::kLeak);
  process.id.host = "node7" + suffix;
  process.run = "job1" + suffix;
  process.command = {"python", "train.py" + suffix};
  process.ended_detail = "exit status 0";
  process.allocator = "glibc";
  process.reason = "Live bytes were still growing when the loop ended.";
  process.iterations = {kIterations, IterationSource::kTensorFlow, Location{script, 24}, 40, 0.012};
  process.live_rate = process.steady_rate = rate;
  process.rss_bytes_per_iteration = 199000;
  process.peak_rss_bytes = 600000000;
  process.memory_limit_bytes = 16000000000;
  process.seconds_until_limit = 900;
  process.frames = {{"execute" + suffix, framework, 1},
                    {"dispatch", framework, 2},
                    {"wrapper", framework, 3},
                    {"cache", framework, 4},
                    {"<module>", script, 20, "", true},
                    {"tensorflow::ResizeOp::Compute" + suffix, "", 0, library},
                    {"", "", 0, library}};

  Finding finding;
  finding.cause = "dataset-buffer";
  finding.explanation = "The cache keeps every element of an endless dataset.";
  finding.advice = "Call `cache()` before `repeat()`.";
  finding.rate = rate;
  finding.live_bytes = kGrowth;
  finding.location = line;
  finding.source = {19, {"data = data.repeat().map(resize)", "  data = data.cache()" + suffix, ""}};
  finding.kernel = kernel;
  finding.dataset = dataset;
  finding.python_stack.assign(process.frames.begin(), process.frames.begin() + 5);
  finding.native_stack.assign(process.frames.begin() + 5, process.frames.end());
  const Keeper keeper = {Keeper::Kind::kContainer,
                         "images" + suffix,
                         "tensorflow.CacheDataset" + suffix,
                         {{"images" + suffix, "tensorflow.CacheDataset" + suffix},
                          {"", "tensorflow::Buffer" + suffix}},
                         0,
                         true};
  finding.kept_by = {keeper, 1};
  process.findings = {finding};
  process.peaks = {{"", 4.8, kGrowth, {finding}}};
  Judgement host{"", Verdict::kLeak, Rule::kSteadyGrowth};
  host.steady_rate = rate;
  host.findings = {finding};
  process.loops = {{process.iterations, std::nullopt, 0, 4.8, {host}}};

  const GroupRow row = {kernel, dataset, line, library, kGrowth, kRate, keeper};
  process.by_keeper = process.by_kernel = process.by_dataset = process.by_line =
      process.by_module = {row};
  process.by_stack = {{{0, 1, 2, 3, 4}, {5, 6}, kernel, dataset, kGrowth, kRate}};
  process.pipelines = {{{{dataset.stage, Location{script, 19}, kGrowth, 0},
                         {dataset.holder, line, 0, kGrowth},
                         {"Batch"}}}};
  process.devices = {{"GPU:0" + suffix, Verdict::kLeak, {1000, 900, 1100}, 400000, {row}, {row}}};
  process.warnings = {"The library " + library + " has changed."};
  AddHistory(process);
  return {"tfleak.4242" + suffix, {process}, {}};
}

ProcessReport BareProcess(int64_t pid, Verdict verdict) {
  ProcessReport process;
  process.id.pid = pid;
  process.verdict = verdict;
  return process;
}

}  // namespace tfleak
