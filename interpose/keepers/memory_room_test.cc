#include "interpose/keepers/memory_room.h"

#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>
#include <string>

namespace tfleak {
namespace {

class MemoryRoomTest : public testing::Test {
 protected:
  MemoryRoomTest() {
    std::filesystem::remove_all(root_);
    Write("/proc/meminfo", "MemTotal: 9000 kB\nMemAvailable:  8000 kB\n");
  }

  void Write(const std::string& path, const std::string& text) {
    std::filesystem::create_directories(std::filesystem::path(root_ + path).parent_path());
    std::ofstream(root_ + path) << text;
  }

  const std::string root_ = testing::TempDir() + "/machine";
};

TEST_F(MemoryRoomTest, IsTheMachinesWithoutALimit) {
  Write("/proc/self/cgroup", "0::/job\n");
  Write("/sys/fs/cgroup/job/memory.max", "max\n");
  EXPECT_EQ(MemoryRoom(root_), 8000U * 1024);
}

TEST_F(MemoryRoomTest, IsWhatTheTightestGroupLeavesWithItsIdleCache) {
  Write("/proc/self/cgroup", "0::/pod/job\n");
  Write("/sys/fs/cgroup/pod/job/memory.max", "5000\n");
  Write("/sys/fs/cgroup/pod/job/memory.current", "1000\n");
  Write("/sys/fs/cgroup/pod/memory.max", "6000\n");
  Write("/sys/fs/cgroup/pod/memory.current", "5900\n");
  Write("/sys/fs/cgroup/pod/memory.stat", "anon 1\ninactive_file 200\nactive_file 300\n");
  EXPECT_EQ(MemoryRoom(root_), 300U);
}

TEST_F(MemoryRoomTest, IsNothingInAVersion1GroupThatIsOverItsLimit) {
  Write("/proc/self/cgroup", "4:memory:/job\n0::/\n");
  Write("/sys/fs/cgroup/memory/job/memory.limit_in_bytes", "5000\n");
  Write("/sys/fs/cgroup/memory/job/memory.usage_in_bytes", "5001\n");
  EXPECT_EQ(MemoryRoom(root_), 0U);
}

}  // namespace
}  // namespace tfleak
