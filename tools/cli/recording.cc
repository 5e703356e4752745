#include "tools/cli/recording.h"

#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <fstream>
#include <random>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/time/clock.h"
#include "capture/byte_size.h"
#include "capture/variables.h"

namespace tfleak {
namespace {

namespace fs = std::filesystem;

struct VariableRule {
  const char* name;
  const char* expected;
  bool (*accepts)(const std::string& value);
};

constexpr VariableRule kRules[] = {
    {kAllocatorVariable, "glibc or tcmalloc",
     [](const std::string& value) { return value == "glibc" || value == "tcmalloc"; }},
    {kSampleBytesVariable, "a size such as 10240, 10k, 10KiB or 1.5M",
     [](const std::string& value) { return ParseByteSize(value).has_value(); }},
    {kStopAfterVariable, "a number of iterations, 1 or more",
     [](const std::string& value) {
       int64_t count = 0;
       return absl::SimpleAtoi(value, &count) && count > 0;
     }},
    {kLoopVariable, "a file and the line of a `for` or `while`, such as train.py:24",
     [](const std::string& value) { return ParseLoopName(value).has_value(); }},
    {kKeepersVariable, "0 or 1",
     [](const std::string& value) { return value == "0" || value == "1"; }},
    {kBetweenVariable, "trim or gc",
     [](const std::string& value) { return value == "trim" || value == "gc"; }},
    {kCollectVariable, "0 or 1",
     [](const std::string& value) { return value == "0" || value == "1"; }},
};

// An orphan stays a zombie for good where the first process of a container reaps none.
bool IsRunning(pid_t pid) {
  std::string stat;
  std::getline(std::ifstream(absl::StrCat("/proc/", pid, "/stat")), stat);
  return !stat.empty() && !absl::StrContains(stat, ") Z ");
}

}  // namespace

std::string Variable(const char* name) {
  const char* value = getenv(name);
  return value != nullptr ? value : "";
}

fs::path OwnPath() {
  std::error_code error;
  return fs::read_symlink("/proc/self/exe", error);
}

absl::StatusOr<fs::path> FindLibrary() {
  fs::path library = OwnPath().parent_path().parent_path() / "lib" / "libtfleak.so";
  if (access(library.c_str(), R_OK) != 0) {
    return absl::NotFoundError(absl::StrCat("cannot read ", library.string(),
                                            "; keep tfleak's bin and lib folders side by side"));
  }
  if (absl::StrContains(library.string(), ':')) {
    return absl::FailedPreconditionError(absl::StrCat("LD_PRELOAD cannot name ", library.string(),
                                                      "; move tfleak to a path with no colon"));
  }
  return library;
}

std::string ValueProblem(const std::string& variable, const std::string& value) {
  for (const VariableRule& rule : kRules) {
    if (variable == rule.name && !rule.accepts(value)) {
      return absl::StrCat("\"", value, "\" is not ", rule.expected);
    }
  }
  return "";
}

absl::Status CheckVariables(const Environment& overrides) {
  for (const VariableRule& rule : kRules) {
    const std::string value = Variable(rule.name);
    if (value.empty() || overrides.count(rule.name) != 0) continue;
    if (const std::string problem = ValueProblem(rule.name, value); !problem.empty()) {
      return absl::InvalidArgumentError(absl::StrCat(rule.name, ": ", problem));
    }
  }
  if (overrides.count(kLoopVariable) != 0 && overrides.count(kStopAfterVariable) == 0 &&
      Variable(kStopAfterVariable).empty()) {
    return absl::InvalidArgumentError(
        "--loop chooses the loop that --stop-after counts; add --stop-after, or give --loop to "
        "`tfleak report`");
  }
  return absl::OkStatus();
}

absl::StatusOr<std::string> MakeCaptureFolder(std::string requested) {
  if (requested.empty()) requested = Variable(kOutputVariable);
  if (requested.empty()) {
    requested = absl::FormatTime("tfleak-%Y%m%d-%H%M%S-XXXXXX", absl::Now(), absl::LocalTimeZone());
    if (mkdtemp(requested.data()) == nullptr) {
      return absl::ErrnoToStatus(errno, "cannot make a capture folder in the working directory");
    }
  }
  const std::string failure = absl::StrCat("cannot write to the capture folder ", requested);
  std::error_code error;
  const mode_t mask = umask(077);
  fs::create_directories(requested, error);
  umask(mask);
  const fs::path folder = error ? fs::path() : fs::canonical(requested, error);
  if (error) return absl::ErrnoToStatus(error.value(), failure);

  std::string probe = folder / ".probe-XXXXXX";
  const int file = mkstemp(probe.data());
  if (file < 0) return absl::ErrnoToStatus(errno, failure);
  close(file);
  unlink(probe.c_str());
  return folder.string();
}

std::vector<std::string> UserPreloads() {
  return absl::StrSplit(Variable("LD_PRELOAD"), absl::ByAnyChar(": "), [](absl::string_view entry) {
    return !entry.empty() && !absl::EndsWith(entry, "libtfleak.so");
  });
}

std::string Record(const std::vector<std::string>& preloads, const std::string& folder, Job& job) {
  std::vector<std::string> entries = preloads;
  std::string search_path = Variable("LD_LIBRARY_PATH");
  for (std::string& entry : entries) {
    // A space separates the entries of LD_PRELOAD, but not those of LD_LIBRARY_PATH.
    if (!absl::StrContains(entry, ' ')) continue;
    const fs::path path = entry;
    entry = path.filename();
    absl::StrAppend(&search_path, search_path.empty() ? "" : ":", path.parent_path().string());
    job.environment["LD_LIBRARY_PATH"] = search_path;
  }
  std::random_device random;
  std::string root = absl::StrFormat("%08x%08x", random(), random());
  job.environment["LD_PRELOAD"] = absl::StrJoin(entries, ":");
  job.environment[kOutputVariable] = folder;
  job.environment[kRootVariable] = root;
  job.pid_variable = kCommandPidVariable;
  return root;
}

JobEnd CompleteStop(JobEnd end, const std::string& folder, const std::string& root,
                    Supervisor& supervisor) {
  const std::string path = absl::StrCat(folder, "/", root, kStopNoteExtension);
  std::ifstream note(path);
  if (!note) return end;
  for (pid_t pid = 0; note >> pid;) {
    while (IsRunning(pid) && supervisor.Interruption() == 0) absl::SleepFor(absl::Milliseconds(20));
  }
  unlink(path.c_str());
  const bool interrupted = end.signal == SIGINT || end.exit_status == 128 + SIGINT;
  return interrupted ? JobEnd{end.pid, 0, 0} : end;
}

}  // namespace tfleak
