// Picks the blocks to record. docs/method.md has the maths.
//
// Each thread counts bytes down from an exponential draw with mean T, so a block of size s is
// picked with p = 1 - exp(-s / T) and stands for s / p bytes. Each size class has its own T, so
// that a storm of large temporaries does not hide a small leak. Nothing here locks, allocates or
// writes to memory that threads share, except SamplingBudget.

#ifndef TFLEAK_INTERPOSE_RECORDING_SAMPLER_H_
#define TFLEAK_INTERPOSE_RECORDING_SAMPLER_H_

#include <cstddef>
#include <cstdint>

#include "capture/history.h"
#include "capture/hot_path.h"
#include "interpose/system/thread_state.h"

namespace tfleak {

inline constexpr size_t kSmallBlock = 1024;
inline constexpr uint64_t kDefaultSampleBytes = 32 << 10;

constexpr int SizeClass(size_t size) {
  return size <= kSmallBlock ? 0 : size <= (16 << 10) ? 1 : size <= (256 << 10) ? 2 : 3;
}

// The fast path. If it returns false, DrawSample must follow.
inline bool PassesUnsampled(size_t size) {
  return TFLEAK_USUALLY(size <= kSmallBlock) &&
         TFLEAK_USUALLY((this_thread.sampler.countdown[0] -= static_cast<int64_t>(size)) > 0);
}

// The block's weight; no bytes if it is not picked.
Weight DrawSample(size_t size);

// Sets T. Sampling is off until one of these exists. Not thread safe.
class SamplingBudget {
 public:
  // 0 records every block. With `adapt`, T rises above `mean_bytes` while samples are replaced too
  // fast.
  SamplingBudget(uint64_t mean_bytes, bool adapt);
  static void StopSampling();

  // A sample that dies cost time and told little, so the birth of one that replaces it is charged.
  // Charging the deaths would punish the next blocks for a pile that is freed at once.
  void CountBirth(int size_class, uint64_t now);
  void CountDeath(int size_class) { ++unreplaced_[size_class]; }
  // Call now and then. Makes T finer after a storm, and coarser as live samples pile up.
  void Review(size_t live_samples, uint64_t now);

  // While the job grows, sampling may cost more, until some hundreds of samples make up the
  // growth. 0 says that it does not grow.
  void SetGrowth(int64_t bytes);

  // While `on`, a storm leaves T as it is, and earlier storms are forgotten.
  void KeepFine(bool on);

  // The larger T of the two classes of small blocks.
  uint64_t SmallBlockMean() const;

  // Whether the number of live samples has made T coarser.
  bool crowded() const { return crowding_ > 0; }

 private:
  struct Window {
    uint64_t start = 0;
    uint32_t charges = 0;
    int doublings = 0;
  };

  // How many doublings the class is excused.
  int Allowance(int size_class) const;
  TFLEAK_RARE void Publish() const;

  uint64_t mean_bytes_;
  bool adapt_;
  bool keep_fine_ = false;
  int64_t growth_ = 0;
  int crowding_ = 0;
  Window windows_[kSizeClasses];
  uint64_t unreplaced_[kSizeClasses] = {};
};

}  // namespace tfleak

#endif  // TFLEAK_INTERPOSE_RECORDING_SAMPLER_H_
