#include "interpose/hooks/lifetime.h"

#include <pthread.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstdlib>
#include <new>

#include "capture/variables.h"
#include "interpose/hooks/between_passes.h"
#include "interpose/hooks/python/callbacks.h"
#include "interpose/hooks/python/pymalloc.h"
#include "interpose/hooks/python/stop.h"
#include "interpose/hooks/summary.h"
#include "interpose/hooks/tensorflow/install.h"
#include "interpose/keepers/search.h"
#include "interpose/probes/allocator.h"
#include "interpose/probes/python/runtime.h"
#include "interpose/recording/blocks.h"
#include "interpose/recording/pending_calls.h"
#include "interpose/recording/recorder.h"
#include "interpose/system/agent_thread.h"
#include "interpose/system/process_tree.h"

namespace tfleak {
namespace {

std::atomic<bool> started;
std::atomic<bool> finished;
Settings settings;
HeaderRecord header;
utsname machine;
char directory[PATH_MAX];
char command[8192];
char library_folder[PATH_MAX];
Text<PATH_MAX> viewer;
bool has_libunwind;
bool is_command;

Text<PATH_MAX> BesideLibrary(std::string_view name) {
  return Text<PATH_MAX>().Set(library_folder, "/", name);
}

void FindLibraryFolder() {
  Dl_info self{};
  if (dladdr(&started, &self) == 0 || realpath(self.dli_fname, library_folder) == nullptr) return;
  library_folder[std::string_view(library_folder).rfind('/')] = '\0';
  viewer = BesideLibrary("../bin/tfleak");
}

void NoteWhatIsMissing(Recorder& recorder) {
  Text<600> text;
  if (!AllocatorInFront().empty()) {
    text.Set(AllocatorInFront(),
             " comes before libtfleak.so and hides malloc from it. Put libtfleak.so first: "
             "LD_PRELOAD=\"libtfleak.so ",
             AllocatorInFront(), "\"");
    recorder.Note(NoteKind::kBlindSpot, text.view());
    if (settings.topmost) Warn(text.view());
  }
  if (!python.version.empty() && python.layout == nullptr) {
    text.Set("This build of Python ", python.version,
             " is unknown to tfleak, so its lines, loops and small objects are not seen.");
    recorder.Note(NoteKind::kBlindSpot, text.view());
  }
  if (!has_libunwind) {
    recorder.Note(NoteKind::kWarning,
                  "libtfleak_unwind.so is not beside libtfleak.so, so there are no native stacks.");
  }
}

void MakeRecorder(bool reticent) {
  header.pid = getpid();
  header.parent_pid = getppid();
  header.start_unix_nanos = UnixNanos();
  Text<128> name;
  name.Set(Before(header.host, '/'), "-", header.pid, "-",
           Hex{static_cast<uint32_t>(RandomSeed() >> 8)}, ".tfleak");
  void* memory = MapPages(sizeof(Recorder));
  if (memory == nullptr) return;
  AddOwnBytes(sizeof(Recorder));
  auto* recorder = new (memory) Recorder(settings, header, name.view(), reticent);
  NoteWhatIsMissing(*recorder);
  SetRecorder(recorder);
}

// The parent's recorder stays where it is, untouched and so shared: another thread may have been
// changing it. The blocks that the child inherits are not its growth.
void RestartInChild() {
  Recorder* inherited = CurrentRecorder();
  ResetRecorderLock();
  this_thread.is_main = 1;
  ForgetStop();
  SamplingBudget::StopSampling();
  if (inherited == nullptr || finished || this_thread.busy) return;
  const int error = errno;
  inherited->CloseFiles();
  live_samples.Reset();
  this_thread.sampler = {};
  this_thread.labels = {};
  this_thread.loop = {};
  settings.topmost = false;
  settings.warned_of_folder |= inherited->failed();
  MakeRecorder(true);
  errno = error;
}

// Python warns of a fork in a process with two threads, so ours leaves one that has no others.
void PrepareFork() {
  Recorder* running = CurrentRecorder();
  if (running == nullptr || !running->output().has_thread() || StatusOf(getpid()).threads > 2)
    return;
  if (const RecorderLock recorder; recorder) recorder->output().StopThread();
}

// What all recordings of the process share.
void PrepareProcess() {
  FindLibraryFolder();
  if (settings.tcmalloc && !SwitchToTcmalloc(BesideLibrary("libtcmalloc_minimal.so").c_str())) {
    Warn(kAllocatorVariable, "=tcmalloc is ignored: libtcmalloc_minimal.so is not in ",
         library_folder);
  }
  IdentifyAllocator();
  has_libunwind = LoadLibunwind(BesideLibrary("libtfleak_unwind.so").c_str());
  if (FindPython()) {
    if (!python.running()) WrapPymalloc();
    PreparePythonCallbacks(settings.stop_after != 0);
  }
  pthread_atfork(PrepareFork, nullptr, RestartInChild);
  on_exit(
      [](int status, void*) {
        FinishRecording({EndKind::kExit, status & 255U}, true);
      },
      nullptr);
}

void FillHeader() {
  uname(&machine);
  header.host = machine.nodename;
  header.run = settings.run.view();
  header.root = settings.root.view();
  header.rank = settings.rank.view();
  header.directory = getcwd(directory, sizeof directory) != nullptr ? directory : "";
  header.command = ReadFile("/proc/self/cmdline", command, sizeof command);
  header.allocator = AllocatorName();
  header.python_version = python.version;
  header.sample_bytes = settings.sample_bytes;
  header.memory_limit = MemoryLimit();
}

__attribute__((constructor)) void OnLoad() {
  if (OnAgentThread()) return;  // The agent begins the recording itself.
  std::string_view command_pid = Variable(kCommandPidVariable);
  is_command = TakeNumber(command_pid) == static_cast<uint64_t>(getpid());
  const void* interpreter = nullptr;
  if (is_command || Bind(interpreter, RTLD_DEFAULT, "Py_IsInitialized")) StartRecording();
  LookForTensorFlow();
}

}  // namespace

void StartRecording() {
  if (started.exchange(true)) return;
  ReadSettings(settings);
  PrepareProcess();
  FillHeader();
  // A program such as a debugger may link Python and never start it.
  MakeRecorder(!is_command);
}

bool BeginRecording(const Settings& wanted) {
  if (CurrentRecorder() != nullptr || finished) return false;
  settings = wanted;
  settings.tcmalloc = false;
  if (!started.exchange(true)) PrepareProcess();
  FillHeader();
  MakeRecorder(false);
  RequestSetup(kInstallCallbacks);
  return CurrentRecorder() != nullptr;
}

bool EndRecording(EndRecord end) {
  FinishKeeperSearches();
  const RecorderLock recorder;
  if (!recorder) return false;
  const bool has_capture = recorder->End(end);
  recorder->Retire();
  live_samples.Reset();
  SetRecorder(nullptr);
  return has_capture;
}

void FinishRecording(EndRecord end, bool may_flush) {
  if (header.pid != static_cast<uint32_t>(getpid()) || finished.exchange(true)) return;
  const bool resumed = CurrentRecorder() != nullptr && CurrentRecorder()->resumed();
  if (EndRecording(end) && settings.topmost) PrintSummary(viewer.c_str(), settings);
  if (!resumed) PassStopOnAtExit(end, settings, may_flush);
}

void NoteExec(EndKind kind) {
  if (header.pid != static_cast<uint32_t>(getpid())) return;
  FinishKeeperSearches();
  if (const RecorderLock recorder; recorder) recorder->End({kind, 0});
}

}  // namespace tfleak

extern "C" {

// NOLINTNEXTLINE(readability-identifier-naming): the C interface.
TFLEAK_EXPORT void tfleak_step(const char* loop_name) {
  tfleak::BegunPass begun{};
  if (const tfleak::RecorderLock recorder; recorder)
    begun = recorder->Mark(loop_name == nullptr ? "" : loop_name);
  if (begun.between != 0) tfleak::ActBetweenIterations(begun.between);
}

// NOLINTNEXTLINE(readability-identifier-naming): the C interface.
TFLEAK_EXPORT const char* tfleak_flush() {
  tfleak::SearchForKeepers(tfleak::SearchOccasion::kFlush);
  const tfleak::RecorderLock recorder;
  return recorder && recorder->Flush() ? tfleak::settings.folder.c_str() : nullptr;
}

// NOLINTNEXTLINE(readability-identifier-naming): the C interface.
TFLEAK_EXPORT void tfleak_sample_finely(int on) {
  if (const tfleak::RecorderLock recorder; recorder) recorder->SampleFinely(on != 0);
}
}
