// The variants that `tfleak ab` can try, one row each.

#ifndef TFLEAK_TOOLS_CLI_VARIANTS_H_
#define TFLEAK_TOOLS_CLI_VARIANTS_H_

#include <filesystem>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "report/compare/ab.h"
#include "tools/cli/job.h"

namespace tfleak {

// The baseline first.
std::vector<std::string> VariantNames();

struct Variant {
  VariantTrials results;  // If it cannot run here, this holds one skipped trial.
  Environment environment;
  std::string preload;    // A library to load behind libtfleak.so, if any.
  std::string allocator;  // That the capture must name.
};

// `name` is one of VariantNames(). Allocators that tfleak does not ship are sought in
// `library_folders`; its own is in `own_folder`.
Variant PrepareVariant(const std::string& name, const std::filesystem::path& own_folder,
                       const std::vector<std::filesystem::path>& library_folders);

// Those of LD_LIBRARY_PATH, the active conda environment and the system.
std::vector<std::filesystem::path> LibraryFolders();

// Whether this entry of LD_PRELOAD replaces malloc, which would blur every variant.
bool IsAllocator(const std::filesystem::path& preload);

}  // namespace tfleak

#endif  // TFLEAK_TOOLS_CLI_VARIANTS_H_
