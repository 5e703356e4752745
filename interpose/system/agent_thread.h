// The thread that `tfleak attach` starts in a job is known by its name.

#ifndef TFLEAK_INTERPOSE_SYSTEM_AGENT_THREAD_H_
#define TFLEAK_INTERPOSE_SYSTEM_AGENT_THREAD_H_

#include <sys/prctl.h>

#include <string_view>

namespace tfleak {

inline constexpr std::string_view kAgentThread = "tfleak-attach";

// In a constructor of the library: whether it is being loaded into a running job.
inline bool OnAgentThread() {
  char name[16] = {};
  return prctl(PR_GET_NAME, name) == 0 && name == kAgentThread;
}

}  // namespace tfleak

#endif  // TFLEAK_INTERPOSE_SYSTEM_AGENT_THREAD_H_
