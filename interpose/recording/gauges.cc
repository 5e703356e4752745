#include "interpose/recording/gauges.h"

#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <climits>

#include "interpose/probes/allocator.h"
#include "interpose/system/raw_memory.h"
#include "interpose/system/system.h"

namespace tfleak {
namespace {

constexpr uint64_t kRunTimePerMeasuringTime = 1000;
constexpr int64_t kMostSaved = 20 * kMillisecond;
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
  const uint64_t earned = (now - earned_until) / kRunTimePerMeasuringTime;
  nanos = std::min(nanos + static_cast<int64_t>(earned), kMostSaved);
  earned_until = now;
}

void Gauges::Measure(uint64_t now, Mappings& mappings, PointRecord& point) {
  ReadRss(point);
  for_allocator_.Earn(now);
  for_mappings_.Earn(now);
  const bool notable = point.rss > rss_when_measured_ + rss_when_measured_ / kNotableRssShare ||
                       point.kind == PointKind::kScriptEnd;
  if (notable) rss_when_measured_ = point.rss;
  // By the processor's time: a thread that was preempted would owe a thousand times its wait.
  const auto spend = [&](Allowance& allowance, auto measure) {
    if (!notable && allowance.nanos <= 0) return;
    const uint64_t start = ThreadCpuNanos();
    measure();
    if (!notable) allowance.nanos -= static_cast<int64_t>(ThreadCpuNanos() - start);
  };
  if (may_ask_allocator) spend(for_allocator_, [&] { allocator_free_ = AllocatorFreeBytes(); });
  // Outside the budget, or their pages would be booked late and look like growth.
  mappings.MeasureNew(MonotonicNanos() + kMostSaved);
  spend(for_mappings_, [&] {
    mappings.MeasureInTurn(MonotonicNanos() + (notable ? kMostSaved : for_mappings_.nanos));
  });
  point.own = std::min(OwnBytes(), point.rss);
  point.peak_rss = peak_rss_ = std::max(peak_rss_, point.rss - point.own);
  point.allocator_free = allocator_free_;
  point.python_arenas = std::max<int64_t>(counters.python_arena_bytes, 0);
  point.graphs_made = counters.graphs_made;
  point.graphs_deleted = counters.graphs_deleted;
  point.ops_made = counters.ops_made;
  point.updates = counters.updates;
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
