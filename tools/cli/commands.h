// The commands of `tfleak`, one source file each. Each returns the process's exit status.

#ifndef TFLEAK_TOOLS_CLI_COMMANDS_H_
#define TFLEAK_TOOLS_CLI_COMMANDS_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "report/analyze.h"
#include "tools/cli/job.h"

namespace tfleak {

inline constexpr int kExitSuccess = 0;
inline constexpr int kExitOverLimit = 1;
inline constexpr int kExitBadInput = 2;
inline constexpr int kExitUndecided = 3;

struct RunOptions {
  Job job;  // Its environment holds the recorder's variables that flags set.
  std::string folder;
};
int RunCommand(RunOptions options);

struct AbOptions {
  Job job;
  std::string folder;
  std::vector<std::string> variants;  // Besides glibc and tcmalloc.
  int repeat = 1;
  std::string format = "text";
};
int AbCommand(const AbOptions& options);

struct ReportOptions {
  std::string folder;
  AnalyzeOptions analyze;
  std::string format = "text";
  std::string output;  // Empty for standard output.
  std::string by;
  bool explain = false;
};
int ReportCommand(const ReportOptions& options);

struct SummaryOptions {
  std::string folder;
  AnalyzeOptions analyze;
};
int SummaryCommand(const SummaryOptions& options);

struct DiffOptions {
  std::string before;
  std::string after;
  AnalyzeOptions analyze;
  std::string format = "text";
};
int DiffCommand(const DiffOptions& options);

struct CheckOptions {
  std::string folder;
  AnalyzeOptions analyze;
  std::optional<uint64_t> max_growth;
  std::vector<std::string> suppression_files;
  bool last_run = false;
  std::string format = "text";
};
int CheckCommand(const CheckOptions& options);

struct WatchOptions {
  std::string folder;
  AnalyzeOptions analyze;
  double interval_seconds = 2;
  bool once = false;
};
int WatchCommand(const WatchOptions& options);

int LibCommand();

}  // namespace tfleak

#endif  // TFLEAK_TOOLS_CLI_COMMANDS_H_
