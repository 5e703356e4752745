#include "report/compare/ab.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "capture/variables.h"
#include "report/compare/json.h"
#include "report/compare/processes.h"
#include "report/compare/text.h"
#include "report/render/html.h"
#include "report/render/terminal.h"
#include "tools/cli/commands.h"
#include "tools/cli/console.h"
#include "tools/cli/recording.h"
#include "tools/cli/trial.h"
#include "tools/cli/variants.h"

namespace tfleak {
namespace {

absl::StatusOr<TrialSetup> SetUp(const AbOptions& options) {
  Environment overrides = options.job.environment;
  overrides.insert({{kAllocatorVariable, std::nullopt}, {kBetweenVariable, std::nullopt}});
  if (absl::Status valid = CheckVariables(overrides); !valid.ok()) return valid;
  const absl::StatusOr<std::filesystem::path> library = FindLibrary();
  if (!library.ok()) return library.status();
  const absl::StatusOr<std::string> folder = MakeCaptureFolder(options.folder);
  if (!folder.ok()) return folder.status();

  TrialSetup setup = {options.job, *folder, *library};
  for (const std::string& preload : UserPreloads()) {
    if (IsAllocator(preload)) {
      Note(absl::StrCat("leaving ", preload, " out of LD_PRELOAD: the baseline is glibc"));
    } else {
      setup.preloads.push_back(preload);
    }
  }
  struct stat input = {};
  if (fstat(STDIN_FILENO, &input) == 0 && S_ISREG(input.st_mode)) {
    setup.input_offset = lseek(STDIN_FILENO, 0, SEEK_CUR);
  }
  return setup;
}

std::vector<Variant> ChooseVariants(const AbOptions& options, const TrialSetup& setup) {
  std::vector<std::string> names = {"glibc", "tcmalloc"};
  for (const std::string& name : options.variants) {
    if (std::find(names.begin(), names.end(), name) == names.end()) names.push_back(name);
  }
  std::vector<Variant> variants;
  for (const std::string& name : names) {
    const Variant& variant = variants.emplace_back(
        PrepareVariant(name, std::filesystem::path(setup.library).parent_path(), LibraryFolders()));
    if (variant.results.trials.empty()) continue;
    Note(absl::StrCat("skipping ", name, ": ", variant.results.trials.front().detail));
  }
  return variants;
}

// Left to itself, a run that outlives the baseline would be judged by its epochs, not their steps.
std::optional<Iterations> LoopOf(const VariantTrials& baseline) {
  if (baseline.trials.empty()) return {};
  const std::optional<Report>& report = baseline.trials.front().report;
  if (!report) return {};
  const ProcessReport& main = MainProcess(*report);
  const bool found = main.iterations.source == IterationSource::kTensorFlow;
  if (!found || main.verdict == Verdict::kInconclusive) return {};
  return main.iterations;
}

// Round by round, so that a drift of the machine falls on all variants alike. Fails only if the
// very first run cannot start: after that, there are results to keep.
absl::Status RunTrials(const TrialSetup& setup, int repeat, std::vector<Variant>& variants,
                       Supervisor& supervisor) {
  std::vector<Variant*> runnable;
  for (Variant& variant : variants) {
    if (variant.results.trials.empty()) runnable.push_back(&variant);
  }
  const size_t total = runnable.size() * repeat;
  for (size_t done = 0; done < total && supervisor.Interruption() == 0; ++done) {
    Variant& variant = *runnable[done % runnable.size()];
    const std::string label = absl::StrCat("[", done + 1, "/", total, "] ", variant.results.name);
    absl::StatusOr<Trial> trial =
        RunTrial(setup, variant, LoopOf(variants.front().results), label, supervisor);
    if (!trial.ok() && done == 0) return trial.status();
    if (!trial.ok()) trial = Trial{VariantStatus::kFailed, std::string(trial.status().message())};
    variant.results.trials.push_back(*std::move(trial));
  }
  return absl::OkStatus();
}

bool FailedBeforeLoop(const VariantResult& variant) {
  return variant.status != VariantStatus::kFinished &&
         variant.verdict.value_or(Verdict::kInconclusive) == Verdict::kInconclusive;
}

}  // namespace

int AbCommand(const AbOptions& options) {
  const absl::StatusOr<TrialSetup> setup = SetUp(options);
  if (!setup.ok()) return Fail(setup.status());
  std::vector<Variant> variants = ChooseVariants(options, *setup);
  Supervisor supervisor;
  if (const absl::Status ran = RunTrials(*setup, options.repeat, variants, supervisor); !ran.ok()) {
    return Fail(ran);
  }

  std::vector<VariantTrials> results;
  results.reserve(variants.size());
  for (Variant& variant : variants) results.push_back(std::move(variant.results));
  Experiment experiment = CompareVariants(results);
  experiment.folder = setup->folder;
  experiment.command = options.job.command;
  // An experiment is too costly to repeat for another format.
  const std::string json = ExperimentJson(experiment);
  const std::string html = RenderHtml(experiment);
  umask(077);
  Emit(json, setup->folder + "/ab.json");
  Emit(html, setup->folder + "/ab.html");
  Note("captures, logs, ab.json and ab.html are in " + setup->folder);

  const int written =
      Emit(options.format == "json"   ? json
           : options.format == "html" ? html
                                      : ExperimentText(experiment, UseColor(STDOUT_FILENO)));
  if (supervisor.Interruption() != 0) DieBy(supervisor.Interruption());
  const bool broken =
      std::all_of(experiment.variants.begin(), experiment.variants.end(), FailedBeforeLoop);
  return broken ? kExitBadInput : written;
}

}  // namespace tfleak
