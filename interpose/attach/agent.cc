// The thread that `tfleak attach` starts in a running job. It loads this library, puts the hooks
// in, records until the command says stop or falls silent, and takes the hooks out again.

#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <ctime>

#include "interpose/attach/late_hooks.h"
#include "interpose/attach/mailbox.h"
#include "interpose/hooks/lifetime.h"
#include "interpose/hooks/python/api.h"
#include "interpose/hooks/python/callbacks.h"
#include "interpose/hooks/tensorflow/install.h"
#include "interpose/keepers/search.h"
#include "interpose/probes/allocator.h"
#include "interpose/probes/python/runtime.h"
#include "interpose/recording/blocks.h"
#include "interpose/recording/recorder.h"
#include "interpose/system/agent_thread.h"
#include "interpose/system/cluster.h"

namespace tfleak {
namespace {

constexpr int kNapMilliseconds = 10;
constexpr int kNapsBetweenLooks = 25;
constexpr int kPatienceNaps = kHeartbeatPatienceMilliseconds / kNapMilliseconds;

bool loaded_by_agent;
std::atomic<bool> has_agent;

// Waits are counted in naps, so that a job that was suspended does not run out of patience.
void Nap(int naps = 1) {
  const timespec nap{0, kNapMilliseconds * kMillisecond};
  while (naps-- > 0) nanosleep(&nap, nullptr);
}

template <size_t kSize>
void Copy(std::string_view text, char (&field)[kSize]) {
  field[text.copy(field, kSize - 1)] = '\0';
}

void Tell(Mailbox& mailbox, AgentState state, std::string_view message = "") {
  Copy(message, mailbox.message);
  __atomic_store(&mailbox.state, &state, __ATOMIC_RELEASE);
}

bool HasInterpreter() { return python.running() && py::IsBound(); }

void WithGil(void (*work)()) {
  if (!HasInterpreter()) return;
  const int state = py::api.take_gil();
  work();
  py::api.restore_gil(state);
}

// The search needs a thread that Python knows, but must not hold the GIL while it waits.
void SearchAndWait() {
  if (!HasInterpreter()) return SearchForKeepers(SearchOccasion::kFlush);
  WithGil([] {
    void* (*release)() = nullptr;
    void (*resume)(void* thread) = nullptr;
    if (!Bind(release, RTLD_DEFAULT, "PyEval_SaveThread") ||
        !Bind(resume, RTLD_DEFAULT, "PyEval_RestoreThread")) {
      return;
    }
    void* const thread = release();
    SearchForKeepers(SearchOccasion::kFlush);
    resume(thread);
  });
}

void FlushOwnRecording(Mailbox& mailbox) {
  SearchAndWait();
  const RecorderLock recorder;
  if (!recorder || !recorder->Flush())
    return Tell(mailbox, AgentState::kRefused, "it has libtfleak.so, but its recording has ended");
  Copy(recorder->settings().folder.view(), mailbox.folder);
  Copy(recorder->settings().root.view(), mailbox.root);
  mailbox.pid = getpid();
  Tell(mailbox, AgentState::kFlushed);
}

// A child has no agent to end its recording, so it gets none. This runs before the recorder's own
// handler, which then finds nothing to carry on.
void StopInChild() {
  if (!has_agent.exchange(false)) return;
  Recorder* const inherited = CurrentRecorder();
  ResetRecorderLock();
  SetRecorder(nullptr);
  live_samples.Reset();
  if (inherited != nullptr) inherited->CloseFiles();
}

bool Begin(const Mailbox& mailbox) {
  const Cluster cluster = FindCluster();
  Settings settings;
  settings.folder.Set(mailbox.folder);
  settings.root.Set(mailbox.root);
  settings.run.Set(mailbox.root);
  settings.rank.Set(cluster.rank.view());
  settings.warned_of_folder = true;  // The job's standard error is its own.
  settings.adaptive = mailbox.sample_bytes < 0;
  if (!settings.adaptive) settings.sample_bytes = mailbox.sample_bytes;
  settings.keepers = mailbox.keepers != 0;
  // All hooks are in before anything is recorded, so no block is seen born and not seen freed.
  HookNewModules();
  HookRunningTensorFlow();
  if (!BeginRecording(settings)) return false;
  DescribeTensorFlow();
  if (const RecorderLock recorder; recorder) {
    recorder->Note(
        NoteKind::kAttached,
        "tfleak was attached to the running job, so it saw only what was made after that.");
    recorder->Flush();
  }
  WithGil(InstallPythonCallbacks);
  return true;
}

// Returns whether the command is still there.
bool RecordUntilToldToStop(const Mailbox& mailbox) {
  uint32_t heartbeat = 0;
  for (int naps = 1, silent = 0; __atomic_load_n(&mailbox.stop, __ATOMIC_RELAXED) == 0; ++naps) {
    const uint32_t now = __atomic_load_n(&mailbox.heartbeat, __ATOMIC_RELAXED);
    silent = now == heartbeat ? silent + 1 : 0;
    heartbeat = now;
    if (silent > kPatienceNaps) return false;
    if (naps % kNapsBetweenLooks == 0) {
      HookNewModules();
      LookForTensorFlow();
    }
    Nap();
  }
  return true;
}

// The job may go on for weeks. Threads that were in a hook as the recording ended may still read
// the recorder's own fields, so its address stays valid, and reads as zeros.
void ReleaseMemoryOf(Recorder* recorder) {
  constexpr int kGraceNaps = 100;
  Nap(kGraceNaps);
  recorder->~Recorder();
  madvise(static_cast<void*>(recorder), sizeof(Recorder), MADV_DONTNEED);
  AddOwnBytes(-static_cast<int64_t>(sizeof(Recorder)));
}

void RecordRunningJob(Mailbox& mailbox) {
  // The agent of a command that was killed may still be winding up.
  for (int naps = 0; has_agent.exchange(true); ++naps) {
    if (naps == 2 * kPatienceNaps)
      return Tell(mailbox, AgentState::kRefused, "another `tfleak attach` is recording it");
    Nap();
  }
  const bool begun = Begin(mailbox);
  Recorder* const recorder = CurrentRecorder();
  if (begun) {
    Tell(mailbox, AgentState::kRecording);
    if (RecordUntilToldToStop(mailbox)) SearchAndWait();
  }
  const bool failed = recorder != nullptr && recorder->failed();
  const bool ended = EndRecording({EndKind::kDetached});
  UnhookTensorFlow();
  UnhookModules();
  WithGil(RemovePythonCallbacks);
  has_agent = false;
  Tell(mailbox, begun && !failed ? AgentState::kDetached : AgentState::kRefused,
       begun ? "it could not write the capture; choose another folder with -o"
             : "it is exiting, or has no memory left");
  if (ended) ReleaseMemoryOf(recorder);
}

__attribute__((constructor)) void OnLoad() {
  static_assert(kAgentThread == kAgentThreadName);
  loaded_by_agent = OnAgentThread();
  if (!loaded_by_agent) return;
  AdoptRunningAllocator();
  pthread_atfork(nullptr, nullptr, StopInChild);
}

}  // namespace
}  // namespace tfleak

// NOLINTNEXTLINE(readability-identifier-naming): the C interface.
extern "C" TFLEAK_EXPORT void tfleak_attach_1(tfleak::Mailbox* mailbox) {
  if (tfleak::loaded_by_agent) return tfleak::RecordRunningJob(*mailbox);
  tfleak::FlushOwnRecording(*mailbox);
}
