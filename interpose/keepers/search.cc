#include "interpose/keepers/search.h"

#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <climits>
#include <ctime>

#include "capture/searches/records.h"
#include "interpose/keepers/memory_room.h"
#include "interpose/keepers/python_objects.h"
#include "interpose/keepers/searcher.h"
#include "interpose/probes/allocator.h"
#include "interpose/probes/python/runtime.h"
#include "interpose/recording/recorder.h"

namespace tfleak {
namespace {

constexpr uint64_t kMostWait = 30 * kSecond;
constexpr size_t kStackNeeded = 24 << 10;

void NoteNoKeepers(Recorder& recorder, std::string_view why, std::string_view detail = "") {
  recorder.Note(NoteKind::kNoKeepers, Text<256>().Set(why, detail, ".").view());
}

std::string_view Explain(SearchOutcome outcome) {
  switch (outcome) {
    case SearchOutcome::kTimedOut:
      return "A search for keepers was stopped at its time limit";
    case SearchOutcome::kKilled:
      return "A search for keepers was killed, by the job or perhaps by the kernel for its memory";
    case SearchOutcome::kLowOnMemory:
      return "A search for keepers was given up, as the job was too near its memory limit";
    case SearchOutcome::kNoProc:
      return "The search for keepers needs /proc, and could not read it";
    case SearchOutcome::kCannotWrite:
      return "A search for keepers could not write its file in the capture folder";
    default:
      return "A search for keepers crashed; the job was not affected";
  }
}

// Returns whether any search still runs.
bool Reap(Recorder& recorder, bool kill) {
  bool is_running = false;
  for (SearchSchedule::Searcher& searcher : recorder.search_schedule().searchers()) {
    if (searcher.id == 0) continue;
    std::optional<SearchOutcome> outcome = ReapSearcher(searcher.id);
    if (!outcome && kill) {
      KillSearcher(searcher.id);
      outcome = SearchOutcome::kTimedOut;
    }
    if (outcome && *outcome != SearchOutcome::kDone && !searcher.is_abandoned)
      NoteNoKeepers(recorder, Explain(*outcome));
    if (outcome) searcher = {};
    is_running |= !outcome;
  }
  return is_running;
}

// A job that lists its children, as psutil does, may wait until a search is gone. Meanwhile it
// begins no pass at which it would reap that.
void ReapForJob() {
  const RecorderLock recorder(RecorderLock::kDoNotWait);
  if (recorder && !Reap(*recorder.get(), false)) recorder->output().SetChore(nullptr);
}

struct Footprint {
  uint64_t anonymous;
  uint64_t page_tables;  // What a copy has to duplicate, and so what its pause depends on.
};

Footprint ReadFootprint() {
  char buffer[2048];
  const std::string_view status = ReadFile("/proc/self/status", buffer, sizeof buffer);
  std::string_view anonymous = After(status, "RssAnon:");
  std::string_view page_tables = After(status, "VmPTE:");
  return {TakeNumber(anonymous) * 1024, TakeNumber(page_tables) * 1024};
}

bool IsWanted(Recorder& recorder, SearchOccasion occasion) {
  SearchSchedule& schedule = recorder.search_schedule();
  switch (occasion) {
    case SearchOccasion::kPassBegan:
      return schedule.TakeRequest();
    case SearchOccasion::kPendingCall:
      if (recorder.InImporter()) schedule.NoteImport();
      return schedule.TakeRequest();
    case SearchOccasion::kScriptEnd:
      return schedule.DueAtEnd(recorder.BytesToSearch());
    case SearchOccasion::kOutOfMemory:
      return schedule.DueAtFailure();
    case SearchOccasion::kFlush:
      return schedule.DueAtFlush(recorder.BytesToSearch());
  }
  return false;
}

// With the lock held, so that the copy finds the table of samples whole.
void Start(Recorder& recorder, SearchOccasion occasion, bool has_python) {
  SearchSchedule& schedule = recorder.search_schedule();
  const bool is_working =
      occasion == SearchOccasion::kPassBegan || occasion == SearchOccasion::kPendingCall;
  SearchSchedule::Searcher* const slot = schedule.FreeSearcher(is_working);
  if (slot == nullptr) return;
  const Footprint footprint = ReadFootprint();
  // The search needs tables of its own, and the job a copy of each page that it writes meanwhile.
  if (MemoryRoom() < kLeastMemoryRoom + footprint.page_tables + footprint.anonymous / 8) {
    return NoteNoKeepers(recorder, Explain(SearchOutcome::kLowOnMemory));
  }
  if (is_working && !schedule.MayPause(footprint.page_tables)) {
    return NoteNoKeepers(recorder,
                         "The job was too large to copy in a pause of 0.2 s, so from then on "
                         "keepers were searched for only at its end");
  }
  if (AllocatorName() != "glibc" && AllocatorName() != "tcmalloc") {
    NoteNoKeepers(
        recorder,
        "Keepers are followed into native memory only under glibc and tcmalloc, not under ",
        AllocatorName());
  }
  recorder.Note(NoteKind::kSearchBegun, "");
  if (!recorder.Flush()) return;
  if (SearchSchedule::Searcher* const old = is_working ? schedule.SearcherToAbandon() : nullptr) {
    old->is_abandoned = true;
    if (!AbandonSearcher(old->id)) *old = {};
  }
  std::string_view stem = recorder.writer().file().path();
  stem.remove_suffix(kCaptureExtension.size());
  Text<PATH_MAX> path;
  path.Set(stem, ".", FileOfSearch(schedule.searches()), kSearchExtension);
  const uint32_t clock = recorder.writer().history().clock() - 1;
  const uint64_t began = MonotonicNanos();
  const uint64_t cpu_before = ThreadCpuNanos();
  const pid_t searcher = StartSearcher({path.c_str(), clock, has_python, &recorder});
  if (searcher < 0) {
    return NoteNoKeepers(recorder,
                         "No process could be made to search for keepers: ", DescribeError(errno));
  }
  recorder.output().SetChore(ReapForJob);
  schedule.Began(*slot, searcher,
                 {MonotonicNanos() - began, ThreadCpuNanos() - cpu_before, footprint.page_tables},
                 recorder.BytesToSearch());
}

void SearchIfWanted(SearchOccasion occasion) {
  const bool has_python = !python.version.empty();
  // Only Python's own threads may wait for the GIL. The request stands until one of them comes.
  if (has_python && (!python.running() || (python.this_thread_state != nullptr &&
                                           python.this_thread_state() == nullptr))) {
    return;
  }
  {
    const RecorderLock recorder;
    if (!recorder || !recorder->settings().keepers || recorder->failed()) return;
    Reap(*recorder.get(), false);
    if (!IsWanted(*recorder.get(), occasion)) return;
    // Taking the GIL below could deadlock, and the search starts from one interpreter's roots.
    if (HasSubinterpreter()) {
      return NoteNoKeepers(*recorder.get(),
                           "Keepers are not searched for while the job has a subinterpreter");
    }
  }
  if (has_python && !BindPythonApi()) {
    if (const RecorderLock recorder; recorder) {
      NoteNoKeepers(*recorder.get(), "The search for keepers does not know this build of Python");
    }
    return;
  }
  const int gil = has_python ? python_api.take_gil() : 0;
  if (const RecorderLock recorder; recorder) Start(*recorder.get(), occasion, has_python);
  if (has_python) python_api.release_gil(gil);
}

}  // namespace

void SearchForKeepers(SearchOccasion occasion) {
  const int error = errno;
  if (StackRoom() - 1 >= kStackNeeded) SearchIfWanted(occasion);
  if (occasion == SearchOccasion::kFlush) FinishKeeperSearches();
  errno = error;
}

void FinishKeeperSearches() {
  const int error = errno;
  for (const uint64_t deadline = MonotonicNanos() + kMostWait;;) {
    {
      const RecorderLock recorder;
      if (!recorder || !Reap(*recorder.get(), MonotonicNanos() > deadline)) break;
    }
    const timespec nap{0, 2 * kMillisecond};
    syscall(SYS_nanosleep, &nap, nullptr);
  }
  errno = error;
}

}  // namespace tfleak
