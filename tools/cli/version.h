// The version of tfleak.

#ifndef TFLEAK_TOOLS_CLI_VERSION_H_
#define TFLEAK_TOOLS_CLI_VERSION_H_

namespace tfleak {

inline constexpr char kVersion[] = "0.1.0";

}  // namespace tfleak

#endif  // TFLEAK_TOOLS_CLI_VERSION_H_
