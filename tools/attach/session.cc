#include "tools/attach/session.h"

#include <dlfcn.h>

#include <cstddef>
#include <cstring>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "tools/attach/injector.h"

namespace tfleak {
namespace {

constexpr absl::Duration kBeat = absl::Milliseconds(20);

template <size_t kSize>
bool Put(const std::string& text, char (&field)[kSize]) {
  return text.copy(field, kSize - 1) == text.size();
}

template <size_t kSize>
std::string Get(const char (&field)[kSize]) {
  return {field, strnlen(field, kSize)};
}

std::string ExplainLoader(const std::string& message) {
  if (absl::StrContains(message, kAgentFunction))
    return "it has another version of libtfleak.so loaded. Use that version's `tfleak`";
  return "it could not load tfleak's library (" + message + "). " +
         (absl::StrContains(message, "GLIBC_")
              ? "The wheel's build runs with older versions of glibc"
              : "Use `tfleak run`");
}

}  // namespace

absl::StatusOr<std::unique_ptr<Session>> Session::Start(const Target& target,
                                                        const SessionOptions& options) {
  Mailbox mailbox{};
  // A library that is there already must not be joined by a second, even if its file is a new one.
  mailbox.dlopen_flags = RTLD_NOW | (target.loaded_library().empty() ? 0 : RTLD_NOLOAD);
  mailbox.sample_bytes = options.sample_bytes ? static_cast<int64_t>(*options.sample_bytes) : -1;
  mailbox.keepers = options.keepers ? 1 : 0;
  if (!Put(kAgentThreadName, mailbox.thread_name) || !Put(kAgentFunction, mailbox.function) ||
      !Put(options.root, mailbox.root) || !Put(options.library, mailbox.library) ||
      !Put(options.folder, mailbox.folder)) {
    return target.Refusal("the path of the capture folder or of libtfleak.so is too long");
  }
  const absl::StatusOr<uint64_t> address = StartAgent(target, mailbox);
  if (!address.ok()) return address.status();
  return std::unique_ptr<Session>(new Session(target, *address, target.FindInGlibc("dlopen")));
}

// The mailbox is never unmapped, so a late write cannot hit anything of the job's.
Session::Session(const Target& target, uint64_t mailbox, uint64_t code)
    : target_(target), mailbox_(mailbox), probe_(code), heart_([this] {
        for (uint32_t beat = 1; !ending_; ++beat) {
          target_.Write(mailbox_ + offsetof(Mailbox, heartbeat), &beat, sizeof beat);
          absl::SleepFor(kBeat);
        }
      }) {}

Session::~Session() {
  ending_ = true;
  heart_.join();
}

absl::StatusOr<SessionState> Session::Poll() const {
  // The agent sets its state last, so that is read first.
  AgentState agent = AgentState::kStarting;
  Mailbox mailbox{};
  if (!target_.Read(mailbox_ + offsetof(Mailbox, state), &agent, sizeof agent) ||
      !target_.Read(mailbox_, &mailbox, sizeof mailbox)) {
    SessionState state;
    state.job_is_gone = !target_.Read(probe_, &mailbox, 1);
    return state;
  }
  if (mailbox.thread_error != 0)
    return target_.Refusal(
        absl::StrCat("it could not start a thread: ", std::strerror(mailbox.thread_error)));
  if (agent == AgentState::kCannotLoad) return target_.Refusal(ExplainLoader(Get(mailbox.message)));
  if (agent == AgentState::kRefused) return target_.Refusal(Get(mailbox.message));
  return SessionState{false, agent, Get(mailbox.folder), Get(mailbox.root), mailbox.pid};
}

void Session::AskToStop() const {
  const uint32_t stop = 1;
  target_.Write(mailbox_ + offsetof(Mailbox, stop), &stop, sizeof stop);
}

}  // namespace tfleak
