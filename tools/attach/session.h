// The command's side of one attach: it starts the agent, keeps the heartbeat going, and stops it.

#ifndef TFLEAK_TOOLS_ATTACH_SESSION_H_
#define TFLEAK_TOOLS_ATTACH_SESSION_H_

#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <thread>

#include "absl/status/statusor.h"
#include "interpose/attach/mailbox.h"
#include "tools/attach/target.h"

namespace tfleak {

// Paths are as the job sees them.
struct SessionOptions {
  std::string library;
  std::string folder;
  std::string root;
  std::optional<uint64_t> sample_bytes;
  bool keepers = true;
};

struct SessionState {
  bool job_is_gone = false;
  AgentState agent = AgentState::kStarting;
  // With kFlushed, the job's own capture.
  std::string folder;
  std::string root;
  int64_t pid = 0;
};

class Session {
 public:
  // `target` must outlive the session.
  static absl::StatusOr<std::unique_ptr<Session>> Start(const Target& target,
                                                        const SessionOptions& options);
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  // Does not wait. An agent that is still recording ends by itself, once it misses the heartbeat.
  ~Session();

  // Fails with the agent's reason if it has given up.
  absl::StatusOr<SessionState> Poll() const;

  void AskToStop() const;

 private:
  Session(const Target& target, uint64_t mailbox, uint64_t code);

  const Target& target_;
  const uint64_t mailbox_;
  const uint64_t probe_;  // Any address that can be read as long as the job lives.
  std::atomic<bool> ending_{false};
  std::thread heart_;
};

}  // namespace tfleak

#endif  // TFLEAK_TOOLS_ATTACH_SESSION_H_
