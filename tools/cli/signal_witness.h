// Tells a signal that was sent to the whole process group from one sent to this process alone.
//
// The kernel describes the two alike, yet only the second must be passed on to a job in the same
// group. So an idle process stays in the group, and is asked whether it got the signal too.

#ifndef TFLEAK_TOOLS_CLI_SIGNAL_WITNESS_H_
#define TFLEAK_TOOLS_CLI_SIGNAL_WITNESS_H_

#include <sys/types.h>

namespace tfleak {

class SignalWitness {
 public:
  // The signals to ask about must be blocked already.
  SignalWitness();
  ~SignalWitness();
  SignalWitness(const SignalWitness&) = delete;
  SignalWitness& operator=(const SignalWitness&) = delete;

  // Whether the group got `signal` since this was last asked. False if the witness is gone.
  bool Saw(int signal) const;

 private:
  pid_t pid_ = -1;
  int socket_ = -1;
};

// Takes `signal`, which must be blocked, if it is pending.
bool TakePendingSignal(int signal);

}  // namespace tfleak

#endif  // TFLEAK_TOOLS_CLI_SIGNAL_WITNESS_H_
