#include "interpose/recording/free_memory.h"

#include "capture/hot_path.h"
#include "interpose/system/system.h"

namespace tfleak {
namespace {

constexpr uint64_t kSlowAnswer = 5 * kMillisecond;
// One short-lived sample of a coarse class stands for very many blocks, which share a few chunks.
constexpr double kMostBlocksPerSample = 4096;

}  // namespace

TFLEAK_HOT void FreeMemoryGauge::Count(Weight weight, int sign) {
  live_bytes_ += sign * static_cast<int64_t>(weight.bytes);
  // A block of size s with weight w has the variance w (w - s), and stands for w / s blocks.
  const auto bytes = static_cast<double>(weight.bytes);
  const double blocks =
      weight.variance <= 0 ? 1 : bytes / std::max(bytes - weight.variance / bytes, 1.0);
  chunks_ = std::max(chunks_ - sign * std::min(blocks, kMostBlocksPerSample), 0.0);
}

int64_t FreeMemoryGauge::Expected(int64_t unexplained) const {
  return std::max<int64_t>(static_cast<int64_t>(answer_) + unexplained - unexplained_at_answer_, 0);
}

void FreeMemoryGauge::Answered(FreeMemory answer, uint64_t nanos_taken, int64_t unexplained) {
  constexpr int64_t kWrap = int64_t{1} << 32;
  if (answer.wraps) {
    const int64_t missing = Expected(unexplained) - static_cast<int64_t>(answer.bytes);
    answer.bytes += std::max<int64_t>((missing + kWrap / 2) / kWrap, 0) * kWrap;
  }
  free_bytes_ = answer_ = answer.bytes;
  unexplained_at_answer_ = unexplained;
  chunks_ = static_cast<double>(answer.chunks);
  most_chunks_ = nanos_taken <= kSlowAnswer
                     ? kMostChunks
                     : chunks_ * kSlowAnswer / static_cast<double>(nanos_taken);
  most_chunks_ = std::max(most_chunks_, 2 * kMostBlocksPerSample);
}

void FreeMemoryGauge::Extrapolate(int64_t unexplained) { free_bytes_ = Expected(unexplained); }

}  // namespace tfleak
