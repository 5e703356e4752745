// Lists the strings, numbers and literals of a JSON text, each with the keys that lead to it. JSON
// libraries allocate, which the recorder cannot do as it starts. Escapes are left as they are.

#ifndef TFLEAK_INTERPOSE_SYSTEM_JSON_SCANNER_H_
#define TFLEAK_INTERPOSE_SYSTEM_JSON_SCANNER_H_

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

namespace tfleak {

struct JsonValue {
  static constexpr size_t kKeys = 2;
  std::string_view text;         // Without quotes.
  size_t depth;                  // How many objects and arrays are around it.
  std::string_view keys[kKeys];  // In the outermost of those; empty for an array.
};

class JsonScanner {
 public:
  explicit JsonScanner(std::string_view json) : rest_(json) {}

  // Nothing at the end of the text, or at the first error.
  std::optional<JsonValue> Next();

  // Whether the end was reached with every string and bracket closed.
  bool complete() const { return !failed_ && rest_.empty() && value_.depth == 0; }

 private:
  static constexpr size_t kDeepest = 64;

  std::string_view TakeScalar();
  void SkipSpace();
  void SetKey(std::string_view key);

  std::string_view rest_;
  JsonValue value_{};
  uint64_t objects_ = 0;  // A bit for each open bracket, the innermost lowest; 1 is an object.
  bool failed_ = false;
};

}  // namespace tfleak

#endif  // TFLEAK_INTERPOSE_SYSTEM_JSON_SCANNER_H_
