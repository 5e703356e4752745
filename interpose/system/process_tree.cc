#include "interpose/system/process_tree.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <climits>

#include "interpose/system/raw_memory.h"

namespace tfleak {
namespace {

// Calls `visit` with each name in the folder that is a number. opendir would call malloc.
template <typename Visit>
void ForEachNumberIn(const char* folder, Visit visit) {
  constexpr size_t kEntryLength = 16;
  constexpr size_t kEntryName = 19;
  const int64_t file = syscall(SYS_openat, AT_FDCWD, folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (file < 0) return;
  alignas(8) char entries[2048];
  for (int64_t size = 0; (size = syscall(SYS_getdents64, file, entries, sizeof entries)) > 0;) {
    for (char* at = entries; at < entries + size;
         at += Load<uint16_t>(AddressOf(at + kEntryLength))) {
      std::string_view name = at + kEntryName;
      if (name[0] >= '0' && name[0] <= '9') visit(TakeNumber(name));
    }
  }
  syscall(SYS_close, file);
}

}  // namespace

ProcessStatus ParseStatus(std::string_view stat) {
  ProcessStatus status;
  // The name may hold spaces and brackets of its own.
  const size_t open = stat.find('(');
  const size_t close = stat.rfind(") ");
  if (close == std::string_view::npos || open > close) return status;
  status.name.Set(std::string_view(stat.data() + open + 1, close - open - 1));
  std::string_view rest = stat;
  rest.remove_prefix(close + 2);
  status.pid = static_cast<pid_t>(TakeNumber(stat));
  status.zombie = StartsWith(rest, "Z");
  // The fields have the numbers that proc(5) gives them.
  for (int field = 3; !rest.empty(); ++field, rest = After(rest, " ")) {
    std::string_view word = Before(rest, ' ');
    const uint64_t number = TakeNumber(word);
    if (field == 4) status.parent = static_cast<pid_t>(number);
    if (field == 20) status.threads = number;
    if (field == 33) status.ignored_signals = number;
    if (field == 34) status.caught_signals = number;
  }
  return status;
}

ProcessStatus StatusOf(pid_t pid) {
  char buffer[1024];
  return ParseStatus(ReadFile(Text<32>().Set("/proc/", static_cast<uint64_t>(pid), "/stat").c_str(),
                              buffer, sizeof buffer));
}

size_t ListDescendants(pid_t ancestor, pid_t* pids, size_t room) {
  size_t count = 0;
  const auto known = [&](pid_t pid) { return std::find(pids, pids + count, pid) != pids + count; };
  // A child comes before its parent in the list once pids have wrapped round.
  for (size_t before = SIZE_MAX; before != count;) {
    before = count;
    ForEachNumberIn("/proc", [&](uint64_t number) {
      const auto pid = static_cast<pid_t>(number);
      if (count == room || known(pid)) return;
      const pid_t parent = StatusOf(pid).parent;
      if (parent == ancestor || known(parent)) pids[count++] = pid;
    });
  }
  return count;
}

bool IsLastThread() {
  // A main thread that has ended is still counted.
  const ProcessStatus self = StatusOf(getpid());
  return self.zombie && self.threads <= 2;
}

bool IsWritingFile() {
  bool found = false;
  ForEachNumberIn("/proc/self/fd", [&](uint64_t file) {
    struct stat status {};
    // A file with no name is scratch space or shared memory.
    if (file <= STDERR_FILENO || syscall(SYS_fstat, file, &status) != 0 ||
        !S_ISREG(status.st_mode) || status.st_nlink == 0 ||
        (syscall(SYS_fcntl, file, F_GETFL) & O_ACCMODE) == O_RDONLY) {
      return;
    }
    char path[PATH_MAX];
    const ssize_t size =
        readlink(Text<32>().Set("/proc/self/fd/", file).c_str(), path, sizeof path);
    found |= !Contains(std::string_view(path, std::max<ssize_t>(size, 0)), ".tfleak");
  });
  return found;
}

}  // namespace tfleak
