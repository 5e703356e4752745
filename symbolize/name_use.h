// Whether a Python source file reads a container as a whole, as opposed to only filling it.

#ifndef TFLEAK_SYMBOLIZE_NAME_USE_H_
#define TFLEAK_SYMBOLIZE_NAME_USE_H_

#include <string_view>

namespace tfleak {

struct NameUse {
  int line = 0;        // One that uses it, after the loop if there is one; 0 if none does.
  int definition = 0;  // The first line that assigns to it; 0 if none does.
  bool joins = false;  // It is joined into one array, as by np.concatenate.
};

// `name` is one identifier. Assigning to it, adding to it, its length and a single item are no
// uses; nor is anything in comments, in strings, or in the loop that begins on `loop_line`.
NameUse FindNameUse(std::string_view source, std::string_view name, int loop_line);

}  // namespace tfleak

#endif  // TFLEAK_SYMBOLIZE_NAME_USE_H_
