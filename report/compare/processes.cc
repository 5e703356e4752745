#include "report/compare/processes.h"

#include <algorithm>
#include <tuple>

namespace tfleak {
namespace {

bool Descends(const ProcessReport& child, const ProcessReport& ancestor, const Report& report) {
  const ProcessReport* process = &child;
  // Reused pids can make a cycle.
  for (size_t step = 0; step < report.processes.size(); ++step) {
    const auto parent =
        std::find_if(report.processes.begin(), report.processes.end(), [&](const auto& other) {
          return other.id.pid == process->parent_pid && other.id.host == process->id.host &&
                 other.run == process->run;
        });
    if (parent == report.processes.end()) return false;
    process = &*parent;
    if (process == &ancestor) return true;
  }
  return false;
}

bool Serves(const ProcessReport& helper, const ProcessReport& main, const Report& report) {
  if (helper.run != main.run) return false;
  const bool has_loop = main.iterations.source != IterationSource::kTime;
  if (!has_loop && (main.verdict == Verdict::kInconclusive || main.python_version.empty())) {
    return false;
  }
  if (helper.python_version.empty() && helper.tensorflow_version.empty()) return true;
  // A rank that died before its loop is no helper of the ranks that lived.
  if (!helper.id.rank.empty() && helper.id.rank != main.id.rank) return false;
  if (!has_loop) return Descends(helper, main, report);
  // Nor is a short TensorFlow script a helper of the one that ran after it.
  return helper.tensorflow_version.empty() || Descends(helper, main, report) ||
         Descends(main, helper, report);
}

}  // namespace

bool IsHelper(const ProcessReport& process, const Report& report) {
  return process.verdict == Verdict::kInconclusive &&
         process.iterations.source == IterationSource::kTime &&
         std::any_of(report.processes.begin(), report.processes.end(),
                     [&](const ProcessReport& main) { return Serves(process, main, report); });
}

Report LastRun(Report report) {
  std::vector<ProcessReport>& processes = report.processes;
  const std::string run = processes.front().run;
  processes.erase(std::remove_if(processes.begin(), processes.end(),
                                 [&](const ProcessReport& process) { return process.run != run; }),
                  processes.end());
  return report;
}

const ProcessReport& MainProcess(const Report& report) {
  const ProcessReport* main = &report.processes.front();
  // A launcher that waits long enough is healthy, but says less than any process with a loop.
  const auto rank = [&](const ProcessReport& process) {
    const bool idle = process.iterations.source == IterationSource::kTime &&
                      process.verdict >= Verdict::kInconclusive;
    return std::tuple(IsHelper(process, report), idle, process.python_version.empty() && idle,
                      process.verdict);
  };
  for (const ProcessReport& process : report.processes) {
    if (rank(process) < rank(*main)) main = &process;
  }
  return *main;
}

}  // namespace tfleak
