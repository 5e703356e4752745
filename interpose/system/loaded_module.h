// The executable and libraries in this process, read without the loader's locks: dl_iterate_phdr
// can deadlock inside malloc, and hangs for good in a child that was forked while another thread
// was in it. Nothing here allocates.

#ifndef TFLEAK_INTERPOSE_SYSTEM_LOADED_MODULE_H_
#define TFLEAK_INTERPOSE_SYSTEM_LOADED_MODULE_H_

#include <link.h>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include "capture/module.h"

namespace tfleak {

// The first module is the executable. Another thread may unload a module during the walk, which
// then ends early; it does not fault.
const link_map* FirstModule();
const link_map* NextModule(const link_map* module);

// Tells a module from another that later gets its place. Does not fault if it was unloaded.
uint64_t KeyOfModule(const link_map* module);

// Sends a module's references to a function to a wrapper.
struct Redirection {
  const char* symbol;
  // Only references that lead here are changed. If null, all references to the symbol are.
  const void* target;
  const void* wrapper;
  bool any_copy = false;  // All are changed anyway: the function is inline, and has many copies.

  bool takes_all() const { return any_copy || target == nullptr; }
};

enum class Direction { kToWrappers, kBack };

// The first module's definition of a symbol, which for the modules that a process starts with is
// the one in force. Unlike dlsym it never gives an executable's stub. Null if there is none.
void* FindDefinition(const char* name);

// The caller makes sure that the module stays loaded.
class LoadedModule {
 public:
  static std::optional<LoadedModule> Of(const link_map* module);
  static std::optional<LoadedModule> Containing(uintptr_t address);

  bool Contains(uintptr_t address) const { return address >= begin_ && address < end_; }
  bool Is(const link_map* module) const {
    return info_.dlpi_addr == module->l_addr && info_.dlpi_name == module->l_name &&
           dynamic_ == module->l_ld;
  }
  uintptr_t begin() const { return begin_; }
  uintptr_t end() const { return end_; }
  const dl_phdr_info& info() const { return info_; }

  // The path is as the loader has it: empty for the executable, and perhaps relative.
  Module Identity() const;

  // A symbol that this module exports, or null.
  const Elf64_Sym* FindExport(const char* name) const;
  void* FindAddress(const char* name) const;

  // Rewrites global offset table entries and virtual table slots. The loader must have finished
  // relocating the module. Takes at most kMostRedirections, and returns a bit for each that
  // applied.
  static constexpr size_t kMostRedirections = 64;
  uint64_t Redirect(const Redirection* redirections, size_t count,
                    Direction direction = Direction::kToWrappers) const;

  // This module's own, unexported virtual table for the class that `table` serves, or null. The
  // class must have one base. Reads all relocations and many type names.
  void* const* FindPrivateCopy(void* const* table) const;

  // Writes a word of the module's data, even if the loader has sealed it.
  bool Store(uintptr_t slot, const void* value) const;

 private:
  uintptr_t DynamicValue(int64_t tag) const;
  uintptr_t DynamicAddress(int64_t tag) const;
  uint32_t SymbolIndex(const char* name, bool imports_too) const;

  dl_phdr_info info_{};
  const Elf64_Dyn* dynamic_ = nullptr;
  uintptr_t begin_ = UINTPTR_MAX;
  uintptr_t end_ = 0;
};

}  // namespace tfleak

#endif  // TFLEAK_INTERPOSE_SYSTEM_LOADED_MODULE_H_
