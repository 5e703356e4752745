#include "interpose/probes/tensorflow/pools.h"

#include <string>
#include <tuple>

#include "gtest/gtest.h"

namespace tfleak {
namespace {

// The six bytes of an address, and then a field that happens to be 6, look like a string.
constexpr uintptr_t kAddress = 0x7ff99d2268a0;

struct Allocator {
  explicit Allocator(const char* name) : name(name) {}
  const void* virtual_table = nullptr;
  const uintptr_t* helper = &kAddress;
  size_t count = 6;
  const char* stale_text = "module";
  size_t stale_size = 6;
  std::string name;
};

TEST(PoolOf, TellsMemoriesByTheirNames) {
  static const Allocator kDevice("GPU_0_bfc");
  static const Allocator kPinned("gpu_host_bfc");
  static const Allocator kHost("mklcpu");
  static const Allocator kLong("bfc_cpu_allocator_for_gpu");
  EXPECT_EQ(PoolOf(&kLong).name.view(), "bfc_cpu_allocator_for_gpu");
  EXPECT_EQ(PoolOf(&kDevice).name.view(), "GPU_0_bfc");
  EXPECT_EQ(PoolOf(&kDevice).kind, PoolKind::kDevice);
  EXPECT_EQ(PoolOf(&kPinned).kind, PoolKind::kPinned);
  EXPECT_EQ(PoolOf(&kHost).kind, PoolKind::kHost);
}

TEST(PoolOf, NumbersLogicalDevicesThatShareAName) {
  static const Allocator kAllocators[] = {Allocator("gpu_async_0"), Allocator("gpu_async_0"),
                                          Allocator("gpu_async_1")};
  for (int i : {0, 1, 2, 1, 0})
    EXPECT_EQ(PoolOf(&kAllocators[i]).name.view(), "gpu_async_" + std::to_string(i));
}

TEST(PoolOf, NoticesAnotherAllocatorAtTheSameAddress) {
  static Allocator allocator("GPU_3_bfc");
  EXPECT_EQ(PoolOf(&allocator).kind, PoolKind::kDevice);
  allocator.name = "mklcpu";
  EXPECT_EQ(PoolOf(&allocator).kind, PoolKind::kHost);
}

auto Decoded(const RawPoolStats& raw) {
  const PoolStats stats = DecodePoolStats(raw);
  return std::tuple<int, int, int>(stats.in_use, stats.limit, stats.reserved);
}

TEST(DecodePoolStats, ReadsEachLayout) {
  // TensorFlow 2.22, 2.19, 2.11 and 2.4, and an allocator that keeps no figures.
  EXPECT_EQ(Decoded({3, 50, 60, 40, 900, 1, 0, 0, 60, 0, 0, 0, 128, 1, 256, 1, 1}),
            std::tuple(50, 900, 128));
  EXPECT_EQ(Decoded({3, 50, 60, 40, 900, 1, 0, 0, 0, 0, 0, 128, 1, 256, 1, 1}),
            std::tuple(50, 900, 128));
  EXPECT_EQ(Decoded({3, 50, 60, 40, 900, 1, 0, 0, 0, 0, 0, 1}), std::tuple(50, 900, 0));
  EXPECT_EQ(Decoded({1, 3, 50, 60, 40, 1, 900}), std::tuple(50, 900, 0));
  EXPECT_EQ(Decoded({}), std::tuple(0, 0, 0));
}

}  // namespace
}  // namespace tfleak
