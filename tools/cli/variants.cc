#include "tools/cli/variants.h"

#include <unistd.h>

#include <algorithm>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "capture/variables.h"
#include "report/render/terminal.h"
#include "tools/cli/recording.h"

namespace tfleak {
namespace {

namespace fs = std::filesystem;

constexpr char kLaunchScript[] = "in your launch script";
constexpr char kLoopBody[] = "at the end of your loop's body";

struct Row {
  const char* name;
  bool tunes_allocator;
  const char* variable;  // Set to `value`, on top of glibc's malloc.
  const char* value;
  const char* code;      // The remedy, where it is not that variable or a library.
  const char* library;   // An allocator to preload,
  const char* packages;  // and where to get it if tfleak does not ship it.
};

constexpr Row kRows[] = {
    {"glibc", true},
    {"tcmalloc", true, kAllocatorVariable, "tcmalloc", nullptr, "libtcmalloc_minimal.so"},
    {"jemalloc", true, nullptr, nullptr, nullptr, "libjemalloc.so.2",
     "libjemalloc2 (apt) or jemalloc (dnf, conda)"},
    {"mimalloc", true, nullptr, nullptr, nullptr, "libmimalloc.so.2",
     "libmimalloc2.0 (apt) or mimalloc (dnf, conda)"},
    {"arena-max", true, "MALLOC_ARENA_MAX", "1"},
    {"trim", true, kBetweenVariable, "trim",
     "import ctypes; ctypes.CDLL(\"libc.so.6\").malloc_trim(0)"},
    {"gc", false, kBetweenVariable, "gc", "import gc; gc.collect()"},
    {"no-onednn", false, "TF_ENABLE_ONEDNN_OPTS", "0"},
};

std::string PreloadLine(const fs::path& library) {
  if (!absl::StrContains(library.string(), ' ')) {
    return "export LD_PRELOAD=" + ShellQuote(library.string());
  }
  return absl::StrCat("export LD_PRELOAD=", library.filename().string(),
                      " LD_LIBRARY_PATH=", ShellQuote(library.parent_path().string()),
                      "${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}");
}

}  // namespace

std::vector<std::string> VariantNames() {
  std::vector<std::string> names;
  for (const Row& row : kRows) names.emplace_back(row.name);
  return names;
}

Variant PrepareVariant(const std::string& name, const fs::path& own_folder,
                       const std::vector<fs::path>& library_folders) {
  const Row& row = *std::find_if(std::begin(kRows), std::end(kRows),
                                 [&](const Row& candidate) { return name == candidate.name; });
  Variant variant;
  variant.results = {name, "", row.code != nullptr ? kLoopBody : kLaunchScript,
                     row.tunes_allocator};
  variant.environment = {{kAllocatorVariable, "glibc"}, {kBetweenVariable, std::nullopt}};
  variant.allocator = row.library != nullptr ? name : "glibc";
  if (row.variable != nullptr) {
    variant.environment[row.variable] = row.value;
    variant.results.remedy =
        row.code != nullptr ? row.code : absl::StrCat("export ", row.variable, "=", row.value);
  }
  if (row.library == nullptr) return variant;
  if (row.packages == nullptr) {
    variant.results.remedy = PreloadLine(own_folder / row.library);
    return variant;
  }

  variant.environment[kAllocatorVariable] = std::nullopt;
  for (const fs::path& folder : library_folders) {
    if (access((folder / row.library).c_str(), R_OK) != 0) continue;
    variant.preload = folder / row.library;
    variant.results.remedy = PreloadLine(variant.preload);
    return variant;
  }
  variant.results.trials.push_back(
      {VariantStatus::kSkipped,
       absl::StrCat(row.library, " was not found; install the package ", row.packages)});
  return variant;
}

std::vector<fs::path> LibraryFolders() {
  std::vector<fs::path> folders;
  for (const absl::string_view folder :
       absl::StrSplit(Variable("LD_LIBRARY_PATH"), ':', absl::SkipEmpty())) {
    std::error_code error;
    folders.push_back(fs::absolute(std::string(folder), error));
  }
  if (const fs::path conda = Variable("CONDA_PREFIX"); !conda.empty()) {
    folders.push_back(conda / "lib");
  }
  folders.insert(folders.end(), {"/usr/local/lib64", "/usr/local/lib", "/usr/lib/x86_64-linux-gnu",
                                 "/usr/lib64", "/usr/lib"});
  return folders;
}

bool IsAllocator(const fs::path& preload) {
  const std::string name = preload.filename();
  return absl::StartsWith(name, "libtcmalloc") || absl::StartsWith(name, "libjemalloc") ||
         absl::StartsWith(name, "libmimalloc");
}

}  // namespace tfleak
