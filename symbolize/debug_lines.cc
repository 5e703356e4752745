#include "symbolize/debug_lines.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include <algorithm>
#include <memory>
#include <vector>

namespace tfleak {
namespace {

// The indices of the addresses that lie in the code of `entry`.
std::vector<size_t> Covered(Dwarf_Die& entry, absl::Span<const uint64_t> sorted) {
  std::vector<size_t> indices;
  Dwarf_Addr base = 0;
  Dwarf_Addr begin = 0;
  Dwarf_Addr end = 0;
  for (ptrdiff_t next = 0; (next = dwarf_ranges(&entry, next, &base, &begin, &end)) > 0;) {
    if (begin == 0) continue;  // Code that the linker discarded.
    size_t i = std::lower_bound(sorted.begin(), sorted.end(), begin) - sorted.begin();
    for (; i < sorted.size() && sorted[i] < end; ++i) indices.push_back(i);
  }
  return indices;
}

Dwarf_Word Number(Dwarf_Die& entry, unsigned name) {
  Dwarf_Attribute attribute;
  Dwarf_Word value = 0;
  dwarf_formudata(dwarf_attr(&entry, name, &attribute), &value);
  return value;
}

void SetLine(Symbol& symbol, const char* file, int line) {
  if (file == nullptr || line <= 0) return;
  symbol.file = file;
  symbol.line = line;
}

void MoveToOutermostCalls(Dwarf_Die& unit, absl::Span<const uint64_t> sorted,
                          absl::Span<Symbol> symbols) {
  Dwarf_Files* files = nullptr;
  if (dwarf_getsrcfiles(&unit, &files, nullptr) != 0) return;
  for (std::vector<Dwarf_Die> parents = {unit}; !parents.empty();) {
    Dwarf_Die entry;
    int ended = dwarf_child(&parents.back(), &entry);
    parents.pop_back();
    for (; ended == 0; ended = dwarf_siblingof(&entry, &entry)) {
      if (dwarf_tag(&entry) != DW_TAG_inlined_subroutine) {
        if (dwarf_haschildren(&entry) > 0) parents.push_back(entry);
        continue;
      }
      for (const size_t i : Covered(entry, sorted)) {
        SetLine(symbols[i], dwarf_filesrc(files, Number(entry, DW_AT_call_file), nullptr, nullptr),
                static_cast<int>(Number(entry, DW_AT_call_line)));
      }
    }
  }
}

}  // namespace

void AddDebugLines(Elf* elf, absl::Span<const uint64_t> sorted, absl::Span<Symbol> symbols) {
  const std::unique_ptr<Dwarf, int (*)(Dwarf*)> dwarf(dwarf_begin_elf(elf, DWARF_C_READ, nullptr),
                                                      dwarf_end);
  if (!dwarf) return;
  // Every unit is asked, because clang leaves out the index (.debug_aranges) of dwarf_addrdie.
  Dwarf_Die unit;
  for (Dwarf_CU* cursor = nullptr;
       dwarf_get_units(dwarf.get(), cursor, &cursor, nullptr, nullptr, &unit, nullptr) == 0;) {
    const std::vector<size_t> indices = Covered(unit, sorted);
    for (const size_t i : indices) {
      Dwarf_Line* row = dwarf_getsrc_die(&unit, sorted[i]);
      int line = 0;
      dwarf_lineno(row, &line);
      SetLine(symbols[i], dwarf_linesrc(row, nullptr, nullptr), line);
    }
    if (!indices.empty()) MoveToOutermostCalls(unit, sorted, symbols);
  }
}

}  // namespace tfleak
