#include "interpose/recording/recorder.h"

#include <malloc.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>

#include "interpose/hooks/lifetime.h"
#include "interpose/hooks/python/callbacks.h"
#include "interpose/hooks/tensorflow/install.h"
#include "interpose/keepers/search.h"
#include "interpose/probes/python/runtime.h"
#include "interpose/probes/tensorflow/objects.h"
#include "interpose/recording/blocks.h"

namespace tfleak {
namespace {

// Of each kind of stack. With every block recorded, the user has asked for the memory it takes.
constexpr size_t kMostNodes = 150000;
constexpr size_t kMostExactNodes = 8000000;
constexpr size_t kMostContexts = 80000;
constexpr size_t kMostExactContexts = 4000000;

// Between marks, points serve only a job that is killed in a long iteration.
constexpr uint64_t kPointIntervalInLoop = 100 * kMillisecond;
constexpr uint64_t kLookInterval = 100 * kMillisecond;
constexpr uint64_t kPatienceForStop = 2 * kSecond;
constexpr size_t kStackForPoint = 12 << 10;
// A short process that runs no loop never finds a descriptor of ours among its own.
constexpr uint64_t kAgeToKeepFilesOpen = 3 * kSecond;
constexpr int64_t kNotableBytes = 1 << 20;
// Filling a block of this size may be what gets the job killed, so it is written down first.
constexpr size_t kFatalBlock = 64 << 20;

size_t MostNodes(const Settings& settings) {
  return settings.sample_bytes == 0 ? kMostExactNodes : kMostNodes;
}

}  // namespace

void ActBetweenIterations(unsigned between) {
  if ((between & kTrim) != 0) malloc_trim(0);
  if ((between & kSearch) != 0) SearchForKeepers(SearchOccasion::kPassBegan);
  if ((between & kEndProcess) != 0) {
    std::fflush(stdout);
    _exit(0);
  }
}

Recorder::Recorder(const Settings& settings, const HeaderRecord& header, std::string_view file_name,
                   bool reticent)
    : settings_(settings),
      pid_(header.pid),
      notable_(!reticent),
      writer_(header, settings.folder.view(), file_name),
      python_(writer_.catalog(), MostNodes(settings)),
      native_(writer_.catalog(), MostNodes(settings)),
      budget_(settings.sample_bytes, settings.adaptive) {}

uint32_t Recorder::CurrentContext(Domain domain, const void* pool) {
  ContextRecord context{domain, python_.Current()};
  if (const uint32_t import = python_.ImportOf(context.python)) {
    context.python = import;
  } else {
    context.native = native_.Current(context.python != 0);
    labeller_.Label(context);
  }
  if (pool != nullptr) {
    const std::string_view name = PoolNameOf(pool);
    context.pool = catalog().Intern(name);
    if (IsDevicePool(name)) context.domain = Domain::kDevice;
  }
  if (catalog().Count<ContextRecord>() >=
      (settings_.sample_bytes == 0 ? kMostExactContexts : kMostContexts)) {
    if (const uint32_t known = catalog().Find(context)) return known;
    Note(NoteKind::kWarning,
         "The table of contexts filled up; later ones lack their native stack.");
    context.native = context.node = 0;
  }
  return catalog().Intern(context);
}

void Recorder::Born(uintptr_t key, size_t size, Weight weight, Domain domain, const void* pool) {
  if (phase_ != Phase::kRunning) return;
  notable_ = notable_ || python.running();
  RequestImports();
  Revive(key, {weight.bytes, static_cast<uint64_t>(SizeClass(size)), weight.variance,
               CurrentContext(domain, pool), 0});
  // Reading the clock is a fair part of recording a block when every one is recorded.
  if (settings_.sample_bytes != 0 || size > kSmallBlock || ++events_ % 64 == 0) {
    Tick(Now(), size >= kFatalBlock);
  }
}

void Recorder::RegionBorn(uintptr_t address, size_t size) {
  if (phase_ != Phase::kRunning) return;
  const uint32_t context = CurrentContext(Domain::kPoolReserve, nullptr);
  Revive(address, {0, 0, 0, context, 0});  // Weighs nothing, and makes `free` come here.
  mappings_.Add(address, size, context);
}

void Recorder::Mapped(uintptr_t address, size_t size, Domain domain) {
  if (phase_ == Phase::kRunning) mappings_.Add(address, size, CurrentContext(domain, nullptr));
}

void Recorder::Revive(uintptr_t key, Sample sample) {
  // A block may have been freed unseen, as by a library that binds straight to libc.
  if (Sample stale{}; live_samples.MayHoldAtAGlance(key) && live_samples.Remove(key, stale))
    Account(key, stale, -1);
  sample.birth = writer_.history().clock();
  if (live_samples.Insert(key, sample)) Account(key, sample, 1);
}

Sample Recorder::Died(uintptr_t key) {
  Sample sample{};
  if (!live_samples.Remove(key, sample) || phase_ > Phase::kScriptEnded) return {};
  Account(key, sample, -1);
  if (settings_.adaptive) budget_.CountDeath(sample.size_class, Now());
  return sample;
}

void Recorder::Account(uintptr_t key, const Sample& sample, int sign) {
  live_bytes_ += sign * static_cast<int64_t>(sample.bytes);
  if (sign > 0) return writer_.history().Born(sample.context, sample.weight());
  if (sample.bytes == 0) mappings_.RemoveAt(key);
  writer_.history().Died(sample.context, sample.birth, sample.weight(), this_thread.collecting);
}

BegunPass Recorder::Step(uint32_t op, bool helper_op) {
  const uint64_t now = Now();
  if (stopped_at_ != 0) return {0, now - stopped_at_ > kPatienceForStop ? kEndProcess : 0U};
  if (phase_ != Phase::kRunning) return {};
  ++steps_;
  const uint32_t stack = python_.Current();
  labeller_.BeginCall(stack);
  return BeginPasses(loops_.Step(stack, op, helper_op, now), now);
}

BegunPass Recorder::Mark(std::string_view name) {
  const uint64_t now = Now();
  if (stopped_at_ != 0) return {0, now - stopped_at_ > kPatienceForStop ? kEndProcess : 0U};
  if (phase_ != Phase::kRunning) return {};
  ++steps_;
  return BeginPasses(loops_.Mark(catalog().Intern(name), now), now);
}

BegunPass Recorder::BeginPasses(const Passes& passes, uint64_t now) {
  if (passes.count == 0 || StackRoom() - 1 < kStackForPoint) return {};
  BegunPass begun{passes.loops[passes.count - 1], 0};
  bool has_point = false;
  unsigned errands = 0;
  for (size_t i = 0; i < passes.count; ++i) {
    const LoopRecord loop = writer_.loops()[passes.loops[i] - 1];
    Pacer::Needs needs = pacer_.PassBegan(loop, loops_.TraitsOf(loop.id), live_bytes_, now);
    needs.mark |= now - last_sync_ >= kSyncInterval;
    if (needs.mark && !has_point) AddPoint(PointKind::kOrdinary, last_mark_ = now);
    has_point |= needs.mark;
    if (needs.mark) writer_.history().AddMark({loop.id, loop.passes});
    if (needs.between && settings_.trim_between) begun.between |= kTrim;
    if (needs.between && settings_.collect_between) errands |= kCollect;
    if (settings_.keepers &&
        search_schedule_.DueAtPass(loop, loops_.TraitsOf(loop.id), live_bytes_, now))
      begun.between |= kSearch;
    if (needs.collection) errands |= kCollectIfEnabled;
    if (needs.stop) {
      writer_.UpdateLoop(loop.id).passes = settings_.stop_after;
      writer_.SetEnd({EndKind::kStopped, settings_.stop_after});
      stopped_at_ = now;
      if (!RequestErrands(kStopJob)) begun.between |= kEndProcess;
      break;
    }
  }
  if (errands != 0) RequestErrands(errands);
  if (has_point && now - last_sync_ >= kSyncInterval) Sync(now, false);
  return begun;
}

void Recorder::RetractPass(uint32_t loop) {
  if (writer_.loops()[loop - 1].passes > 1 && stopped_at_ == 0) --writer_.UpdateLoop(loop).passes;
}

void Recorder::Tick(uint64_t now, bool urgent) {
  const bool in_loop = last_mark_ != 0 && now - last_mark_ < 10 * kSecond;
  const uint64_t interval = urgent ? 0 : in_loop ? kPointIntervalInLoop : kSyncInterval;
  if (now - last_point_ < interval || StackRoom() < kStackForPoint) return;
  AddPoint(PointKind::kOrdinary, now);
  Sync(now, false);
  if (settings_.keepers && search_schedule_.DueAtPoint(live_bytes_, now))
    RequestErrands(kSearchKeepers);
}

uint32_t Recorder::MeasureNow() {
  if (phase_ == Phase::kRunning) AddPoint(PointKind::kOrdinary, Now());
  return writer_.history().clock() - 1;
}

void Recorder::AddPoint(PointKind kind, uint64_t now) {
  PointRecord point{0, kind, now};
  point.steps = steps_;
  point.sample_bytes = budget_.SmallBlockMean();
  gauges_.Measure(now, mappings_, point);
  if (!KeepsFilesOpen(now)) gauges_.Close();
  writer_.history().AddPoint(point);
  budget_.Review(live_samples.size(), now);
  last_point_ = now;
  const bool look =
      !WatchesCollections() || (!TensorFlowIsSettled() && now - last_look_ >= kLookInterval);
  if (look && kind == PointKind::kOrdinary && RequestErrands(kLookAround)) last_look_ = now;
}

void Recorder::Sync(uint64_t now, bool last) {
  last_sync_ = now;
  // A vfork child shares our memory, and a raw clone has a copy of it.
  if (phase_ == Phase::kRetired || static_cast<uint32_t>(getpid()) != pid_) return;
  notable_ |= python.running() || counters.python_arena_bytes > 0 || steps_ != 0 ||
              live_bytes_ >= kNotableBytes;
  if (!notable_ && !writer_.history().WantsCoarsening()) return;
  NoteLimits();
  labeller_.ReportElements();
  const int error = writer_.Sync(last);
  if (!KeepsFilesOpen(now)) writer_.file().Rest();
  if (error == 0) return;
  phase_ = Phase::kRetired;
  SamplingBudget::StopSampling();
  failed_ = true;
  writer_.AppendLastWords(
      Text<128>().Set("Recording stopped early: ", DescribeError(error), ".").view(), {});
  writer_.file().Rest();
  gauges_.Close();
  if (!settings_.warned_of_folder) WarnOfFolder(settings_, error);
}

bool Recorder::KeepsFilesOpen(uint64_t now) const {
  return steps_ != 0 || now >= kAgeToKeepFilesOpen;
}

void Recorder::NoteLimits() {
  if (budget_.crowded())
    Note(NoteKind::kWarning,
         "So many sampled blocks were alive that sampling became coarser; the intervals allow for "
         "it.");
  if (python_.full() || native_.full())
    Note(NoteKind::kWarning, "The table of stacks filled up; later stacks are cut short.");
  if (python_.failed())
    Note(NoteKind::kWarning,
         "This Python's frames do not have the expected layout, so there are no lines or loops.");
}

void Recorder::FullCollectionEnded() {
  pacer_.FullCollectionEnded(live_bytes_);
  if (phase_ == Phase::kRunning) {
    AddPoint(PointKind::kCollected, Now());
    if (last_point_ - last_sync_ >= kSyncInterval) Sync(last_point_, false);
  }
  if (phase_ != Phase::kScriptEnded) return;
  AddPoint(PointKind::kFinalCollected, Now());
  phase_ = Phase::kDone;
  SamplingBudget::StopSampling();
  Sync(Now(), false);
}

void Recorder::ScriptEnded() {
  if (phase_ != Phase::kRunning) return;
  AddPoint(PointKind::kScriptEnd, Now());
  Sync(Now(), false);
  python_.Stop();
  if (phase_ == Phase::kRunning) phase_ = Phase::kScriptEnded;
}

void Recorder::SampleFinely(bool on) {
  if (phase_ == Phase::kRunning) budget_.KeepFine(on);
}

bool Recorder::Flush() {
  if (phase_ == Phase::kRunning) AddPoint(PointKind::kOrdinary, Now());
  Sync(Now(), false);
  return writer_.file().exists();
}

bool Recorder::End(EndRecord end) {
  if (stopped_at_ == 0) writer_.SetEnd(end);
  // `_exit` and exec may come from a signal handler that has interrupted the allocator.
  const ScopedValue may_lock(gauges_.may_ask_allocator, false);
  // Most children of a fork run another program at once, and are nothing in themselves.
  if (end.kind != EndKind::kExit && end.kind != EndKind::kInterrupted && !writer_.file().exists())
    return false;
  // What an interpreter frees as it is torn down says nothing of the program.
  const bool torn_down = !python.version.empty() && !python.running();
  if (phase_ <= Phase::kScriptEnded) {
    AddPoint(
        phase_ == Phase::kScriptEnded || torn_down ? PointKind::kTornDown : PointKind::kOrdinary,
        Now());
  }
  Sync(Now(), true);
  if (failed_) writer_.AppendLastWords("", end);
  return writer_.file().exists();
}

void Recorder::Retire() {
  phase_ = Phase::kRetired;
  SamplingBudget::StopSampling();
  writer_.file().Unlock();
  CloseFiles();
}

void Recorder::CloseFiles() {
  writer_.file().Close();
  gauges_.Close();
}

}  // namespace tfleak
