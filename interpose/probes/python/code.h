// What a code object says about one of its instructions. The object must be alive and checked.
// Plain loads: no GIL, no reference counts, no allocation.

#ifndef TFLEAK_INTERPOSE_PROBES_PYTHON_CODE_H_
#define TFLEAK_INTERPOSE_PROBES_PYTHON_CODE_H_

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "interpose/probes/python/layout.h"

namespace tfleak {

// Instructions are counted in 16-bit words.
int LineOf(const PythonLayout& layout, uintptr_t code, int instruction);

// The one word that stands for an instruction. A frame may point at its prefix or its caches, and
// which changes as the interpreter specialises it.
int CanonicalInstruction(const PythonLayout& layout, uintptr_t code, int instruction);

// A str in UTF-8, with the bytes behind a file name's lone surrogates restored. May use `buffer`.
std::string_view Utf8Of(const PythonLayout& layout, uintptr_t string, char* buffer, size_t size);

// Whether it is the code of a generator or a coroutine.
bool CanSuspend(const PythonLayout& layout, uintptr_t code);

}  // namespace tfleak

#endif  // TFLEAK_INTERPOSE_PROBES_PYTHON_CODE_H_
