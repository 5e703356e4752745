// Lets a kernel be recognised on any processor, whether or not TensorFlow uses oneDNN there.

#ifndef TFLEAK_REPORT_COMPARE_PLAIN_OP_H_
#define TFLEAK_REPORT_COMPARE_PLAIN_OP_H_

#include <string>

#include "absl/strings/strip.h"

namespace tfleak {

// The op that oneDNN's replaces: "Conv2D" for "_MklNativeConv2D". Any other op is itself.
inline std::string PlainOp(absl::string_view op) {
  for (const char* prefix : {"_MklNative", "_MklEager", "_Mkl"}) {
    if (absl::ConsumePrefix(&op, prefix)) break;
  }
  return std::string(op);
}

}  // namespace tfleak

#endif  // TFLEAK_REPORT_COMPARE_PLAIN_OP_H_
