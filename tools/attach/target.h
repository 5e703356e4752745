// The process to attach to: its memory, its modules, and the reasons to refuse it.

#ifndef TFLEAK_TOOLS_ATTACH_TARGET_H_
#define TFLEAK_TOOLS_ATTACH_TARGET_H_

#include <sys/types.h>

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "tools/attach/remote_module.h"

namespace tfleak {

struct MemoryRange {
  uint64_t begin = 0;
  uint64_t end = 0;
  uint64_t offset = 0;
  std::string path;
};

class Target {
 public:
  // Fails with the cause and the way out, without having touched the process.
  static absl::StatusOr<std::unique_ptr<Target>> Open(pid_t pid);
  Target(const Target&) = delete;
  Target& operator=(const Target&) = delete;
  ~Target();

  pid_t pid() const { return pid_; }
  uid_t user() const { return user_; }
  gid_t group() const { return group_; }
  // "/proc/PID/" and `name`.
  std::string Path(std::string_view name) const;
  std::string ReadProc(std::string_view name) const;

  // Both fail once the process has exited or run another program. Safe on any thread.
  bool Read(uint64_t address, void* bytes, size_t size) const;
  bool Write(uint64_t address, const void* bytes, size_t size) const;

  // As of now.
  std::vector<MemoryRange> Ranges() const;

  // A function of glibc, or 0.
  uint64_t FindInGlibc(std::string_view name) const;
  bool IsGlibcCode(uint64_t address) const;
  // Whether it is code of CPython or TensorFlow, which neither malloc nor the loader's core calls.
  bool IsApplicationCode(uint64_t address) const;
  // Unused executable bytes in a module that is never unloaded, or 0.
  uint64_t FindPadding(size_t size) const;

  // The path of the libtfleak.so that it has loaded; empty if none.
  const std::string& loaded_library() const { return loaded_library_; }

  // An error that begins "cannot attach to PID: ".
  absl::Status Refusal(std::string_view why) const;
  // The same for a failure of ptrace or of /proc, with this errno value.
  absl::Status PermissionRefusal(int error) const;

 private:
  explicit Target(pid_t pid) : pid_(pid) {}
  absl::Status CheckStatus();
  absl::Status FindModules();

  const pid_t pid_;
  uid_t user_ = 0;
  gid_t group_ = 0;
  int memory_ = -1;
  std::vector<RemoteModule> glibc_;
  std::vector<RemoteModule> application_;
  std::vector<RemoteModule> permanent_;
  std::string loaded_library_;
};

// Why an unprivileged user may not trace their own process at this value of Yama's ptrace_scope,
// and the way out. Empty if Yama is not the cause.
std::string ExplainYama(int scope);

}  // namespace tfleak

#endif  // TFLEAK_TOOLS_ATTACH_TARGET_H_
