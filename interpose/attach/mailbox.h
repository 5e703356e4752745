// The page of the job's memory through which `tfleak attach` and its agent, a thread in the job,
// talk. The command reads and writes it through /proc/PID/mem, so the job gets no descriptor, and
// namespaces make no difference. Each field has one writer.

#ifndef TFLEAK_INTERPOSE_ATTACH_MAILBOX_H_
#define TFLEAK_INTERPOSE_ATTACH_MAILBOX_H_

#include <cstdint>

namespace tfleak {

// The library's entry point for the agent. Its number changes whenever the mailbox does.
inline constexpr char kAgentFunction[] = "tfleak_attach_1";
inline constexpr char kAgentThreadName[] = "tfleak-attach";

// The agent ends the recording when the heartbeat has stood still for so long.
inline constexpr int kHeartbeatPatienceMilliseconds = 3000;

enum class AgentState : uint32_t {
  kStarting,
  kCannotLoad,  // `message` is the loader's.
  kRefused,     // `message` says why.
  kRecording,
  kDetached,  // The capture is complete, and the hooks are off.
  kFlushed,   // The job was recording by itself. `folder`, `root` and `pid` name its capture.
};

struct Mailbox {
  // For the code that starts the agent. tools/attach/bootstrap.cc has the offsets of these.
  uint64_t errno_location;
  uint64_t pthread_create;
  uint64_t pthread_detach;
  uint64_t dlopen;
  uint64_t dlsym;
  uint64_t dlerror;
  uint64_t dlopen_flags;
  uint64_t signals_to_block;
  uint64_t old_signal_mask;
  uint64_t thread;
  int32_t thread_error;
  AgentState state;
  char thread_name[16];
  char function[24];
  char message[512];
  char library[1024];

  // From the command.
  uint32_t heartbeat;
  uint32_t stop;
  int64_t sample_bytes;  // Negative for the default.
  uint32_t keepers;

  // From the command, unless the state is kFlushed.
  uint32_t pid;
  char root[64];
  char folder[2048];
};

}  // namespace tfleak

#endif  // TFLEAK_INTERPOSE_ATTACH_MAILBOX_H_
