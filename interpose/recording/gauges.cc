#include "interpose/recording/gauges.h"

#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <utility>

#include "interpose/probes/allocator.h"
#include "interpose/system/raw_memory.h"
#include "interpose/system/system.h"

namespace tfleak {
namespace {

constexpr int64_t kMostSaved = 20 * kMillisecond;
// No kind of measurement keeps the job waiting for much longer than this at one point.
constexpr int64_t kLongestTurn = 2 * kMillisecond;
// A move of RSS by this part earns a measurement, whatever the budget says. That happens a number
// of times that grows with the logarithm of the growth.
constexpr uint64_t kNotableRssShare = 24;

// The smallest limit from the group at `path` up to the root of the hierarchy.
uint64_t CgroupLimit(std::string_view root, std::string_view path, std::string_view file) {
  uint64_t limit = UINT64_MAX;
  while (true) {
    Text<PATH_MAX> name;
    char buffer[32];
    std::string_view text =
        ReadFile(name.Set(root, path, "/", file).c_str(), buffer, sizeof buffer);
    if (const uint64_t bytes = TakeNumber(text)) limit = std::min(limit, bytes);
    const size_t slash = path.rfind('/');
    if (slash == std::string_view::npos) return limit;
    path.remove_suffix(path.size() - slash);
  }
}

}  // namespace

Counters counters;

void Gauges::Allowance::Earn(uint64_t now) {
  const uint64_t earned = (now - earned_until) / run_time_per_unit;
  nanos = std::min(nanos + static_cast<int64_t>(earned), kMostSaved);
  earned_until = now;
}

void Gauges::Measure(uint64_t now, Mappings& mappings, PointRecord& point) {
  ReadRss(point);
  const bool notable = point.rss > rss_when_measured_ + rss_when_measured_ / kNotableRssShare ||
                       point.kind == PointKind::kScriptEnd;
  if (notable) rss_when_measured_ = point.rss;
  MeasureMappings(now, notable, mappings);
  point.own = std::min(OwnBytes(), point.rss);
  point.peak_rss = peak_rss_ = std::max(peak_rss_, point.rss - point.own);
  point.python_arenas = std::max<int64_t>(counters.python_arena_bytes, 0);
  const uint64_t explained =
      point.file_rss + point.own + point.python_arenas + mappings.resident_bytes();
  MeasureFreeMemory(now, notable,
                    static_cast<int64_t>(point.rss - explained) - free_memory_.live_bytes());
  point.allocator_free = free_memory_.free_bytes();
  point.graphs_made = counters.graphs_made;
  point.graphs_deleted = counters.graphs_deleted;
  point.ops_made = counters.ops_made;
  point.updates = counters.updates;
}

void Gauges::MeasureMappings(uint64_t now, bool notable, Mappings& mappings) {
  // Outside the budget, or their pages would be booked late and look like growth.
  uint64_t clock = MonotonicNanos();
  mappings.MeasureNew(clock + kLongestTurn);
  clock = MonotonicNanos();
  const auto spend = [&](Allowance& allowance, void (Mappings::*measure)(uint64_t)) {
    allowance.Earn(now);
    if (!notable && allowance.nanos <= 0) return;
    (mappings.*measure)(clock + (notable ? kLongestTurn : std::min(allowance.nanos, kLongestTurn)));
    // The cap is for a thread that was preempted, which would owe many times its wait.
    const uint64_t began = std::exchange(clock, MonotonicNanos());
    if (!notable)
      allowance.nanos -= std::min(static_cast<int64_t>(clock - began), 2 * kLongestTurn);
  };
  spend(for_large_mappings_, &Mappings::MeasureLarge);
  spend(for_all_mappings_, &Mappings::MeasureInTurn);
}

void Gauges::MeasureFreeMemory(uint64_t now, bool notable, int64_t unexplained) {
  if (!may_ask_allocator) return;
  if (AllocatorWalksFreeChunks() && !free_memory_.IsQuickToAsk())
    return free_memory_.Extrapolate(unexplained);
  for_allocator_.Earn(now);
  if (!notable && for_allocator_.nanos <= 0) return;
  const uint64_t start = ThreadCpuNanos();
  const FreeMemory answer = AskAllocator();
  const uint64_t took = ThreadCpuNanos() - start;
  if (!notable) for_allocator_.nanos -= static_cast<int64_t>(took);
  free_memory_.Answered(answer, took, unexplained);
}

void Gauges::ReadRss(PointRecord& point) {
  struct stat status {};
  int file = statm_.Checked(status);
  if (file < 0 && statm_.Open("/proc/self/statm", O_RDONLY)) file = statm_.Checked(status);
  char buffer[96];
  const int64_t size = syscall(SYS_pread64, file, buffer, sizeof buffer, 0);
  if (size > 0) {  // Else the job has no descriptor to spare, and the last figures stand.
    std::string_view text(buffer, size);
    TakeNumber(text);
    rss_ = TakeNumber(text) * kPageBytes;
    file_rss_ = TakeNumber(text) * kPageBytes;
  }
  point.rss = rss_;
  point.file_rss = file_rss_;
}

uint64_t MemoryLimit() {
  char buffer[4096];
  std::string_view available = After(ReadFile("/proc/meminfo", buffer, 256), "MemAvailable:");
  const uint64_t machine = TakeNumber(available) * 1024;
  const std::string_view groups = ReadFile("/proc/self/cgroup", buffer, sizeof buffer);
  const std::string_view group = Before(After(groups, "0::"), '\n');
  // Above memory.high a job is not killed, but throttled until it hardly moves.
  return std::min({machine, CgroupLimit("/sys/fs/cgroup", group, "memory.max"),
                   CgroupLimit("/sys/fs/cgroup", group, "memory.high"),
                   CgroupLimit("/sys/fs/cgroup/memory", Before(After(groups, ":memory:"), '\n'),
                               "memory.limit_in_bytes")});
}

}  // namespace tfleak
