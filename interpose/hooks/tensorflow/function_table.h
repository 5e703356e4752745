// The form of the tables that list TensorFlow's functions: those that are wrapped, and those that
// the wrappers call.

#ifndef TFLEAK_INTERPOSE_HOOKS_TENSORFLOW_FUNCTION_TABLE_H_
#define TFLEAK_INTERPOSE_HOOKS_TENSORFLOW_FUNCTION_TABLE_H_

#include <cstddef>
#include <cstdint>

namespace tfleak {

// A Status comes back in a register or through a hidden first argument, by version and compiler. So
// a wrapper takes more words than the function can have, and passes all of them on.
using Word = uintptr_t;
using AnyFunction = Word (*)(Word, Word, Word, Word, Word, Word, Word, Word);

// What the report lacks if none of a feature's functions could be wrapped.
enum class Feature { kOptional, kSteps, kKernels, kStages, kPools };

struct TensorFlowFunction {
  const char* symbol;
  void** real;
  const void* wrapper;  // Null for a function that is only called.
  Feature feature;
  const char* stands_in_for;  // It is wrapped only if this symbol is missing; or null.
  bool is_inline;             // Each library has a copy, and any of them will do.
};

struct TensorFlowFunctions {
  const TensorFlowFunction* rows;
  size_t count;

  const TensorFlowFunction* begin() const { return rows; }
  const TensorFlowFunction* end() const { return rows + count; }
};

template <typename Function>
TensorFlowFunction Row(const char* symbol, Function*& real, Function* wrapper = nullptr,
                       Feature feature = Feature::kOptional) {
  return {symbol,
          reinterpret_cast<void**>(&real),
          reinterpret_cast<const void*>(wrapper),
          feature,
          nullptr,
          false};
}

inline TensorFlowFunction Without(const char* symbol, TensorFlowFunction stand_in) {
  stand_in.stands_in_for = symbol;
  return stand_in;
}

inline TensorFlowFunction Inline(TensorFlowFunction row) {
  row.is_inline = true;
  return row;
}

// A row whose wrapper is a template. The file declares `template <int kRow> AnyFunction real`.
// NOLINTBEGIN(bugprone-macro-parentheses): a template's name cannot have them.
#define TFLEAK_WRAP(symbol, Wrapper, feature) \
  Row(symbol, real<__LINE__>, Wrapper<__LINE__>, Feature::feature)
// NOLINTEND(bugprone-macro-parentheses)

}  // namespace tfleak

#endif  // TFLEAK_INTERPOSE_HOOKS_TENSORFLOW_FUNCTION_TABLE_H_
