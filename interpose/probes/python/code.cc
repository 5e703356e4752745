#include "interpose/probes/python/code.h"

#include <algorithm>

#include "interpose/system/raw_memory.h"

namespace tfleak {
namespace {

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

  void SkipToEntry() {
    while (!done() && Load<uint8_t>(at_) < 128) ++at_;
  }

 private:
  uintptr_t at_;
  uintptr_t end_;
};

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

// One `while` can have several jumps back, to its test and to its body. Ranges that overlap
// without nesting, or that begin together, are one loop.
void AddLoop(EnclosingLoops& found, CodeLoop loop) {
  for (size_t i = 0; i < found.count; ++i) {
    CodeLoop& known = found.loops[i];
    const bool crosses = !loop.is_for && known.begin < loop.begin && known.end < loop.end;
    if (known.begin != loop.begin && !crosses) continue;
    if (!known.is_for) known.end = std::max(known.end, loop.end);
    return;
  }
  if (found.count < EnclosingLoops::kMost) found.loops[found.count++] = loop;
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

EnclosingLoops LoopsAround(const PythonLayout& layout, uintptr_t code, int instruction) {
  const Bytecode bytecode(layout, code);
  const int unit = layout.minor < 10 ? 2 : 1;  // Of a jump's argument.
  EnclosingLoops found{};
  uint32_t argument = 0;
  for (int at = 0; at < bytecode.size() && bytecode.Kind(at) != 'h';) {
    const char kind = bytecode.Kind(at);
    const int next = bytecode.Next(at);
    argument = (argument << 8 | bytecode.Argument(at)) & 0xffffff;
    const int distance = static_cast<int>(argument) / unit;
    CodeLoop loop{};
    if (kind == 'f') loop = {at, next + distance, true};
    if (kind == 'a' || kind == 'b') loop = {kind == 'a' ? distance : next - distance, next, false};
    if (loop.begin >= 0 && loop.begin <= instruction && instruction < loop.end &&
        (loop.is_for || bytecode.Kind(bytecode.SkipPrefixes(loop.begin)) != 'f')) {
      AddLoop(found, loop);
    }
    if (kind != 'e') argument = 0;
    at = next;
  }
  std::sort(found.loops, found.loops + found.count,
            [](const CodeLoop& a, const CodeLoop& b) { return a.begin < b.begin; });
  return found;
}

}  // namespace tfleak
