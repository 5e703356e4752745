// Source positions from DWARF.

#ifndef TFLEAK_SYMBOLIZE_DEBUG_LINES_H_
#define TFLEAK_SYMBOLIZE_DEBUG_LINES_H_

#include <libelf.h>

#include <cstdint>

#include "absl/types/span.h"
#include "symbolize/symbolizer.h"

namespace tfleak {

// Sets `file` and `line` of symbols[i] for each sorted[i] that `elf` has debug information on.
// Inlined code gets the line that called it, so the line lies in the function that the symbol
// names.
void AddDebugLines(Elf* elf, absl::Span<const uint64_t> sorted, absl::Span<Symbol> symbols);

}  // namespace tfleak

#endif  // TFLEAK_SYMBOLIZE_DEBUG_LINES_H_
