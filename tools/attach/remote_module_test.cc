#include "tools/attach/remote_module.h"

#include <dlfcn.h>
#include <sys/uio.h>
#include <unistd.h>

#include <random>

#include "gtest/gtest.h"

namespace tfleak {
namespace {

bool ReadOwnMemory(uint64_t address, void* bytes, size_t size) {
  const iovec to{bytes, size};
  const iovec from{reinterpret_cast<void*>(address), size};
  return process_vm_readv(getpid(), &to, 1, &from, 1, 0) == static_cast<ssize_t>(size);
}

uint64_t StartOfLibc() {
  Dl_info info{};
  dladdr(dlsym(RTLD_DEFAULT, "getppid"), &info);
  return reinterpret_cast<uint64_t>(info.dli_fbase);
}

TEST(RemoteModule, FindsWhatTheLoaderFinds) {
  const RemoteModule libc = RemoteModule::At(ReadOwnMemory, StartOfLibc()).value_or(RemoteModule());
  const auto address = reinterpret_cast<uint64_t>(dlsym(RTLD_DEFAULT, "getppid"));
  ASSERT_TRUE(libc.HasCodeAt(address));
  EXPECT_EQ(libc.Find("getppid"), address);
  EXPECT_EQ(libc.Find("getppi"), 0U);
  EXPECT_FALSE(libc.HasCodeAt(libc.FindPadding(1)));
  EXPECT_EQ(libc.FindPadding(4097), 0U);
  EXPECT_FALSE(RemoteModule::At(ReadOwnMemory, address).has_value());
}

TEST(RemoteModule, ReadsBoundedAmountsOfDamagedMemory) {
  for (unsigned seed = 0; seed < 2000; ++seed) {
    std::mt19937 random(seed);
    int reads = 0;
    const auto damage = [&](uint64_t address, void* bytes, size_t size) {
      ++reads;
      const bool read = ReadOwnMemory(address, bytes, size);
      if (random() % 8 == 0) static_cast<uint8_t*>(bytes)[random() % size] = random();
      return read;
    };
    if (const auto module = RemoteModule::At(damage, StartOfLibc())) {
      module->Find("getppid");
      module->FindPadding(300);
    }
    ASSERT_LT(reads, 2500) << seed;
  }
}

}  // namespace
}  // namespace tfleak
