#include "interpose/keepers/memory_room.h"

#include <algorithm>

#include "interpose/system/system.h"

namespace tfleak {
namespace {

using Path = Text<512>;

struct CgroupVersion {
  const char* line;  // What precedes the group's path in /proc/self/cgroup.
  const char* mount;
  const char* limit;
  const char* usage;
  const char* idle_cache;  // In memory.stat.
};

constexpr CgroupVersion kCgroupVersions[] = {
    {"0::", "/sys/fs/cgroup", "memory.max", "memory.current", "\ninactive_file "},
    {":memory:", "/sys/fs/cgroup/memory", "memory.limit_in_bytes", "memory.usage_in_bytes",
     "\ntotal_inactive_file "},
};

// The number after `marker` in a file; 0 if there is none.
uint64_t ReadNumber(const Path& path, std::string_view marker = "") {
  char buffer[2048];
  std::string_view text =
      Before(After(ReadFile(path.c_str(), buffer, sizeof buffer), marker), '\n');
  return TakeNumber(text);
}

uint64_t RoomInGroup(const CgroupVersion& version, std::string_view folder) {
  constexpr uint64_t kUnlimited = uint64_t{1} << 60;
  Path path;
  const uint64_t limit = ReadNumber(path.Set(folder, "/", version.limit));
  if (limit == 0 || limit >= kUnlimited) return UINT64_MAX;
  const uint64_t most = limit + ReadNumber(path.Set(folder, "/memory.stat"), version.idle_cache);
  return most - std::min(most, ReadNumber(path.Set(folder, "/", version.usage)));
}

}  // namespace

uint64_t MemoryRoom(std::string_view root) {
  Path path;
  uint64_t room = ReadNumber(path.Set(root, "/proc/meminfo"), "MemAvailable:") * 1024;
  char buffer[2048];
  const std::string_view groups =
      ReadFile(path.Set(root, "/proc/self/cgroup").c_str(), buffer, sizeof buffer);
  for (const CgroupVersion& version : kCgroupVersions) {
    // Any group above the job's may have the tightest limit.
    for (std::string_view group = Before(After(groups, version.line), '\n');;) {
      room = std::min(room, RoomInGroup(version, path.Set(root, version.mount, group).view()));
      const size_t slash = group.rfind('/');
      if (slash == std::string_view::npos) break;
      group.remove_suffix(group.size() - slash);
    }
  }
  return room;
}

}  // namespace tfleak
