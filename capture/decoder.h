// Reads what Encoder writes.

#ifndef TFLEAK_CAPTURE_DECODER_H_
#define TFLEAK_CAPTURE_DECODER_H_

#include <cstdint>
#include <string_view>

namespace tfleak {

// Takes fields off the front of a record. Those past its end stay zero.
class Decoder {
 public:
  explicit Decoder(std::string_view bytes) : rest_(bytes) {}

  template <typename... Fields>
  void operator()(Fields&... fields) {
    (Take(fields), ...);
  }

  bool ok() const { return ok_; }
  bool done() const { return rest_.empty(); }

 private:
  template <typename Number>
  void Take(Number& field) {
    uint64_t number = 0;
    for (int shift = 0; !rest_.empty(); shift += 7) {
      const auto byte = static_cast<uint8_t>(rest_[0]);
      rest_.remove_prefix(1);
      if (shift < 64) number |= uint64_t{byte & 0x7fU} << shift;
      if (byte < 0x80) break;
    }
    field = static_cast<Number>(number);
    ok_ = ok_ && static_cast<uint64_t>(field) == number;
  }

  void Take(std::string_view& field) {
    uint64_t size = 0;
    Take(size);
    ok_ = ok_ && size <= rest_.size();
    field = rest_.substr(0, size);
    rest_.remove_prefix(field.size());
  }

  std::string_view rest_;
  bool ok_ = true;
};

}  // namespace tfleak

#endif  // TFLEAK_CAPTURE_DECODER_H_
