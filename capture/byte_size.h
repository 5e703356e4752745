// Sizes as people type them, for flags and variables alike.

#ifndef TFLEAK_CAPTURE_BYTE_SIZE_H_
#define TFLEAK_CAPTURE_BYTE_SIZE_H_

#include <cstdint>
#include <optional>
#include <string_view>

namespace tfleak {

// Reads "10240", "10k", "10 kB", "10KiB" or "1.5M", in any case and with spaces around. k, M, G
// and T are powers of 1000; Ki, Mi, Gi and Ti powers of 1024. Gives nothing for any other text,
// which includes "1,5M": the comma could mean two things. Does not allocate or read the locale.
std::optional<uint64_t> ParseByteSize(std::string_view text);

}  // namespace tfleak

#endif  // TFLEAK_CAPTURE_BYTE_SIZE_H_
