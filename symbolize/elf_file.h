// An executable, library or debug file on disk: its identity and its function names.

#ifndef TFLEAK_SYMBOLIZE_ELF_FILE_H_
#define TFLEAK_SYMBOLIZE_ELF_FILE_H_

#include <libelf.h>

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/types/span.h"
#include "capture/module.h"
#include "symbolize/regular_file.h"

namespace tfleak {

class ElfFile {
 public:
  explicit ElfFile(const std::string& path);

  bool is_readable() const { return file_.is_open(); }
  Elf* elf() const { return elf_.get(); }  // Null unless it is a 64-bit ELF file.

  // Whether this is the very build that `module` describes. Heads over 64 MiB match nothing.
  bool Matches(const Module& module) const;

  // Debug information that was split off from this build, under /usr/lib/debug or where
  // .gnu_debuglink points. Null if there is none.
  std::unique_ptr<ElfFile> OpenDebugFile() const;

  // The short name of the function around each of the `sorted` addresses, or "" where no symbol's
  // extent covers it. Reads .symtab, else .dynsym, once and in constant memory.
  std::vector<std::string> FunctionNames(absl::Span<const uint64_t> sorted) const;

 private:
  std::string_view BuildId() const;

  std::string path_;
  RegularFile file_;
  std::unique_ptr<Elf, int (*)(Elf*)> elf_{nullptr, elf_end};
};

}  // namespace tfleak

#endif  // TFLEAK_SYMBOLIZE_ELF_FILE_H_
