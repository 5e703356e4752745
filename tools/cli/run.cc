#include <unistd.h>

#include "absl/strings/str_cat.h"
#include "capture/folder.h"
#include "tools/cli/commands.h"
#include "tools/cli/console.h"
#include "tools/cli/recording.h"

namespace tfleak {
namespace {

// As a shell gives them.
constexpr int kExitCannotExecute = 126;
constexpr int kExitNoSuchCommand = 127;

// In a process of its own, so that nothing which befalls it can change the job's exit status.
void PrintSummary(Supervisor& supervisor, const std::string& folder, const std::string& root) {
  const absl::StatusOr<JobEnd> end =
      supervisor.RunInForeground({{OwnPath(), "summary", folder, "--root", root}});
  if (!end.ok() || end->signal != 0) Note(absl::StrCat("no summary; the capture is in ", folder));
}

}  // namespace

int RunCommand(RunOptions options) {
  if (const absl::Status valid = CheckVariables(options.job.environment); !valid.ok()) {
    return Fail(valid);
  }
  const absl::StatusOr<std::filesystem::path> library = FindLibrary();
  if (!library.ok()) return Fail(library.status());

  Supervisor supervisor;
  const absl::StatusOr<std::string> folder = MakeCaptureFolder(options.folder);
  std::string root;
  if (folder.ok()) {
    std::vector<std::string> preloads = UserPreloads();
    preloads.insert(preloads.begin(), *library);
    root = Record(preloads, *folder, options.job);
  } else {
    Note(absl::StrCat(folder.status().message(),
                      "; the job runs without tfleak. Choose another folder with -o."));
  }

  absl::StatusOr<JobEnd> end = supervisor.RunInForeground(options.job);
  if (!end.ok()) {
    if (folder.ok() && options.folder.empty()) rmdir(folder->c_str());
    Fail(end.status());
    return absl::IsNotFound(end.status()) ? kExitNoSuchCommand : kExitCannotExecute;
  }
  // If the folder has gone, the recorder has already said so.
  if (folder.ok() && access(folder->c_str(), F_OK) == 0) {
    end = CompleteStop(*end, *folder, root, supervisor);
    // Without the note, the report still says that the job was killed.
    if (end->signal != 0) NoteFatalSignal(*folder, root, end->pid, end->signal).IgnoreError();
    PrintSummary(supervisor, *folder, root);
  }
  if (end->signal != 0) DieBy(end->signal);
  return end->exit_status;
}

}  // namespace tfleak
