// Preloaded behind libtfleak.so, this makes each write to the capture take 200 ms. A write by the
// job's main thread also puts "waited" on standard output.

#include <dlfcn.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstdarg>
#include <cstdint>

extern "C" int64_t syscall(int64_t number, ...) noexcept {
  static const auto kReal =
      reinterpret_cast<int64_t (*)(int64_t, ...)>(dlsym(RTLD_NEXT, "syscall"));
  va_list rest;
  va_start(rest, number);
  int64_t words[6];
  for (int64_t& word : words) word = va_arg(rest, int64_t);
  va_end(rest);
  if (number == SYS_pwrite64) {
    if (kReal(SYS_gettid) == getpid()) kReal(SYS_write, STDOUT_FILENO, "waited\n", 7);
    usleep(200000);
  }
  return kReal(number, words[0], words[1], words[2], words[3], words[4], words[5]);
}
