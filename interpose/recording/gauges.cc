#include "interpose/recording/gauges.h"

#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <cstdlib>
#include <utility>

#include "interpose/probes/allocator.h"
#include "interpose/system/raw_memory.h"
#include "interpose/system/system.h"

namespace tfleak {
namespace {

constexpr int64_t kLongestTurn = Allowance::kLongestTurn;
// A move of RSS by this part earns a measurement, whatever the budget says. That happens a number
// of times that grows with the logarithm of the growth.
constexpr uint64_t kNotableRssShare = 24;
// The recorder knows its own memory only to a few pages.
constexpr int64_t kLeastMove = 16 << 10;
// Only a slower file tells the pages of a disk from those of shared memory.
constexpr int64_t kLeastMoveOfFiles = 2 << 20;

uint64_t PythonArenaBytes() { return std::max<int64_t>(counters.python_arena_bytes, 0); }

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

void Gauges::Measure(uint64_t now, bool routine, Mappings& mappings, PointRecord& point) {
  if (!routine || moves_ != 0 || mappings.has_new())
    Read(now, point.kind == PointKind::kScriptEnd, mappings);
  point.rss = rss_;
  point.file_rss = file_rss_;
  point.disk_rss = disk_rss_;
  point.address_space = address_space_;
  point.own = own_;
  point.peak_rss = peak_rss_ = std::max(peak_rss_, rss_ - own_);
  point.python_arenas = PythonArenaBytes();
  point.allocator_free = free_memory_.free_bytes();
  point.graphs_made = counters.graphs_made;
  point.graphs_deleted = counters.graphs_deleted;
  point.ops_made = counters.ops_made;
  point.updates = counters.updates;
}

void Gauges::Read(uint64_t now, bool is_last, Mappings& mappings) {
  // With the pages of files, as shared mappings count among those.
  const auto job = [&] { return static_cast<int64_t>(rss_ - own_); };
  const int64_t before = job();
  ReadRss();
  const bool notable = is_last || rss_ > rss_when_measured_ + rss_when_measured_ / kNotableRssShare;
  if (notable) rss_when_measured_ = rss_;
  own_ = std::min(OwnBytes(), rss_);
  moves_ = moves_ << 1 | (std::abs(job() - before) > kLeastMove ? 1 : 0);
  if (notable || std::abs(job() - rss_when_unsettled_) > kLeastMove) {
    rss_when_unsettled_ = job();
    mappings.Unsettle();
  }
  MeasureMappings(now, notable, mappings);
  const auto outside_heap =
      static_cast<int64_t>(file_rss_ + PythonArenaBytes() + mappings.resident_bytes());
  MeasureFreeMemory(now, notable, job() - outside_heap - free_memory_.live_bytes());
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
    const uint64_t began = std::exchange(clock, MonotonicNanos());
    if (!notable) allowance.Spend(clock - began);
  };
  spend(for_large_mappings_, &Mappings::MeasureLarge);
  spend(for_all_mappings_, &Mappings::MeasureInTurn);
}

void Gauges::MeasureFreeMemory(uint64_t now, bool notable, int64_t unexplained) {
  if (!may_ask_allocator) return;
  if (AllocatorWalksFreeChunks() && !free_memory_.IsQuickToAsk())
    return free_memory_.Extrapolate(unexplained);
  for_allocator_.Earn(now);
  if (!notable && (for_allocator_.nanos <= 0 || !free_memory_.MayHaveMoved(unexplained))) return;
  const uint64_t start = ThreadCpuNanos();
  const FreeMemory answer = AskAllocator();
  const uint64_t took = ThreadCpuNanos() - start;
  if (!notable) for_allocator_.nanos -= static_cast<int64_t>(took);
  free_memory_.Answered(answer, took, unexplained);
}

void Gauges::ReadRss() {
  struct stat status {};
  int file = statm_.Checked(status);
  if (file < 0 && statm_.Open("/proc/self/statm", O_RDONLY)) file = statm_.Checked(status);
  char buffer[96];
  const int64_t size = syscall(SYS_pread64, file, buffer, sizeof buffer, 0);
  if (size > 0) {  // Else the job has no descriptor to spare, and the last figures stand.
    std::string_view text(buffer, size);
    address_space_ = TakeNumber(text) * kPageBytes;
    rss_ = TakeNumber(text) * kPageBytes;
    file_rss_ = TakeNumber(text) * kPageBytes;
  }
  if (std::abs(static_cast<int64_t>(file_rss_ - file_rss_when_divided_)) < kLeastMoveOfFiles)
    return;
  file_rss_when_divided_ = file_rss_;
  disk_rss_ = ReadStatus("RssFile:") * 1024;  // 0 before Linux 4.5, or with no descriptor to spare.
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
