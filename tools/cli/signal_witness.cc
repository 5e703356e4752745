#include "tools/cli/signal_witness.h"

#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstring>
#include <fstream>
#include <iterator>
#include <string>

namespace tfleak {
namespace {

// `pkill tfleak` must not hit the witness, or its signal would pass for one to the whole group.
void ChangeName() {
  prctl(PR_SET_NAME, "signal-witness");
  std::ifstream file("/proc/self/cmdline");
  const std::string arguments(std::istreambuf_iterator<char>(file), {});
  if (!arguments.empty()) strncpy(program_invocation_name, "signal-witness", arguments.size() - 1);
}

[[noreturn]] void Answer(int socket) {
  ChangeName();
  int signal = 0;
  while (recv(socket, &signal, sizeof signal, 0) > 0) {
    const bool seen = TakePendingSignal(signal);
    send(socket, &seen, sizeof seen, MSG_NOSIGNAL);
  }
  _exit(0);
}

}  // namespace

bool TakePendingSignal(int signal) {
  sigset_t only;
  sigemptyset(&only);
  sigaddset(&only, signal);
  const timespec now = {};
  return sigtimedwait(&only, nullptr, &now) == signal;
}

SignalWitness::SignalWitness() {
  int ends[2];
  if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0) return;
  pid_ = fork();
  if (pid_ == 0) {
    close(ends[0]);
    Answer(ends[1]);
  }
  close(ends[1]);
  socket_ = ends[0];
}

SignalWitness::~SignalWitness() {
  if (socket_ >= 0) close(socket_);
  if (pid_ <= 0) return;
  kill(pid_, SIGKILL);
  waitpid(pid_, nullptr, 0);
}

bool SignalWitness::Saw(int signal) const {
  if (pid_ <= 0) return false;
  // If the group was stopped and only this process continued, the witness must be woken.
  siginfo_t stop = {};
  const bool stopped = waitid(P_PID, pid_, &stop, WSTOPPED | WNOHANG) == 0 && stop.si_pid != 0;
  if (stopped) kill(pid_, SIGCONT);
  bool seen = false;
  return send(socket_, &signal, sizeof signal, MSG_NOSIGNAL) > 0 &&
         recv(socket_, &seen, sizeof seen, 0) > 0 && seen && !stopped;
}

}  // namespace tfleak
