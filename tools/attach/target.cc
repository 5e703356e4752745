#include "tools/attach/target.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <sstream>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "absl/time/clock.h"

namespace tfleak {
namespace {

// The rest of the line that begins with `name` and a colon.
std::string Field(const std::string& status, const std::string& name) {
  std::istringstream lines(status);
  for (std::string line; std::getline(lines, line);) {
    if (absl::StartsWith(line, name + ":"))
      return std::string(absl::StripAsciiWhitespace(line.substr(name.size() + 1)));
  }
  return "";
}

// Of the real, effective, saved and file system ids, the last.
unsigned FileSystemId(const std::string& ids) {
  unsigned id = 0;
  std::istringstream(ids) >> id >> id >> id >> id;
  return id;
}

bool IsPartOfGlibc(const std::string& name) {
  for (const char* library : {"libc", "libpthread", "libdl"}) {
    if (absl::StartsWith(name, absl::StrCat(library, ".so.")) ||
        absl::StartsWith(name, absl::StrCat(library, "-2."))) {
      return true;
    }
  }
  return false;
}

// A process that has only just started has no C library yet, and would pass for a static one.
void AwaitGlibc(const Target& target) {
  constexpr absl::Duration kLongestStart = absl::Seconds(1);
  const auto is_glibc = [](const MemoryRange& range) {
    return range.offset != 0 && IsPartOfGlibc(std::filesystem::path(range.path).filename());
  };
  for (const absl::Time end = absl::Now() + kLongestStart; absl::Now() < end;) {
    const std::vector<MemoryRange> ranges = target.Ranges();
    if (std::any_of(ranges.begin(), ranges.end(), is_glibc)) return;
    absl::SleepFor(absl::Milliseconds(20));
  }
}

bool AnyHasCodeAt(const std::vector<RemoteModule>& modules, uint64_t address) {
  return std::any_of(modules.begin(), modules.end(),
                     [&](const RemoteModule& module) { return module.HasCodeAt(address); });
}

}  // namespace

std::string ExplainYama(int scope) {
  const std::string setting = absl::StrCat("kernel.yama.ptrace_scope is ", scope);
  if (scope >= 3) return setting + ", which forbids all tracing until a reboot. Use `tfleak run`";
  if (scope <= 0) return "";
  return setting + ", which forbids it. Use sudo, or `sudo sysctl kernel.yama.ptrace_scope=0`";
}

absl::StatusOr<std::unique_ptr<Target>> Target::Open(pid_t pid) {
  std::unique_ptr<Target> target(new Target(pid));
  if (absl::Status status = target->CheckStatus(); !status.ok()) return status;
  AwaitGlibc(*target);
  target->memory_ = open(target->Path("mem").c_str(), O_RDWR | O_CLOEXEC);
  if (target->memory_ < 0) return target->PermissionRefusal(errno);
  if (absl::Status status = target->FindModules(); !status.ok()) return status;
  return target;
}

Target::~Target() {
  if (memory_ >= 0) close(memory_);
}

absl::Status Target::CheckStatus() {
  const std::string status = ReadProc("status");
  const std::string state = Field(status, "State");
  if (state.empty())
    return Refusal("there is no such process. In a container, use the pid that `ps` shows there");
  user_ = FileSystemId(Field(status, "Uid"));
  group_ = FileSystemId(Field(status, "Gid"));
  if (const std::string leader = Field(status, "Tgid"); leader != absl::StrCat(pid_))
    return Refusal("that is a thread. Attach to its process, " + leader);
  if (state[0] == 'Z' || state[0] == 'X') return Refusal("it has exited");
  if (const std::string tracer = Field(status, "TracerPid"); tracer != "0")
    return Refusal("process " + tracer +
                   " is already tracing it. Detach that debugger or tracer first");
  if (state[0] == 'T')
    return Refusal(absl::StrCat("it is stopped. Resume it with `kill -CONT ", pid_, "`"));
  if (absl::StrContains(Field(status, "x86_Thread_features"), "shstk"))
    return Refusal("it runs with a shadow stack. Use `tfleak run`");
  return absl::OkStatus();
}

absl::Status Target::FindModules() {
  const MemoryReader read = [this](uint64_t address, void* bytes, size_t size) {
    return Read(address, bytes, size);
  };
  std::error_code ignored;
  const std::string executable = std::filesystem::read_symlink(Path("exe"), ignored);
  bool has_application = false;
  for (const MemoryRange& range : Ranges()) {
    const std::string path(absl::StripSuffix(range.path, " (deleted)"));
    const std::string name = std::filesystem::path(path).filename();
    if (absl::StartsWith(name, "ld-musl") || absl::StartsWith(name, "libc.musl"))
      return Refusal("it is linked with musl, and tfleak needs glibc. Use an image based on glibc");
    if (name == "libtfleak.so") loaded_library_ = path;
    const bool is_tensorflow =
        absl::StartsWith(name, "libtensorflow") || absl::StartsWith(name, "_pywrap_tensorflow");
    const bool is_base = range.path == executable || absl::StartsWith(name, "libpython") ||
                         absl::StartsWith(name, "ld-") || absl::StartsWith(name, "libm.so");
    // Reading any other mapping, such as a device's, might not be harmless.
    if (range.offset != 0 || !(is_tensorflow || is_base || IsPartOfGlibc(name))) continue;
    const std::optional<RemoteModule> module = RemoteModule::At(read, range.begin);
    if (!module) continue;
    if (IsPartOfGlibc(name)) glibc_.push_back(*module);
    if (!is_tensorflow) permanent_.push_back(*module);
    if (!is_tensorflow && module->Find("Py_IsInitialized") == 0) continue;
    has_application = true;
    if (module->Find("malloc") == 0) application_.push_back(*module);
  }
  if (glibc_.empty())
    return Refusal("it is a static binary, or not one for x86-64, so it cannot load libtfleak.so");
  if (!has_application && loaded_library_.empty()) {
    return Refusal(absl::StrCat(executable,
                                " is not CPython and has not loaded TensorFlow. If it started the "
                                "job, find the job's pid with `pgrep -P ",
                                pid_, "`"));
  }
  if (FindInGlibc("dlopen") == 0 || FindInGlibc("pthread_create") == 0)
    return Refusal("it has not loaded glibc's libdl and libpthread. Use `tfleak run`");
  return absl::OkStatus();
}

std::string Target::Path(std::string_view name) const {
  return absl::StrCat("/proc/", pid_, "/", std::string(name));
}

std::string Target::ReadProc(std::string_view name) const {
  std::ostringstream text;
  text << std::ifstream(Path(name)).rdbuf();
  return text.str();
}

bool Target::Read(uint64_t address, void* bytes, size_t size) const {
  return pread(memory_, bytes, size, static_cast<off_t>(address)) == static_cast<ssize_t>(size);
}

bool Target::Write(uint64_t address, const void* bytes, size_t size) const {
  return pwrite(memory_, bytes, size, static_cast<off_t>(address)) == static_cast<ssize_t>(size);
}

std::vector<MemoryRange> Target::Ranges() const {
  std::vector<MemoryRange> ranges;
  std::istringstream lines(ReadProc("maps"));
  for (std::string line; std::getline(lines, line);) {
    MemoryRange& range = ranges.emplace_back();
    std::istringstream fields(line);
    char dash = 0;
    std::string unused;
    fields >> std::hex >> range.begin >> dash >> range.end >> unused >> range.offset >> unused >>
        unused;
    std::getline(fields >> std::ws, range.path);
  }
  return ranges;
}

uint64_t Target::FindInGlibc(std::string_view name) const {
  for (const RemoteModule& module : glibc_) {
    if (const uint64_t address = module.Find(name)) return address;
  }
  return 0;
}

bool Target::IsGlibcCode(uint64_t address) const { return AnyHasCodeAt(glibc_, address); }
bool Target::IsApplicationCode(uint64_t address) const {
  return AnyHasCodeAt(application_, address);
}

uint64_t Target::FindPadding(size_t size) const {
  for (const RemoteModule& module : permanent_) {
    if (const uint64_t address = module.FindPadding(size)) return address;
  }
  return 0;
}

absl::Status Target::Refusal(std::string_view why) const {
  return absl::FailedPreconditionError(
      absl::StrCat("cannot attach to ", pid_, ": ", std::string(why)));
}

absl::Status Target::PermissionRefusal(int error) const {
  if (error == ESRCH || error == ENOENT)
    return Refusal("it has exited, or is a thread of the kernel");
  if (error != EPERM && error != EACCES) return Refusal(std::strerror(error));
  if (geteuid() != 0 && geteuid() != user_)
    return Refusal(absl::StrCat("it belongs to another user (uid ", user_,
                                "). Run tfleak as that user, or with sudo"));
  int scope = 0;
  std::ifstream("/proc/sys/kernel/yama/ptrace_scope") >> scope;
  if (scope >= 3 || (scope > 0 && geteuid() != 0)) return Refusal(ExplainYama(scope));
  return Refusal("ptrace is not permitted. Use sudo; a container needs --cap-add SYS_PTRACE");
}

}  // namespace tfleak
