#include "interpose/system/thread_state.h"

namespace tfleak {

__thread ThreadState this_thread __attribute__((tls_model("initial-exec")));

}  // namespace tfleak
