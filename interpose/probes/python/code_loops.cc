#include "interpose/probes/python/code_loops.h"

#include <algorithm>
#include <climits>

#include "interpose/probes/python/bytecode.h"
#include "interpose/probes/python/code.h"

namespace tfleak {
namespace {

struct Range {
  int begin;
  int end;
};

// The exception handlers that the compiler has moved to the end of the code, as it does from 3.12.
class MovedHandlers {
 public:
  MovedHandlers(const PythonLayout& layout, uintptr_t code)
      : table_(layout.minor >= 12 ? Load(code + layout.code_exception_table) : 0) {
    ForEachEntry([&](Range /*guarded*/, int handler) { begin_ = std::min(begin_, handler); });
  }

  bool Contain(int instruction) const { return instruction >= begin_; }

  // The body of the `try` or `with` whose handler holds the instruction. A handler's own handlers
  // lead to the same body.
  Range BodyOf(int instruction) const {
    for (;;) {
      int nearest = 0;
      ForEachEntry([&](Range /*guarded*/, int handler) {
        if (handler <= instruction) nearest = std::max(nearest, handler);
      });
      Range body{INT_MAX, 0};
      ForEachEntry([&](Range guarded, int handler) {
        if (handler != nearest) return;
        body.begin = std::min(body.begin, guarded.begin);
        if (!Contain(guarded.begin)) body.end = std::max(body.end, std::min(guarded.end, begin_));
      });
      if (body.end != 0) return body;
      if (body.begin >= nearest) return {0, begin_};
      instruction = body.begin;
    }
  }

 private:
  template <typename Visit>
  void ForEachEntry(Visit visit) const {
    if (table_ == 0) return;
    for (ByteStream entries(table_); !entries.done();) {
      const int begin = entries.NextBigEndianVarint();
      const int size = entries.NextBigEndianVarint();
      const int handler = entries.NextBigEndianVarint();
      entries.NextBigEndianVarint();  // The depth of the value stack.
      visit(Range{begin, begin + size}, handler);
    }
  }

  uintptr_t table_;
  int begin_ = INT_MAX;
};

// The loops of one code object. One `while` can have several jumps back, to its test and its body.
class CodeLoops {
 public:
  CodeLoop* begin() { return loops_; }
  CodeLoop* end() { return loops_ + count_; }

  // Jumps to the same place close the same loop.
  void Add(CodeLoop loop) {
    for (CodeLoop& known : *this) {
      if (known.begin != loop.begin) continue;
      if (!known.is_for && loop.end > known.end) known = loop;
      return;
    }
    if (count_ < kMost) loops_[count_++] = loop;
  }

  // Sorts the loops, and joins those that overlap without nesting.
  void Join() {
    std::sort(begin(), end(),
              [](const CodeLoop& a, const CodeLoop& b) { return a.begin < b.begin; });
    for (CodeLoop* first = begin(); first != end(); ++first) {
      const auto crosses = [&](const CodeLoop& other) {
        if (first->is_for || other.is_for || other.begin >= first->end || other.end <= first->end)
          return false;
        first->end = other.end;
        return true;
      };
      count_ = std::remove_if(first + 1, end(), crosses) - begin();
    }
  }

 private:
  static constexpr size_t kMost = 64;

  CodeLoop loops_[kMost] = {};
  size_t count_ = 0;
};

}  // namespace

EnclosingLoops LoopsAround(const PythonLayout& layout, uintptr_t code, int instruction) {
  const Bytecode bytecode(layout, code);
  const MovedHandlers handlers(layout, code);
  const bool moved = handlers.Contain(instruction);
  const Range body = moved ? handlers.BodyOf(instruction) : Range{};
  const auto encloses = [&](const CodeLoop& loop) {
    if (!moved || handlers.Contain(loop.begin))
      return loop.begin <= instruction && instruction < loop.end;
    // A `try` that is just as wide as the loop stands around it.
    return loop.begin <= body.begin && body.end <= loop.end &&
           (loop.begin != body.begin || loop.end != body.end);
  };

  CodeLoops loops;
  const int unit = layout.minor < 10 ? 2 : 1;  // Of a jump's argument.
  uint32_t argument = 0;
  for (int at = 0, next = 0; at < bytecode.size(); at = next) {
    const char kind = bytecode.Kind(at);
    next = bytecode.Next(at);
    argument = (argument << 8 | bytecode.Argument(at)) & 0xffffff;
    const int distance = static_cast<int>(argument) / unit;
    if (kind != 'e') argument = 0;
    if (const CodeLoop loop{at, next + distance, at, true}; kind == 'f' && encloses(loop))
      loops.Add(loop);
    if (kind != 'a' && kind != 'b') continue;
    CodeLoop loop{kind == 'a' ? distance : next - distance, next, at, false};
    if (loop.begin < 0 || loop.begin > at ||
        bytecode.Kind(bytecode.SkipPrefixes(loop.begin)) == 'f')
      continue;
    if (handlers.Contain(at) && !handlers.Contain(loop.begin)) {
      // A handler jumps back either to what follows its `try`, or to the top of a loop around it.
      const Range left = handlers.BodyOf(at);
      if (loop.begin > left.begin) continue;
      loop.end = left.end;
    }
    loops.Add(loop);
  }
  loops.Join();

  EnclosingLoops found{};
  for (CodeLoop loop : loops) {
    if (!encloses(loop) || found.count == EnclosingLoops::kMost) continue;
    // Where the test is repeated at the bottom, only the jump is on the line of the `while`.
    if (LineOf(layout, code, loop.begin) <= LineOf(layout, code, loop.header))
      loop.header = loop.begin;
    found.loops[found.count++] = loop;
  }
  return found;
}

uint64_t RunningOrder(const PythonLayout& layout, uintptr_t code, int instruction) {
  const MovedHandlers handlers(layout, code);
  const int place =
      handlers.Contain(instruction) ? handlers.BodyOf(instruction).end - 1 : instruction;
  return static_cast<uint64_t>(place) << 32 | static_cast<uint32_t>(instruction);
}

}  // namespace tfleak
