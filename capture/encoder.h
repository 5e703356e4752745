// Turns records into chunks. Does not call malloc.

#ifndef TFLEAK_CAPTURE_ENCODER_H_
#define TFLEAK_CAPTURE_ENCODER_H_

#include <cstdint>
#include <cstring>
#include <string_view>

#include "capture/mapped.h"
#include "capture/records.h"

namespace tfleak {

class Encoder {
 public:
  // Begins a file.
  void AddPreamble() {
    bytes_.Append(kMagic.data(), kMagic.size());
    bytes_.Append(reinterpret_cast<const char*>(&kFormatVersion), sizeof kFormatVersion);
    chunk_ = bytes_.size();
  }

  template <typename Record>
  void Add(Record record) {
    size_t length = 0;
    auto measure = [&](const auto&... fields) { length = (Length(fields) + ...); };
    record.Fields(measure);
    const size_t framing = bytes_.size() == chunk_ ? kChunkHeader : 0;
    const size_t total = 1 + Length(length) + length;
    if (!bytes_.Resize(bytes_.size() + framing + total)) return;
    char* out = Put(Put(bytes_.end() - total, Record::kType), length);
    auto put = [&](const auto&... fields) { ((out = Put(out, fields)), ...); };
    record.Fields(put);
    if (bytes_.size() - chunk_ >= kChunkTarget) Seal();
  }

  size_t size() const { return bytes_.size(); }

  // All that was added since the last call; valid until the next Add.
  std::string_view Take() {
    Seal();
    const std::string_view taken(bytes_.begin(), bytes_.size());
    bytes_.Resize(chunk_ = 0);
    return taken;
  }

 private:
  static constexpr size_t kChunkHeader = 8;
  static constexpr size_t kChunkTarget = 16384;  // Damage loses the rest of a chunk.

  template <typename Number>
  static size_t Length(Number number) {
    return (70 - __builtin_clzll(static_cast<uint64_t>(number) | 1)) / 7;
  }
  static size_t Length(std::string_view text) { return Length(text.size()) + text.size(); }

  template <typename Number>
  static char* Put(char* out, Number number) {
    auto rest = static_cast<uint64_t>(number);
    for (; rest >= 0x80; rest >>= 7) *out++ = static_cast<char>(rest | 0x80);
    *out++ = static_cast<char>(rest);
    return out;
  }
  static char* Put(char* out, std::string_view text) {
    return std::copy(text.begin(), text.end(), Put(out, text.size()));
  }

  void Seal() {
    if (bytes_.size() == chunk_) return;
    char* chunk = bytes_.begin() + chunk_;
    const std::string_view body(chunk + kChunkHeader, bytes_.size() - chunk_ - kChunkHeader);
    const uint32_t header[] = {static_cast<uint32_t>(body.size()), Checksum(body)};
    std::memcpy(chunk, header, kChunkHeader);
    chunk_ = bytes_.size();
  }

  MappedVector<char> bytes_;
  size_t chunk_ = 0;  // Where the open chunk begins.
};

}  // namespace tfleak

#endif  // TFLEAK_CAPTURE_ENCODER_H_
