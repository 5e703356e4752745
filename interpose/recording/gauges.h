// The measurements that go into a point besides the samples. The costly ones share a budget of
// time. Does not call malloc, but takes the allocator's locks. Not thread safe.

#ifndef TFLEAK_INTERPOSE_RECORDING_GAUGES_H_
#define TFLEAK_INTERPOSE_RECORDING_GAUGES_H_

#include <atomic>
#include <cstdint>

#include "capture/descriptor.h"
#include "capture/records.h"
#include "interpose/recording/allowance.h"
#include "interpose/recording/free_memory.h"
#include "interpose/recording/mappings.h"

namespace tfleak {

// Counted by the hooks, on any thread.
struct Counters {
  std::atomic<int64_t> python_arena_bytes;
  std::atomic<uint64_t> graphs_made;
  std::atomic<uint64_t> graphs_deleted;
  std::atomic<uint64_t> ops_made;
  std::atomic<uint64_t> updates;
};
// NOLINTNEXTLINE(bugprone-dynamic-static-initializers): it is zero-filled.
extern Counters counters;

class Gauges {
 public:
  // Fills in the sizes and counters, and brings `mappings` up to date as far as time allows.
  // While RSS is level, a `routine` point repeats what the kernel and the allocator last said.
  void Measure(uint64_t now, bool routine, Mappings& mappings, PointRecord& point);

  void Close() { statm_.Close(); }

  FreeMemoryGauge& free_memory() { return free_memory_; }

  bool may_ask_allocator = true;  // Otherwise its last answer stands.

 private:
  void Read(uint64_t now, bool is_last, Mappings& mappings);
  void MeasureMappings(uint64_t now, bool notable, Mappings& mappings);
  void MeasureFreeMemory(uint64_t now, bool notable, int64_t unexplained);
  void ReadRss();

  Descriptor statm_;
  FreeMemoryGauge free_memory_;
  Allowance for_allocator_{1000, 4000000};
  Allowance for_large_mappings_{200, 20000000};
  Allowance for_all_mappings_{2000, 4000000};
  uint64_t rss_ = 0;
  uint64_t file_rss_ = 0;
  uint64_t disk_rss_ = 0;
  uint64_t file_rss_when_divided_ = 0;
  uint64_t address_space_ = 0;
  uint64_t own_ = 0;
  // A bit for each of the last readings, set if the job's RSS moved. A loop has as many marks in
  // each doubling of its passes, so growth that comes in steps is seen on time.
  uint64_t moves_ = 1;
  uint64_t rss_when_measured_ = 0;
  int64_t rss_when_unsettled_ = 0;
  uint64_t peak_rss_ = 0;
};

// The most memory that this process can get: its cgroup's limit, or what the machine has available.
uint64_t MemoryLimit();

}  // namespace tfleak

#endif  // TFLEAK_INTERPOSE_RECORDING_GAUGES_H_
