#include "interpose/recording/settings.h"

#include <unistd.h>

#include <cerrno>
#include <cstdlib>

#include "capture/byte_size.h"
#include "capture/variables.h"
#include "interpose/system/cluster.h"

namespace tfleak {
namespace {

// `accept` takes the value if it is a good one.
template <typename Accept>
void Read(const Settings& settings, const char* name, const char* expected, Accept accept) {
  const std::string_view value = Variable(name);
  if (!value.empty() && !accept(value) && settings.topmost) {
    Warn(name, "=", value, " is ignored: it must be ", expected);
  }
}

void ReadOptions(Settings& settings) {
  Read(settings, kAllocatorVariable, "glibc or tcmalloc", [&](std::string_view value) {
    return (settings.tcmalloc = value == "tcmalloc") || value == "glibc";
  });
  Read(settings, kSampleBytesVariable, "a size such as 64KiB, or 0 for every block",
       [&](std::string_view value) {
         const std::optional<uint64_t> bytes = ParseByteSize(value);
         settings.sample_bytes = bytes.value_or(kDefaultSampleBytes);
         settings.adaptive = !bytes.has_value();
         return bytes.has_value();
       });
  Read(settings, kStopAfterVariable, "a number of iterations", [&](std::string_view value) {
    if (value.find_first_not_of("0123456789") != std::string_view::npos) return false;
    return (settings.stop_after = TakeNumber(value)) != 0;
  });
  Read(settings, kLoopVariable, "FILE:LINE", [&](std::string_view value) {
    const std::optional<LoopName> name = ParseLoopName(value);
    if (name) settings.loop_file.Set(name->file);
    if (name) settings.loop_line = name->line;
    return name.has_value();
  });
  Read(settings, kBetweenVariable, "trim or gc", [&](std::string_view value) {
    return (settings.trim_between = value == "trim") || (settings.collect_between = value == "gc");
  });
  Read(settings, kKeepersVariable, "0 or 1", [&](std::string_view value) {
    settings.keepers = value != "0";
    return value == "0" || value == "1";
  });
  Read(settings, kCollectVariable, "0 or 1",
       [](std::string_view value) { return value == "0" || value == "1"; });
}

void ChooseFolder(const Cluster& cluster, Settings& settings) {
  const std::string_view given = Variable(kOutputVariable);
  if (!StartsWith(given, "/")) {
    char directory[PATH_MAX];
    // With no working directory the path is one that cannot be made, and that gets its warning.
    settings.folder.Set(
        getcwd(directory, sizeof directory) != nullptr ? directory : "/proc/self/cwd", "/");
  }
  if (!given.empty()) {
    settings.folder.Add(given);
  } else if (!cluster.run.view().empty() && !Contains(cluster.run.view(), "/")) {
    settings.folder.Add("tfleak-", cluster.run.view());
  } else {
    settings.folder.Add("tfleak-", settings.root.view());
  }
}

// 0 if files can be made in the folder, or it can be made; else an errno value.
int Probe(std::string_view folder) {
  for (Text<PATH_MAX> path; access(path.Set(folder, "/").c_str(), W_OK | X_OK) != 0;) {
    if (errno != ENOENT || folder.empty()) return errno;
    folder.remove_suffix(folder.size() - folder.rfind('/'));
  }
  return 0;
}

// A shell has a setenv of its own, which must not run before its main function.
void Export(const char* name, const char* value) {
  decltype(&setenv) set = nullptr;
  if (Bind(set, RTLD_NEXT, "setenv")) set(name, value, 1);
}

}  // namespace

void WarnOfFolder(const Settings& settings, int error) {
  Warn("cannot write to ", settings.folder.view(), ": ", DescribeError(error),
       ". The job goes on unrecorded; TFLEAK_OUTPUT chooses another folder.");
}

void ReadSettings(Settings& settings) {
  // A root begins with the pid of the process that made it, which stays topmost after an exec.
  Text<16> own;
  own.Set(static_cast<uint64_t>(getpid()), "-");
  if (settings.root.Set(Variable(kRootVariable)).view().empty()) {
    settings.root.Set(own.view(), Hex{static_cast<uint32_t>(RandomSeed() >> 8)});
  }
  settings.topmost = StartsWith(settings.root.view(), own.view());
  std::string_view top = Variable(kCommandPidVariable);
  if (top.empty()) top = settings.root.view();
  settings.top_pid = static_cast<int>(TakeNumber(top));
  ReadOptions(settings);
  const Cluster cluster = FindCluster();
  settings.rank.Set(cluster.rank.view());
  if (settings.run.Set(Variable(kRunIdVariable)).view().empty())
    settings.run.Set(cluster.run.view());
  if (settings.run.view().empty()) settings.run.Set("run-", settings.root.view());
  ChooseFolder(cluster, settings);
  Export(kRootVariable, settings.root.c_str());
  Export(kRunIdVariable, settings.run.c_str());
  Export(kOutputVariable, settings.folder.c_str());
  if (const int error = Probe(settings.folder.view())) {
    if (Variable(kWarnedVariable) != settings.folder.view()) WarnOfFolder(settings, error);
    Export(kWarnedVariable, settings.folder.c_str());
    settings.warned_of_folder = true;
  }
}

}  // namespace tfleak
