#include "interpose/system/system.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <sys/auxv.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <ctime>

#include "capture/hot_path.h"
#include "capture/mapped.h"
#include "interpose/system/raw_memory.h"
#include "interpose/system/thread_state.h"

namespace tfleak {
namespace {

uint64_t Nanos(clockid_t clock) {
  timespec now{};
  clock_gettime(clock, &now);
  return now.tv_sec * kSecond + now.tv_nsec;
}

}  // namespace

TFLEAK_HOT uint64_t MonotonicNanos() { return Nanos(CLOCK_MONOTONIC); }

uint64_t ThreadCpuNanos() { return Nanos(CLOCK_THREAD_CPUTIME_ID); }

uint64_t UnixNanos() { return Nanos(CLOCK_REALTIME); }

uint64_t RandomSeed() {
  return Mix(Load<uint64_t>(getauxval(AT_RANDOM) + 8) >> 32, UnixNanos(), syscall(SYS_gettid));
}

bool OnMainThread() {
  if (this_thread.is_main == 0) this_thread.is_main = syscall(SYS_gettid) == getpid() ? 1 : -1;
  return this_thread.is_main > 0;
}

bool WaitWhile(const std::atomic<int>& word, int value, uint64_t nanos) {
  const timespec limit = {static_cast<time_t>(nanos / kSecond),
                          static_cast<int64_t>(nanos % kSecond)};
  return syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, value, &limit) == 0 || errno != ETIMEDOUT;
}

void Wake(const std::atomic<int>& word, int threads) {
  syscall(SYS_futex, &word, FUTEX_WAKE_PRIVATE, threads);
}

std::string_view Variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

std::string_view ReadFile(const char* path, char* buffer, size_t size) {
  const int64_t file = syscall(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC);
  if (file < 0) return {};
  const int64_t count = syscall(SYS_read, file, buffer, size);
  syscall(SYS_close, file);
  return {buffer, static_cast<size_t>(std::max<int64_t>(count, 0))};
}

uint64_t ReadStatus(std::string_view field) {
  char buffer[2048];
  std::string_view text = After(ReadFile("/proc/self/status", buffer, sizeof buffer), field);
  return TakeNumber(text);
}

uint64_t TakeNumber(std::string_view& text) {
  text.remove_prefix(std::min(text.find_first_of("0123456789"), text.size()));
  uint64_t number = 0;
  for (; !text.empty() && text[0] >= '0' && text[0] <= '9'; text.remove_prefix(1)) {
    number = number * 10 + (text[0] - '0');
  }
  return number;
}

const char* DescribeError(int error) {
  constexpr std::pair<int, const char*> kErrors[] = {
      {EACCES, "permission denied"},
      {EPERM, "permission denied"},
      {EROFS, "the file system is read-only"},
      {ENOSPC, "the disk is full"},
      {EDQUOT, "the disk quota is used up"},
      {EFBIG, "the file size limit is reached"},
      {ENOENT, "the folder is gone or cannot be made"},
      {ENOTDIR, "it is not a folder"},
      {ENAMETOOLONG, "the path is too long"},
      {EMFILE, "too many files are open"},
      {ENOMEM, "there is no memory left for the recorder"},
  };
  for (const auto& [number, text] : kErrors) {
    if (number == error) return text;
  }
  return "input/output error";
}

bool HasStandardError() { return syscall(SYS_fcntl, STDERR_FILENO, F_GETFD) == 0; }

void WriteToStandardError(std::string_view line) {
  if (!HasStandardError()) return;
  char bytes[601];
  const size_t size = std::min(line.size(), sizeof bytes - 1);
  std::replace_copy_if(
      line.begin(), line.begin() + size, bytes,
      [](unsigned char byte) { return byte < ' ' || byte == 0x7f; }, '?');
  bytes[size] = '\n';
  // A closed pipe or a file at its size limit answers with a signal that ends most programs.
  sigset_t signals;
  sigset_t before;
  sigemptyset(&signals);
  sigaddset(&signals, SIGPIPE);
  sigaddset(&signals, SIGXFSZ);
  pthread_sigmask(SIG_BLOCK, &signals, &before);
  if (syscall(SYS_write, STDERR_FILENO, bytes, size + 1) < 0 &&
      (errno == EPIPE || errno == EFBIG)) {
    const timespec no_wait{};
    syscall(SYS_rt_sigtimedwait, &signals, nullptr, &no_wait, 8);
  }
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
}

}  // namespace tfleak
