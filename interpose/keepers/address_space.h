// The mappings of the searching process, as it inherited them. Does not call malloc.

#ifndef TFLEAK_INTERPOSE_KEEPERS_ADDRESS_SPACE_H_
#define TFLEAK_INTERPOSE_KEEPERS_ADDRESS_SPACE_H_

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "capture/mapped.h"

namespace tfleak {

struct Range {
  uintptr_t begin;
  uintptr_t end;
  bool Contains(uintptr_t address) const { return address >= begin && address < end; }
};

class AddressSpace {
 public:
  enum class Kind : uint8_t {
    kAnonymous,  // Private and writable. Neighbours are merged.
    kBreak,      // The same, from brk.
    kStatic,     // The variables of a module.
    kConstant,   // The rest of a module, or some other file that is only read.
    kShared,
  };

  struct Mapping : Range {
    Kind kind;
    std::string_view path;
  };

  // Call before the search maps anything else. Returns false if /proc cannot be read.
  bool Read();

  const MappedVector<Mapping>& mappings() const { return mappings_; }
  // Null if the address cannot be read.
  const Mapping* Find(uintptr_t address) const;
  bool IsConstant(uintptr_t address) const {
    const Mapping* mapping = Find(address);
    return mapping != nullptr && mapping->kind == Kind::kConstant;
  }

  // False if an anonymous page was never written. Reading those would fill the page tables.
  bool IsTouched(uintptr_t address);

 private:
  static constexpr size_t kWindowPages = 512;

  void AddLine(std::string_view line);

  MappedVector<char> text_;
  MappedVector<Mapping> mappings_;
  int page_map_ = -1;
  uintptr_t window_ = UINTPTR_MAX;
  uint64_t window_entries_[kWindowPages] = {};
};

}  // namespace tfleak

#endif  // TFLEAK_INTERPOSE_KEEPERS_ADDRESS_SPACE_H_
