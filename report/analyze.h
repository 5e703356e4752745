// From a capture folder to the model that renderers draw.

#ifndef TFLEAK_REPORT_ANALYZE_H_
#define TFLEAK_REPORT_ANALYZE_H_

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "report/model.h"

namespace tfleak {

struct AnalyzeOptions {
  std::string root;              // Only the processes started under this TFLEAK_ROOT.
  std::optional<int64_t> pid;    // Only this process.
  std::string loop;              // Only this loop: the name of marks, or FILE:LINE.
  std::vector<std::string> own;  // Packages and folders that count as the user's code.
  std::string file_root;         // Comes before the job's paths, if it runs in a container.
  bool fold_alike = true;
  // Called before each process is analysed.
  std::function<void(size_t done, size_t total)> progress;
  // The loop by which another run was judged. A process that ran it too is judged by it.
  std::optional<Iterations> same_loop;
};

// Reads, symbolizes and diagnoses the captures in `folder`, which may still be growing. Stores the
// names it finds in the folder, if it may write there. Damage gives warnings; it fails, with a
// message for the user, only when no process is left to report.
absl::StatusOr<Report> AnalyzeFolder(const std::string& folder, const AnalyzeOptions& options = {});

}  // namespace tfleak

#endif  // TFLEAK_REPORT_ANALYZE_H_
