// What identifies an executable or library, so that another build of it never lends its names.

#ifndef TFLEAK_CAPTURE_MODULE_H_
#define TFLEAK_CAPTURE_MODULE_H_

#include <cstdint>
#include <string_view>

namespace tfleak {

// 64-bit FNV-1a. Part of the capture format. Does not allocate.
constexpr uint64_t Fingerprint(std::string_view bytes) {
  uint64_t hash = 0xcbf29ce484222325;
  for (const char byte : bytes) hash = (hash ^ static_cast<uint8_t>(byte)) * 0x100000001b3;
  return hash;
}

struct Module {
  std::string_view path;
  std::string_view build_id;  // Raw bytes. Empty for some, such as TensorFlow's official wheels.
  // Stands in for a missing build id: the Fingerprint of the file's first `head_size` bytes.
  uint64_t head_size = 0;
  uint64_t head_hash = 0;
};

}  // namespace tfleak

#endif  // TFLEAK_CAPTURE_MODULE_H_
