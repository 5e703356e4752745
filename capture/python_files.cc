#include "capture/python_files.h"

#include "capture/strings.h"

namespace tfleak {
namespace {

struct Package {
  std::string_view prefix;
  FileOwner owner;
};

constexpr Package kPackages[] = {
    {"tensorflow", FileOwner::kFramework}, {"keras", FileOwner::kFramework},
    {"tf_keras/", FileOwner::kFramework},  {"numpy/", FileOwner::kFramework},
    {"google/", FileOwner::kFramework},    {"optree/", FileOwner::kFramework},
    {"wrapt/", FileOwner::kFramework},     {"six.py", FileOwner::kFramework},
    {"gast/", FileOwner::kFramework},      {"absl/", FileOwner::kFramework},
    {"tfleak/", FileOwner::kFramework},    {"IPython/", FileOwner::kHost},
    {"ipykernel", FileOwner::kHost},       {"tornado/", FileOwner::kHost},
    {"_pytest/", FileOwner::kHost},        {"pluggy/", FileOwner::kHost},
};

// AutoGraph writes the converted source of a function to a temporary file.
bool IsGenerated(std::string_view file) {
  constexpr std::string_view kOldStyle = "/tmp/tmpXXXXXXXX.py";
  return Contains(file, "/__autograph_generated_file") ||
         (file.size() == kOldStyle.size() && StartsWith(file, "/tmp/tmp") && file.rfind('/') == 4);
}

}  // namespace

FileOwner OwnerOf(std::string_view file) {
  if (StartsWith(file, "<frozen importlib")) return FileOwner::kImporter;
  if (StartsWith(file, "<")) {
    const bool typed = file == "<string>" || file == "<stdin>" || Contains(file, "input-");
    return typed ? FileOwner::kUser : FileOwner::kFramework;
  }
  for (const std::string_view folder : {"/site-packages/", "/dist-packages/"}) {
    const size_t at = file.rfind(folder);
    if (at == std::string_view::npos) continue;
    file.remove_prefix(at + folder.size());
    for (const Package& package : kPackages) {
      if (StartsWith(file, package.prefix)) return package.owner;
    }
    return FileOwner::kPackage;
  }
  if (Contains(file, "/lib/python3") || Contains(file, "/lib64/python3")) {
    return Contains(file, "/unittest/") ? FileOwner::kHost : FileOwner::kFramework;
  }
  return IsGenerated(file) ? FileOwner::kFramework : FileOwner::kUser;
}

void UserScope::Enter(FileOwner owner, std::string_view function) {
  if (owner == FileOwner::kHost) {
    *this = {};  // A notebook keeps its cells' variables.
    return;
  }
  is_transient_ |= owner <= FileOwner::kPackage && (has_caller_ || function != "<module>");
  // With `python -m`, these two run the real __main__.
  has_caller_ |= function != "_run_module_as_main" && function != "_run_code";
}

}  // namespace tfleak
