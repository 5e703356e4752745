#include "report/analysis/runs.h"

#include <algorithm>
#include <map>
#include <tuple>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"

namespace tfleak {
namespace {

constexpr double kAlikeRates = 1.5;  // As a factor.

void NameRuns(std::vector<LaunchedProcess>& processes) {
  std::map<std::string, Launch> launches;
  for (const LaunchedProcess& process : processes) {
    Launch& whole = launches.try_emplace(process.launch.root, process.launch).first->second;
    whole.end_nanos = std::max(whole.end_nanos, process.launch.end_nanos);
    if (whole.cluster.empty()) whole.cluster = process.launch.cluster;
    whole.is_prelude &= process.launch.is_prelude;
  }
  struct Occurrence {
    int number = 1;
    uint64_t end_nanos = 0;
    std::map<std::string, std::string> root_of_rank;
  };
  std::map<std::string, Occurrence> latest;
  for (LaunchedProcess& process : processes) {
    const Launch& whole = launches[process.launch.root];
    std::string& run = process.report.run;
    process.launch.is_prelude &= !whole.is_prelude;
    if (run == "run-" + whole.root && !whole.cluster.empty()) run = whole.cluster;
    if (!absl::StartsWith(run, "slurm-") && !absl::StartsWith(run, "mpi-") &&
        !absl::StartsWith(run, "cluster-"))
      continue;
    Occurrence& current = latest[run];
    const std::string rank = process.report.id.host + " " + process.report.id.rank;
    const bool taken =
        current.root_of_rank.try_emplace(rank, whole.root).first->second != whole.root;
    if (taken && whole.begin_nanos > current.end_nanos)
      current = {current.number + 1, 0, {{rank, whole.root}}};
    current.end_nanos = std::max(current.end_nanos, whole.end_nanos);
    if (current.number > 1) absl::StrAppend(&run, "#", current.number);
  }
}

double Severity(const ProcessReport& process) {
  return process.findings.empty() ? 0 : static_cast<double>(process.findings[0].live_bytes);
}

// A helper with nothing to judge comes after the healthy process that did the work.
auto Rank(const ProcessReport& process) {
  const bool idle = process.verdict >= Verdict::kInconclusive &&
                    process.iterations.source == IterationSource::kTime;
  return std::make_tuple(idle, process.verdict, -Severity(process), -process.peak_rss_bytes);
}

auto Diagnosis(const ProcessReport& process) {
  const Finding top = process.findings.empty() ? Finding() : process.findings[0];
  const Location place = top.location.value_or(process.iterations.location.value_or(Location()));
  return std::make_tuple(process.run, process.verdict, process.ended, process.iterations.source,
                         top.cause, place.file, place.line);
}

std::vector<ProcessReport> Fold(std::vector<ProcessReport> processes) {
  std::map<decltype(Diagnosis(processes[0])), size_t> latest;
  std::vector<ProcessReport> folded;
  for (ProcessReport& process : processes) {
    const auto [entry, is_new] = latest.try_emplace(Diagnosis(process), folded.size());
    // Ranks are few and matter one by one, and so do devices.
    const bool distinct = !is_new &&
                          (folded[entry->second].id.rank != process.id.rank ||
                           folded[entry->second].id.host != process.id.host) &&
                          processes.size() <= 8;
    if (is_new || distinct || !process.devices.empty() ||
        Severity(folded[entry->second]) > kAlikeRates * Severity(process)) {
      entry->second = folded.size();
      folded.push_back(std::move(process));
    } else {
      folded[entry->second].alike.push_back(process.id);
    }
  }
  return folded;
}

}  // namespace

std::vector<ProcessReport> ArrangeByRun(std::vector<LaunchedProcess> processes, bool fold_alike) {
  std::stable_sort(processes.begin(), processes.end(),
                   [](const LaunchedProcess& a, const LaunchedProcess& b) {
                     return a.launch.begin_nanos < b.launch.begin_nanos;
                   });
  NameRuns(processes);
  std::map<std::string, int> age;
  std::vector<ProcessReport> reports;
  for (LaunchedProcess& process : processes) {
    if (process.launch.is_prelude) continue;
    age.try_emplace(process.report.run, -static_cast<int>(age.size()));
    reports.push_back(std::move(process.report));
  }
  std::stable_sort(
      reports.begin(), reports.end(), [&](const ProcessReport& a, const ProcessReport& b) {
        return std::make_pair(age[a.run], Rank(a)) < std::make_pair(age[b.run], Rank(b));
      });
  return fold_alike ? Fold(std::move(reports)) : reports;
}

}  // namespace tfleak
