#include "tools/attach/injector.h"

#include <linux/futex.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <filesystem>
#include <random>
#include <sstream>
#include <tuple>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "tools/attach/bootstrap.h"

namespace tfleak {
namespace {

constexpr absl::Duration kPatience = absl::Seconds(10);
constexpr uint64_t kStackNeeded = 32 << 10;
constexpr int kEventStop = 128;  // PTRACE_EVENT_STOP, which glibc 2.17 does not name.

// The kernel's results for a system call that it means to make again.
constexpr int64_t kRestartResults[] = {-512, -513, -514};
constexpr int64_t kResumeWithTimeLeft = -516;

// How well a thread suits, the best first.
enum class Place {
  kIdleWait,  // On a condition or a semaphore.
  kSleep,     // The kernel keeps count of its time, so it ends when it would have.
  kRunning,
  kTimedWait,  // Its timeout starts over.
  kUnsuitable,
};

// Calls that have done nothing yet when they are interrupted, and that malloc does not sleep in.
Place PlaceOf(int64_t call, uint64_t second_argument, uint64_t third_argument) {
  constexpr uint32_t kContendedLock = 2;  // Of glibc's locks, such as malloc's, and tcmalloc's.
  switch (call) {
    case SYS_futex: {
      const uint64_t operation = static_cast<int>(second_argument) & FUTEX_CMD_MASK;
      const bool idle =
          operation == FUTEX_WAIT_BITSET ||
          (operation == FUTEX_WAIT && static_cast<uint32_t>(third_argument) != kContendedLock);
      return idle ? Place::kIdleWait : Place::kUnsuitable;
    }
    case SYS_nanosleep:
    case SYS_clock_nanosleep:
    case SYS_restart_syscall:
    case SYS_poll:
    case SYS_ppoll:
    case SYS_select:
    case SYS_pselect6:
    case SYS_pause:
    case SYS_wait4:
    case SYS_waitid:
    case SYS_read:
    case SYS_accept:
    case SYS_accept4:
      return Place::kSleep;
    case SYS_recvfrom:
    case SYS_epoll_wait:
    case SYS_epoll_pwait:
      return Place::kTimedWait;
    default:
      return Place::kUnsuitable;
  }
}

// Without stopping any of them.
std::vector<pid_t> ThreadsToTry(const Target& target) {
  std::vector<std::tuple<Place, bool, pid_t>> ranked;
  std::error_code error;
  for (std::filesystem::directory_iterator task(target.Path("task"), error), end;
       !error && task != end; task.increment(error)) {
    pid_t thread = 0;
    if (!absl::SimpleAtoi(task->path().filename().string(), &thread)) continue;
    // The recorder's own threads may be holding its lock, which malloc's hook takes.
    if (target.ReadProc(absl::StrCat("task/", thread, "/comm")).rfind("tfleak", 0) == 0 &&
        thread != target.pid())
      continue;
    const std::string text = target.ReadProc(absl::StrCat("task/", thread, "/syscall"));
    int64_t call = -1;
    uint64_t arguments[4] = {};
    std::istringstream fields(text);
    fields >> call >> std::hex >> arguments[0] >> arguments[1] >> arguments[2] >> arguments[3];
    Place place = PlaceOf(call, arguments[1], arguments[2]);
    // A receive with flags may be gathering a whole buffer, and would come back with a part.
    if (call == SYS_recvfrom && arguments[3] != 0) place = Place::kUnsuitable;
    if (text.empty() || text == "running\n" || call < 0) place = Place::kRunning;
    if (place != Place::kUnsuitable) ranked.emplace_back(place, thread == target.pid(), thread);
  }
  std::sort(ranked.begin(), ranked.end());
  std::vector<pid_t> threads;
  threads.reserve(ranked.size());
  for (const auto& entry : ranked) threads.push_back(std::get<pid_t>(entry));
  return threads;
}

// Makes `registers` those with which the thread would have gone on, as the kernel would. Returns
// whether it was in a system call that will now be made again.
bool RepeatInterruptedCall(user_regs_struct& registers) {
  constexpr int kSyscallInstructionBytes = 2;
  const auto call = static_cast<int64_t>(registers.orig_rax);
  const auto result = static_cast<int64_t>(registers.rax);
  // epoll_wait, and sockets with a timeout, fail at any stop, though no signal handler has run.
  const bool repeats = result == -EINTR || std::count(std::begin(kRestartResults),
                                                      std::end(kRestartResults), result) != 0;
  if (call < 0 || (!repeats && result != kResumeWithTimeLeft)) return false;
  registers.rax = repeats ? call : SYS_restart_syscall;
  registers.rip -= kSyscallInstructionBytes;
  return true;
}

// A signal handler may have interrupted malloc. While one runs, its signal is blocked.
bool BlocksSignals(pid_t thread) {
  uint64_t mask = 0;
  return ptrace(PTRACE_GETSIGMASK, thread, sizeof mask, &mask) != 0 || mask != 0;
}

class Injector {
 public:
  Injector(const Target& target, const Mailbox& mailbox, uint64_t code, uint64_t address)
      : target_(target), mailbox_(mailbox), code_(code), address_(address) {}

  // Whether the thread is now on its way to start the agent.
  absl::StatusOr<bool> Borrow(pid_t thread) {
    if (ranges_.empty()) ranges_ = target_.Ranges();
    if (ptrace(PTRACE_SEIZE, thread, nullptr, nullptr) != 0) {
      // A thread that is exiting cannot be traced either.
      const int error = errno;
      if (error == ESRCH || thread != target_.pid()) return false;
      return target_.PermissionRefusal(error);
    }
    ptrace(PTRACE_INTERRUPT, thread, nullptr, nullptr);
    // The stop is only looked at, so that a signal in it is not lost if this process is killed.
    siginfo_t stop{};
    while (waitid(P_PID, thread, &stop, WSTOPPED | WEXITED | WNOWAIT | __WALL) != 0 &&
           errno == EINTR) {
    }
    if (stop.si_code != CLD_TRAPPED) {
      waitpid(thread, nullptr, __WALL | WNOHANG);
      return false;
    }
    const bool borrowed = stop.si_status == (SIGTRAP | kEventStop << 8) && Divert(thread);
    const uint64_t signal = stop.si_status >> 8 == 0 ? stop.si_status : 0;
    ptrace(PTRACE_DETACH, thread, nullptr, signal);
    return borrowed;
  }

 private:
  bool HasStackRoom(uint64_t pointer) const {
    return std::any_of(ranges_.begin(), ranges_.end(), [&](const MemoryRange& range) {
      // The heap may hold a coroutine's stack, with other blocks just below it.
      return pointer >= range.begin + kStackNeeded && pointer <= range.end &&
             range.path != "[heap]";
    });
  }

  bool Divert(pid_t thread) {
    user_regs_struct resume{};
    if (ptrace(PTRACE_GETREGS, thread, nullptr, &resume) != 0) return false;
    const Place place = PlaceOf(static_cast<int64_t>(resume.orig_rax), resume.rsi, resume.rdx);
    const bool failed_by_stop = static_cast<int64_t>(resume.rax) == -EINTR;
    const bool in_call = RepeatInterruptedCall(resume);
    const bool safe = in_call ? place != Place::kUnsuitable && target_.IsGlibcCode(resume.rip)
                              : target_.IsApplicationCode(resume.rip) && !BlocksSignals(thread);
    if (safe && HasStackRoom(resume.rsp)) {
      const BootstrapCall call = PlanBootstrap(resume, code_, mailbox_, address_);
      if (target_.Write(call.frame_address, &call.frame, sizeof call.frame))
        return ptrace(PTRACE_SETREGS, thread, nullptr, &call.registers) == 0;
    }
    if (in_call && failed_by_stop && place != Place::kUnsuitable)
      ptrace(PTRACE_SETREGS, thread, nullptr, &resume);
    if (safe) ranges_.clear();  // Its stack may be newer than the list.
    return false;
  }

  const Target& target_;
  const Mailbox& mailbox_;
  const uint64_t code_;
  const uint64_t address_;
  std::vector<MemoryRange> ranges_;
};

// Far from where the kernel puts the heap and mappings.
uint64_t ChooseMailboxAddress(const Target& target) {
  const std::vector<MemoryRange> ranges = target.Ranges();
  std::random_device random;
  for (;;) {
    const uint64_t address = (uint64_t{3} << 44) + (uint64_t{random()} << 12);
    const auto holds = [&](const MemoryRange& range) {
      return range.begin <= address && address < range.end;
    };
    if (std::none_of(ranges.begin(), ranges.end(), holds)) return address;
  }
}

}  // namespace

absl::StatusOr<uint64_t> StartAgent(const Target& target, Mailbox mailbox) {
  // glibc's own two signals, for cancellation and for setuid, must always get through.
  mailbox.signals_to_block = ~(uint64_t{3} << 31);
  mailbox.errno_location = target.FindInGlibc("__errno_location");
  mailbox.pthread_create = target.FindInGlibc("pthread_create");
  mailbox.pthread_detach = target.FindInGlibc("pthread_detach");
  mailbox.dlopen = target.FindInGlibc("dlopen");
  mailbox.dlsym = target.FindInGlibc("dlsym");
  mailbox.dlerror = target.FindInGlibc("dlerror");
  if (!__builtin_cpu_supports("avx")) return target.Refusal("this processor is too old");
  const std::string_view code = BootstrapCode();
  const uint64_t code_address = target.FindPadding(code.size());
  if (code_address == 0 || !target.Write(code_address, code.data(), code.size()))
    return target.Refusal("the system forbids a debugger to write its code. Use `tfleak run`");
  const uint64_t address = ChooseMailboxAddress(target);
  Injector injector(target, mailbox, code_address, address);
  for (const absl::Time deadline = absl::Now() + kPatience; absl::Now() < deadline;) {
    for (const pid_t thread : ThreadsToTry(target)) {
      const absl::StatusOr<bool> borrowed = injector.Borrow(thread);
      if (!borrowed.ok()) return borrowed.status();
      if (*borrowed) return address;
    }
    if (char byte = 0; !target.Read(code_address, &byte, 1)) return target.Refusal("it has exited");
    absl::SleepFor(absl::Milliseconds(2));
  }
  return target.Refusal(
      "for 10 s none of its threads was at a place where it is safe to interrupt. Try again");
}

}  // namespace tfleak
