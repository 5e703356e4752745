#include "tools/cli/commands.h"
#include "tools/cli/console.h"
#include "tools/cli/recording.h"

namespace tfleak {

int LibCommand() {
  const absl::StatusOr<std::filesystem::path> library = FindLibrary();
  return library.ok() ? Emit(library->string() + "\n") : Fail(library.status());
}

}  // namespace tfleak
