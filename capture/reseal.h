// For tests and fuzzers: gives damaged chunks good checksums, so that the damage reaches the code
// behind them.

#ifndef TFLEAK_CAPTURE_RESEAL_H_
#define TFLEAK_CAPTURE_RESEAL_H_

#include <cstring>
#include <string>

#include "capture/records.h"

namespace tfleak {

inline std::string Resealed(std::string file) {
  uint32_t header[2] = {};
  for (size_t at = kMagic.size() + sizeof kFormatVersion; at + sizeof header <= file.size();
       at += sizeof header + header[0]) {
    std::memcpy(header, &file[at], sizeof header);
    const std::string_view body = std::string_view(file).substr(at + sizeof header, header[0]);
    header[0] = body.size();
    header[1] = Checksum(body);
    std::memcpy(&file[at], header, sizeof header);
  }
  return file;
}

}  // namespace tfleak

#endif  // TFLEAK_CAPTURE_RESEAL_H_
