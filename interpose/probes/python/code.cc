#include "interpose/probes/python/code.h"

#include "interpose/probes/python/bytecode.h"
#include "interpose/system/raw_memory.h"

namespace tfleak {
namespace {

// Up to 3.9: how far to advance, then how the line changes there.
int LineFromLnotab(ByteStream table, int line, int instruction) {
  for (int offset = 0; !table.done() && (offset += table.Next()) <= instruction * 2;) {
    line += table.NextSigned();
  }
  return line;
}

// 3.10: the length of a range, then the change of line that holds in it.
int LineFromRanges(ByteStream table, int line, int instruction) {
  constexpr int kNoLine = -128;
  for (int end = 0; !table.done() && end <= instruction * 2;) {
    end += table.Next();
    if (const int change = table.NextSigned(); change != kNoLine) line += change;
  }
  return line;
}

// From 3.11: each entry begins with a byte that holds its form and its length.
int LineFromLocations(ByteStream table, int line, int instruction) {
  for (int end = 0; !table.done() && end <= instruction; table.SkipToEntry()) {
    const int head = table.Next();
    const int form = head >> 3 & 15;
    end += (head & 7) + 1;
    if (form == 11 || form == 12) line += form - 10;
    if (form == 13 || form == 14) line += table.NextVarint();
  }
  return line;
}

size_t EncodeUtf8(uint32_t point, char* out) {
  const bool escaped_byte = point >= 0xdc80 && point <= 0xdcff;
  if (point < 0x80 || escaped_byte) {
    out[0] = static_cast<char>(point);
    return 1;
  }
  const size_t size = point < 0x800 ? 2 : point < 0x10000 ? 3 : 4;
  for (size_t i = size - 1; i > 0; --i, point >>= 6)
    out[i] = static_cast<char>(0x80 | (point & 63));
  out[0] = static_cast<char>(0xff00 >> size | point);
  return size;
}

}  // namespace

int LineOf(const PythonLayout& layout, uintptr_t code, int instruction) {
  const auto decode = layout.minor < 10    ? LineFromLnotab
                      : layout.minor == 10 ? LineFromRanges
                                           : LineFromLocations;
  return decode(ByteStream(Load(code + layout.code_lines)),
                Load<int>(code + layout.code_first_line), instruction);
}

std::string_view Utf8Of(const PythonLayout& layout, uintptr_t string, char* buffer, size_t size) {
  const auto state = Load<uint8_t>(string + kStringState);
  const size_t length = Load(string + kObjectSize);
  const size_t width = state >> 2 & 7;
  const bool compact = (state & 32) != 0;
  const bool ascii = (state & 64) != 0;
  if (!compact || width > 4) return "?";
  if (ascii) return {reinterpret_cast<const char*>(string + layout.ascii_data), length};
  size_t used = 0;
  for (size_t i = 0; i < length && used + 4 <= size; ++i) {
    uint32_t point = 0;
    std::memcpy(&point, reinterpret_cast<const void*>(string + layout.compact_data + i * width),
                width);
    used += EncodeUtf8(point, buffer + used);
  }
  return {buffer, used};
}

int CanonicalInstruction(const PythonLayout& layout, uintptr_t code, int instruction) {
  const Bytecode bytecode(layout, code);
  int at = layout.has_inline_frames() ? 0 : instruction;
  for (int next = 0; (next = bytecode.Next(at)) <= instruction;) at = next;
  return bytecode.SkipPrefixes(at);
}

bool CanSuspend(const PythonLayout& layout, uintptr_t code) {
  constexpr int kGenerator = 0x20;
  constexpr int kCoroutine = 0x80;
  constexpr int kAsyncGenerator = 0x200;
  return (Load<int>(code + layout.code_flags) & (kGenerator | kCoroutine | kAsyncGenerator)) != 0;
}

}  // namespace tfleak
