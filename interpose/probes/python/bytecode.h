// Readers of a code object's instructions and tables. The object must be alive and checked.

#ifndef TFLEAK_INTERPOSE_PROBES_PYTHON_BYTECODE_H_
#define TFLEAK_INTERPOSE_PROBES_PYTHON_BYTECODE_H_

#include <cstdint>

#include "interpose/probes/python/layout.h"
#include "interpose/system/raw_memory.h"

namespace tfleak {

// Reads a `bytes` object. Past its end it gives zeros.
class ByteStream {
 public:
  explicit ByteStream(uintptr_t bytes)
      : at_(bytes + kBytesData), end_(at_ + Load(bytes + kObjectSize)) {}

  bool done() const { return at_ >= end_; }
  int Next() { return done() ? 0 : Load<uint8_t>(at_++); }
  int NextSigned() { return static_cast<int8_t>(Next()); }

  // The location table's: six bits a byte, with the sign in the lowest bit.
  int NextVarint() {
    uint32_t value = 0;
    for (int shift = 0, byte = 64; (byte & 64) != 0 && shift < 30; shift += 6) {
      byte = Next();
      value |= (byte & 63) << shift;
    }
    return static_cast<int>(value >> 1) * ((value & 1) != 0 ? -1 : 1);
  }

  // The exception table's: six bits a byte, the highest first.
  int NextBigEndianVarint() {
    uint32_t value = 0;
    for (int byte = 64; (byte & 64) != 0;) {
      byte = Next();
      value = value << 6 | (byte & 63);
    }
    return static_cast<int>(value & 0xffffff);
  }

  void SkipToEntry() {
    while (!done() && Load<uint8_t>(at_) < 128) ++at_;
  }

 private:
  uintptr_t at_;
  uintptr_t end_;
};

// Positions count 16-bit words. Kinds are the characters of PythonLayout::opcodes.
class Bytecode {
 public:
  Bytecode(const PythonLayout& layout, uintptr_t code) : layout_(layout) {
    const bool in_code = layout.has_inline_frames();
    const uintptr_t holder = in_code ? code : Load(code + layout.code_instructions);
    words_ = holder + (in_code ? layout.code_instructions : kBytesData);
    size_ = Load<int>(holder + kObjectSize) / (in_code ? 1 : 2);
  }

  int size() const { return size_; }
  char Kind(int at) const {
    return at < size_ ? layout_.opcodes[Load<uint8_t>(words_ + uintptr_t{2} * at)] : '.';
  }
  uint8_t Argument(int at) const { return Load<uint8_t>(words_ + uintptr_t{2} * at + 1); }

  int Next(int at) const {
    const char kind = Kind(at);
    if (kind >= '1' && kind <= '9') return at + 1 + (kind - '0');
    if (kind == 'X') return at + 11;
    const bool cached =
        kind == 'p' || (kind == 'f' && layout_.minor >= 12) || (kind == 'b' && layout_.minor >= 13);
    return at + (cached ? 2 : 1);
  }

  int SkipPrefixes(int at) const {
    while (Kind(at) == 'e' || Kind(at) == 'p') at = Next(at);
    return at;
  }

 private:
  const PythonLayout& layout_;
  uintptr_t words_;
  int size_;
};

}  // namespace tfleak

#endif  // TFLEAK_INTERPOSE_PROBES_PYTHON_BYTECODE_H_
