// Turns addresses into names, offline, and keeps the answers beside the capture so that it opens
// on a machine that lacks the libraries. Not thread safe.

#ifndef TFLEAK_SYMBOLIZE_SYMBOLIZER_H_
#define TFLEAK_SYMBOLIZE_SYMBOLIZER_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/types/span.h"
#include "capture/module.h"
#include "symbolize/name_use.h"

namespace tfleak {

struct Symbol {
  // Demangled, without parameters, template arguments and return type. Empty when unknown.
  std::string function;
  std::string file;  // Only with debug information.
  int line = 0;
};

struct ModuleSymbols {
  std::vector<Symbol> symbols;  // One for each address asked for, in the same order.
  std::string warning;          // Names the library if it was needed and is missing or changed.
};

struct SourceLines {
  int first_line = 0;
  std::vector<std::string> lines;
};

class Symbolizer {
 public:
  // Loads what earlier runs stored in `capture_folder`; a damaged store counts as empty.
  // `file_root` is put before the paths of libraries and sources.
  explicit Symbolizer(const std::string& capture_folder, const std::string& file_root = "");
  ~Symbolizer();

  // `addresses` are ELF virtual addresses that lie inside an instruction. Each is looked up once
  // in the life of a capture. Pass all of a module's in one call: it may scan a million symbols.
  ModuleSymbols Resolve(const Module& module, absl::Span<const uint64_t> addresses);

  // A few lines around `line` of a source file, as it was when a job that began at
  // `job_start_unix_seconds` ran it. Empty if they are not stored and the file is missing or was
  // changed after that.
  SourceLines Source(const std::string& path, int line, int64_t job_start_unix_seconds);

  // FindNameUse on that file, stored likewise. Nothing if the file is missing or was changed.
  std::optional<NameUse> UseOf(const PythonName& name, const std::string& path, int loop_line,
                               int64_t job_start_unix_seconds);

  // FindCallInChain on that file, stored likewise.
  int LineOfCall(const std::vector<std::string>& methods, size_t index, const std::string& path,
                 int64_t job_start_unix_seconds);

  // Stores new answers atomically, private to the owner. Does nothing if there are none.
  absl::Status Save();

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace tfleak

#endif  // TFLEAK_SYMBOLIZE_SYMBOLIZER_H_
