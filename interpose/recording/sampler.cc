#include "interpose/recording/sampler.h"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <cstring>

#include "capture/hot_path.h"
#include "interpose/system/system.h"

namespace tfleak {
namespace {

constexpr float kOff = 0;
constexpr float kEveryBlock = -1;
constexpr int64_t kBytesBetweenLooks = 1 << 20;  // While sampling is off.

// No allocator grants more, and the arithmetic would raise a floating-point exception.
constexpr size_t kLargestBlock = size_t{1} << 48;

// A size class may replace this many samples in this time before its T doubles.
constexpr uint32_t kChargesPerWindow = 128;
constexpr uint64_t kShortestWindow = 128 * kMillisecond;
// Filling a large block costs the program more than recording it, so those stay finely sampled.
// A leak may consist of a few of the largest, and one that is missed would look like its end.
constexpr int kMostDoublings[kSizeClasses] = {14, 14, 2, 1};

// While the job grows, a class may replace 16 times as many, which makes the
// error of a small leak's rate four times smaller. So many samples in the growth are enough.
constexpr int kDoublingsExcused = 4;
constexpr uint32_t kWholeCharge = 1 << kDoublingsExcused;
constexpr int64_t kEnoughSamples = 1024;

// T doubles with each further so many live samples, so their number grows with the logarithm of
// the heap.
constexpr size_t kFreeSamples = 32768;
constexpr size_t kSamplesPerDoubling = 8192;

std::atomic<float> means[kSizeClasses];

// libm's code and tables are out of the cache by the time of the next sample. These two are good to
// one part in ten million.
double Log(double x) {
  constexpr uint64_t kHalfRootTwo = 0x3fe6a09e667f3bcd;
  uint64_t bits = 0;
  std::memcpy(&bits, &x, sizeof x);
  const int64_t exponent = static_cast<int64_t>(bits - kHalfRootTwo) >> 52;
  bits -= static_cast<uint64_t>(exponent) << 52;
  std::memcpy(&x, &bits, sizeof x);
  const double z = (x - 1) / (x + 1);
  const double w = z * z;
  return static_cast<double>(exponent) * M_LN2 +
         2 * z * (1 + w * (1.0 / 3 + w * (1.0 / 5 + w * (1.0 / 7))));
}

// 1 - exp(-x). That of twice x is p (2 - p).
double ChanceOfPick(double x) {
  if (x > 20) return 1;
  int halvings = 0;
  while (x > 1.0 / 32) {
    x /= 2;
    ++halvings;
  }
  double chance = x * (1 - x * (1.0 / 2 - x * (1.0 / 6 - x * (1.0 / 24))));
  for (; halvings > 0; --halvings) chance *= 2 - chance;
  return chance;
}

int64_t DrawCountdown(float mean) {
  uint64_t& state = this_thread.sampler.random;
  if (state == 0) state = RandomSeed();
  state = state * 6364136223846793005 + 1442695040888963407;
  const double uniform = (static_cast<double>(state >> 11) + 0.5) * 0x1p-53;
  return static_cast<int64_t>(-Log(uniform) * mean) + 1;
}

}  // namespace

TFLEAK_HOT Weight DrawSample(size_t size) {
  if (size > kLargestBlock) return {};
  const int size_class = SizeClass(size);
  int64_t& countdown = this_thread.sampler.countdown[size_class];
  float& drawn_mean = this_thread.sampler.mean[size_class];
  const float mean = means[size_class].load(std::memory_order_relaxed);
  if (mean <= 0) {
    countdown = mean == kOff ? kBytesBetweenLooks : 0;
    drawn_mean = 0;
    return {mean == kOff ? 0 : size, 0};
  }
  // The fast path has counted a small block down already. Any other countdown can be drawn afresh
  // without bias, because the exponential distribution has no memory.
  if (size_class != 0 || drawn_mean == 0) {
    if (drawn_mean != mean) countdown = DrawCountdown(drawn_mean = mean);
    countdown -= static_cast<int64_t>(size);
    if (countdown > 0) return {};
  }
  const auto bytes = static_cast<double>(size);
  const double weight = size == 0 ? 0 : bytes / ChanceOfPick(bytes / drawn_mean);
  countdown = DrawCountdown(drawn_mean = mean);
  // NOLINTNEXTLINE(bugprone-incorrect-roundings): it is not negative.
  return {static_cast<uint64_t>(weight + 0.5), static_cast<float>(weight * (weight - bytes))};
}

SamplingBudget::SamplingBudget(uint64_t mean_bytes, bool adapt)
    : mean_bytes_(mean_bytes), adapt_(adapt && mean_bytes != 0) {
  Publish();
}

void SamplingBudget::StopSampling() {
  for (auto& mean : means) mean.store(kOff, std::memory_order_relaxed);
}

TFLEAK_HOT void SamplingBudget::CountBirth(int size_class, uint64_t now) {
  Window& window = windows_[size_class];
  if (unreplaced_[size_class] == 0) return;
  --unreplaced_[size_class];
  if (!adapt_ || keep_fine_) return;
  // A birth counts in full only at the T that the class would have without its allowance.
  window.charges += kWholeCharge >> Allowance(size_class);
  if (window.charges < kChargesPerWindow * kWholeCharge) return;
  const bool too_fast = now - window.start < kShortestWindow;
  window = {now, 0, std::min(window.doublings + (too_fast ? 1 : 0), kMostDoublings[size_class])};
  Publish();
}

void SamplingBudget::Review(size_t live_samples, uint64_t now) {
  if (mean_bytes_ == 0) return;
  for (Window& window : windows_) {
    if (now - window.start < kShortestWindow ||
        window.charges > kChargesPerWindow * kWholeCharge / 3)
      continue;
    window = {now, 0, std::max(window.doublings - 1, 0)};
  }
  const size_t excess = live_samples - std::min(live_samples, kFreeSamples);
  crowding_ = static_cast<int>((excess + kSamplesPerDoubling - 1) / kSamplesPerDoubling);
  Publish();
}

void SamplingBudget::SetGrowth(int64_t bytes) {
  growth_ = bytes;
  Publish();
}

int SamplingBudget::Allowance(int size_class) const {
  if (growth_ == 0) return 0;
  const int doublings = windows_[size_class].doublings;
  int excused = 0;
  while (excused < std::min(doublings, kDoublingsExcused) &&
         static_cast<int64_t>(mean_bytes_ << (doublings - excused)) > growth_ / kEnoughSamples) {
    ++excused;
  }
  return excused;
}

void SamplingBudget::KeepFine(bool on) {
  keep_fine_ = on;
  for (Window& window : windows_) window = {};
  Publish();
  this_thread.sampler.countdown[0] = 0;
  this_thread.sampler.mean[0] = 0;
}

uint64_t SamplingBudget::SmallBlockMean() const {
  return mean_bytes_ == 0 ? 0 : static_cast<uint64_t>(std::max(means[0].load(), means[1].load()));
}

void SamplingBudget::Publish() const {
  for (int i = 0; i < kSizeClasses; ++i) {
    const int doublings = std::min(std::max(windows_[i].doublings - Allowance(i), crowding_), 40);
    const float mean = mean_bytes_ == 0 ? kEveryBlock
                                        : std::min(static_cast<float>(mean_bytes_) *
                                                       static_cast<float>(uint64_t{1} << doublings),
                                                   1e15F);
    if (means[i].load(std::memory_order_relaxed) != mean) {
      means[i].store(mean, std::memory_order_relaxed);
    }
  }
}

}  // namespace tfleak
