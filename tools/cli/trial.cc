#include "tools/cli/trial.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <fstream>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "capture/folder.h"
#include "capture/variables.h"
#include "report/compare/processes.h"
#include "report/units.h"
#include "tools/cli/console.h"
#include "tools/cli/recording.h"

namespace tfleak {
namespace {

// "glibc", then "glibc-2" and so on.
absl::StatusOr<std::string> MakeSubfolder(const std::string& stem) {
  for (int number = 1;; ++number) {
    std::string path = number == 1 ? stem : absl::StrCat(stem, "-", number);
    if (mkdir(path.c_str(), 0700) == 0) return path;
    if (errno != EEXIST) return absl::ErrnoToStatus(errno, "cannot make " + path);
  }
}

double ResidentBytes(pid_t pid) {
  double size = 0;
  double resident = 0;
  std::ifstream(absl::StrCat("/proc/", pid, "/statm")) >> size >> resident;
  return resident * getpagesize();
}

std::string Since(absl::Time start) {
  return FormatSeconds(absl::ToDoubleSeconds(absl::Now() - start));
}

absl::StatusOr<JobEnd> RunLogged(Job job, const std::string& folder, off_t input_offset,
                                 const std::string& label, Supervisor& supervisor) {
  const absl::Cleanup close_streams = [&] {
    for (const auto& [theirs, ours] : job.streams) close(ours);
  };
  const auto redirect = [&](int stream, const std::string& path, int flags) {
    job.streams[stream] = open(path.c_str(), flags | O_CLOEXEC, 0600);
    return job.streams[stream] >= 0;
  };
  // Only a file can give every run the same input.
  const bool rewound = input_offset >= 0 && lseek(STDIN_FILENO, input_offset, SEEK_SET) >= 0;
  if ((!rewound && !redirect(STDIN_FILENO, "/dev/null", O_RDONLY)) ||
      !redirect(STDOUT_FILENO, folder + ".stdout.log", O_WRONLY | O_CREAT | O_APPEND) ||
      !redirect(STDERR_FILENO, folder + ".stderr.log", O_WRONLY | O_CREAT | O_APPEND)) {
    return absl::ErrnoToStatus(errno, "cannot make the log files of " + folder);
  }
  Progress progress;
  const absl::Time start = absl::Now();
  return supervisor.RunInBackground(job, [&](pid_t pid) {
    progress.Show(
        absl::StrCat(label, ": ", Since(start), ", RSS ", FormatBytes(ResidentBytes(pid))));
  });
}

}  // namespace

absl::StatusOr<Trial> RunTrial(const TrialSetup& setup, const Variant& variant,
                               const std::optional<Iterations>& same_loop, const std::string& label,
                               Supervisor& supervisor) {
  const absl::StatusOr<std::string> folder =
      MakeSubfolder(absl::StrCat(setup.folder, "/", variant.results.name));
  if (!folder.ok()) return folder.status();
  Job job = setup.job;
  job.environment.insert(variant.environment.begin(), variant.environment.end());
  std::vector<std::string> preloads = {setup.library};
  if (!variant.preload.empty()) preloads.push_back(variant.preload);
  preloads.insert(preloads.end(), setup.preloads.begin(), setup.preloads.end());
  AnalyzeOptions analyze;
  analyze.root = Record(preloads, *folder, job);
  analyze.same_loop = same_loop;
  const auto loop = job.environment.find(kLoopVariable);
  analyze.loop =
      loop != job.environment.end() ? loop->second.value_or("") : Variable(kLoopVariable);

  Note(label + ": running");
  const absl::Time start = absl::Now();
  absl::StatusOr<JobEnd> end = RunLogged(job, *folder, setup.input_offset, label, supervisor);
  if (!end.ok()) {
    rmdir(folder->c_str());
    return end.status();
  }
  end = CompleteStop(*end, *folder, analyze.root, supervisor);
  const std::string took = Since(start);
  Trial trial;
  const auto fail = [&](const std::string& why) {
    if (trial.status != VariantStatus::kFinished) return;
    const std::string log = folder->substr(setup.folder.size() + 1) + ".stderr.log";
    trial = {VariantStatus::kFailed, absl::StrCat(why, "; see ", log), std::move(trial.report)};
  };
  if (supervisor.Interruption() != 0) trial.status = VariantStatus::kInterrupted;
  if (end->signal != 0 || end->exit_status != 0) fail(Describe(*end));
  if (end->signal != 0) NoteFatalSignal(*folder, analyze.root, end->pid, end->signal).IgnoreError();

  absl::StatusOr<Report> report = Analyze(*folder, analyze);
  std::string outcome = "nothing was recorded";
  if (!report.ok()) {
    fail(std::string(report.status().message()));
  } else if (const ProcessReport& main = MainProcess(*report);
             !main.allocator.empty() && main.allocator != variant.allocator) {
    outcome = absl::StrCat("the job used ", main.allocator, ", not ", variant.allocator);
    fail(outcome);
  } else {
    outcome = absl::StrCat(FormatCount(main.iterations.count), " iterations, ", Name(main.verdict));
    trial.report = *std::move(report);
  }
  Note(absl::StrCat(label, ": ", Name(trial.status), " after ", took, ": ", outcome));
  return trial;
}

}  // namespace tfleak
