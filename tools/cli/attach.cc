#include "tools/cli/attach.h"

#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <filesystem>
#include <random>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "capture/byte_size.h"
#include "capture/variables.h"
#include "report/render/json.h"
#include "report/render/terminal.h"
#include "report/render/text.h"
#include "tools/attach/session.h"
#include "tools/attach/staging.h"
#include "tools/cli/commands.h"
#include "tools/cli/console.h"
#include "tools/cli/recording.h"

namespace tfleak {
namespace {

constexpr absl::Duration kDefaultLimit = absl::Minutes(5);
// For the agent to get the loader's lock and the GIL, and to search for keepers.
constexpr absl::Duration kPatienceWithAgent = absl::Seconds(60);
constexpr absl::Duration kLeastRest = absl::Milliseconds(500);
// Analysis takes at most a third of a core from the job.
constexpr int kRestPerWork = 2;

// A verdict ends the recording once it has stood for so long, over so many iterations. Finding
// nothing takes longer to mean something.
struct Settling {
  absl::Duration time;
  int64_t iterations;
};
constexpr Settling kToSettleGrowth = {absl::Seconds(3), 30};
constexpr Settling kToSettleNoGrowth = {absl::Seconds(10), 100};

sigset_t StopSignals() {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) sigaddset(&signals, signal);
  return signals;
}

// Sleeps, and returns false if one of the blocked StopSignals comes first.
bool Rest(absl::Duration duration) {
  const sigset_t signals = StopSignals();
  const timespec timeout = absl::ToTimespec(std::max(duration, absl::ZeroDuration()));
  return sigtimedwait(&signals, nullptr, &timeout) < 0;
}

class Attachment {
 public:
  Attachment(const AttachOptions& options, const Target& target)
      : options_(options), target_(target) {}

  absl::StatusOr<Report> Run() {
    if (absl::Status status = Start(); !status.ok()) return status;
    absl::StatusOr<SessionState> state = WaitWhile(AgentState::kStarting);
    if (state.ok() && state->agent == AgentState::kFlushed) return ReportOwnCapture(*state);
    if (state.ok() && state->job_is_gone) state = target_.Refusal("it has exited");
    if (!state.ok()) {
      session_->AskToStop();
      return state.status();
    }
    Note(absl::StrCat("recording ", target_.pid(), " into ", folder_,
                      "; Ctrl-C stops, and the job runs on"));
    WatchUntilSettled();
    session_->AskToStop();
    if (state = WaitWhile(AgentState::kRecording); !state.ok())
      Note(std::string(state.status().message()));
    return Look();
  }

  // A folder that was made for nothing is taken away again.
  void RemoveEmptyFolder() const {
    if (made_folder_) rmdir(folder_.c_str());
  }

 private:
  absl::Status Start() {
    const absl::StatusOr<std::filesystem::path> library = FindLibrary();
    if (!library.ok()) return library.status();
    std::error_code ignored;
    made_folder_ = options_.folder.empty() ? Variable(kOutputVariable).empty()
                                           : !std::filesystem::exists(options_.folder, ignored);
    const absl::StatusOr<std::string> folder = MakeCaptureFolder(options_.folder);
    if (!folder.ok()) return folder.status();
    analyze_.root = absl::StrCat("attach-", target_.pid(), "-", absl::Hex(std::random_device()()));
    if (!JobCanReach(target_, "/") || InOtherMounts()) analyze_.file_root = target_.Path("root");
    SessionOptions session{target_.loaded_library(), folder_ = *folder, analyze_.root,
                           ParseByteSize(Variable(kSampleBytesVariable)),
                           Variable(kKeepersVariable) != "0"};
    if (session.library.empty() && JobCanReach(target_, *library)) session.library = *library;
    if (session.library.empty() || !JobCanReach(target_, folder_)) {
      auto staging = Staging::Make(target_, session.library.empty() ? *library : "");
      if (!staging.ok()) return staging.status();
      staging_ = *std::move(staging);
      session.folder = staging_->path();
      if (session.library.empty()) session.library = staging_->path() + "/libtfleak.so";
    }
    auto started = Session::Start(target_, session);
    if (!started.ok()) return started.status();
    session_ = *std::move(started);
    return absl::OkStatus();
  }

  bool InOtherMounts() const {
    std::error_code ignored;
    return !std::filesystem::equivalent("/proc/self/ns/mnt", target_.Path("ns/mnt"), ignored);
  }

  absl::StatusOr<SessionState> WaitWhile(AgentState agent) const {
    Progress progress;
    for (const absl::Time deadline = absl::Now() + kPatienceWithAgent;;) {
      absl::StatusOr<SessionState> state = session_->Poll();
      if (!state.ok() || state->job_is_gone || state->agent != agent) return state;
      if (absl::Now() > deadline || !Rest(absl::Milliseconds(10))) {
        return absl::UnavailableError(absl::StrCat(
            "process ", target_.pid(),
            " has not answered; it may be stopped, or hold the GIL or the loader's lock. It is "
            "unharmed, and tfleak's thread in it will end by itself"));
      }
      progress.Show(agent == AgentState::kStarting ? "waiting for the job" : "looking for keepers");
    }
  }

  absl::StatusOr<Report> Look() const {
    if (absl::Status copied = staging_ ? staging_->CopyCaptureTo(folder_) : absl::OkStatus();
        !copied.ok())
      return copied;
    return AnalyzeFolder(folder_, analyze_);
  }

  void WatchUntilSettled() {
    const absl::Time deadline =
        absl::Now() +
        options_.duration.value_or(options_.iterations ? absl::InfiniteDuration() : kDefaultLimit);
    Progress progress;
    for (absl::Duration rest = kLeastRest; Rest(std::min(rest, deadline - absl::Now()));) {
      const absl::Time start = absl::Now();
      const absl::StatusOr<SessionState> state = session_->Poll();
      if (start >= deadline || !state.ok() || state->agent != AgentState::kRecording) return;
      const absl::StatusOr<Report> report = Look();
      rest = std::max(kLeastRest, kRestPerWork * (absl::Now() - start));
      if (!report.ok() || report->processes.empty()) continue;
      const ProcessReport& process = report->processes.front();
      if (IsEnough(process, start)) return;
      progress.Show(
          absl::StrCat(process.iterations.count, " iterations; so far ", Name(process.verdict)));
    }
  }

  bool IsEnough(const ProcessReport& process, absl::Time now) {
    const bool counted = process.iterations.source != IterationSource::kTime;
    if (options_.iterations) return counted && process.iterations.count >= *options_.iterations;
    if (std::exchange(verdict_, process.verdict) != process.verdict) verdict_since_ = now;
    const bool grows = verdict_ != Verdict::kHealthy && verdict_ != Verdict::kBounded;
    // Whoever names a duration wants a slow leak to have all of it to show in.
    if (verdict_ == Verdict::kInconclusive || (!grows && options_.duration)) return false;
    const Settling settling = grows ? kToSettleGrowth : kToSettleNoGrowth;
    return now - verdict_since_ >= settling.time && process.iterations.count >= settling.iterations;
  }

  absl::StatusOr<Report> ReportOwnCapture(const SessionState& state) {
    Note(absl::StrCat(target_.pid(), " is recording already, into ", state.folder));
    analyze_.root = state.root;
    analyze_.pid = state.pid;
    std::error_code ignored;
    const std::string own = analyze_.file_root + state.folder;
    if (std::filesystem::equivalent(own, folder_, ignored) ||
        (options_.folder.empty() && analyze_.file_root.empty()))
      return AnalyzeFolder(own, analyze_);
    if (absl::Status copied = CopyRunningCapture(own, folder_, state.pid); !copied.ok())
      return copied;
    return AnalyzeFolder(folder_, analyze_);
  }

  const AttachOptions& options_;
  const Target& target_;
  std::string folder_;
  bool made_folder_ = false;
  AnalyzeOptions analyze_;
  std::unique_ptr<Staging> staging_;
  std::unique_ptr<Session> session_;
  Verdict verdict_ = Verdict::kInconclusive;
  absl::Time verdict_since_;
};

}  // namespace

std::optional<absl::Duration> ParseDuration(const std::string& text) {
  absl::Duration duration;
  const bool parsed =
      absl::ParseDuration(text, &duration) || absl::ParseDuration(text + "s", &duration);
  if (!parsed || duration <= absl::ZeroDuration() || duration == absl::InfiniteDuration())
    return std::nullopt;
  return duration;
}

int AttachCommand(const AttachOptions& options) {
  if (absl::Status status = CheckVariables({}); !status.ok()) return Fail(status);
  const absl::StatusOr<std::unique_ptr<Target>> target = Target::Open(options.pid);
  if (!target.ok()) return Fail(target.status());
  const sigset_t signals = StopSignals();
  sigprocmask(SIG_BLOCK, &signals, nullptr);
  Attachment attachment(options, **target);
  const absl::StatusOr<Report> report = attachment.Run();
  attachment.RemoveEmptyFolder();
  if (!report.ok()) return Fail(report.status());
  return Emit(options.format == "json" ? RenderJson(*report)
                                       : RenderText(*report, {UseColor(STDOUT_FILENO)}));
}

}  // namespace tfleak
