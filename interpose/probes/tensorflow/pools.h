// TensorFlow's pools of memory: which one an allocator object is, and what it says of itself.
// Does not allocate, and takes no lock of the recorder's. Safe on any thread.

#ifndef TFLEAK_INTERPOSE_PROBES_TENSORFLOW_POOLS_H_
#define TFLEAK_INTERPOSE_PROBES_TENSORFLOW_POOLS_H_

#include <atomic>
#include <cstdint>
#include <string_view>

#include "interpose/system/system.h"

namespace tfleak {

enum class PoolKind : uint8_t {
  kHost,
  kPinned,  // Host memory that comes from a device's driver.
  kDevice,
};

struct Pool {
  // "GPU_0_bfc", "gpu_async_0", "gpu_host_bfc", "mklcpu"; empty if it could not be read.
  Text<64> name;
  PoolKind kind = PoolKind::kHost;
  std::atomic<uint64_t> measured_peak{0};  // Its use when a point was last measured for its sake.
};

// The entry of an allocator object, made at first sight. It lasts as long as the process.
Pool& PoolOf(const void* allocator);
bool HasDevicePool();

// The pool whose own code the thread is running, or null.
inline __thread const Pool* running_pool __attribute__((tls_model("initial-exec")));

// Zeros stand for what is not known.
struct PoolStats {
  uint64_t in_use;
  uint64_t limit;
  uint64_t reserved;
};

// Room for what an allocator's GetStats returns, in any version. It must start out as zeros.
using RawPoolStats = uint64_t[32];
PoolStats DecodePoolStats(const RawPoolStats& raw);

}  // namespace tfleak

#endif  // TFLEAK_INTERPOSE_PROBES_TENSORFLOW_POOLS_H_
