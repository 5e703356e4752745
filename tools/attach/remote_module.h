// An executable or library as another process has loaded it. It is read from that process's memory,
// since its file may lie in a container, or have been replaced.

#ifndef TFLEAK_TOOLS_ATTACH_REMOTE_MODULE_H_
#define TFLEAK_TOOLS_ATTACH_REMOTE_MODULE_H_

#include <elf.h>

#include <cstdint>
#include <functional>
#include <optional>
#include <string_view>
#include <vector>

namespace tfleak {

// Returns whether all of the bytes could be read.
using MemoryReader = std::function<bool(uint64_t address, void* bytes, size_t size)>;

class RemoteModule {
 public:
  // Nothing unless an x86-64 module begins at `start`.
  static std::optional<RemoteModule> At(MemoryReader read, uint64_t start);

  // The address of a symbol that it defines and exports, or 0.
  uint64_t Find(std::string_view name) const;

  bool HasCodeAt(uint64_t address) const;

  // Where `size` bytes lie unused between the end of its code and the end of that page, or 0.
  uint64_t FindPadding(size_t size) const;

 private:
  template <typename T>
  T Get(uint64_t address) const {
    T value{};
    return read_(address, &value, sizeof value) ? value : T{};
  }

  MemoryReader read_;
  std::vector<Elf64_Phdr> segments_;  // The loaded ones, with their addresses in the process.
  uint64_t bias_ = 0;
  uint64_t hash_table_ = 0;
  uint64_t symbols_ = 0;
  uint64_t names_ = 0;
};

}  // namespace tfleak

#endif  // TFLEAK_TOOLS_ATTACH_REMOTE_MODULE_H_
