#include "interpose/recording/recorder.h"

#include <unistd.h>

#include <utility>

#include "capture/hot_path.h"
#include "interpose/probes/python/runtime.h"
#include "interpose/recording/blocks.h"
#include "interpose/recording/pending_calls.h"

namespace tfleak {
namespace {

// Of each kind of stack. Importing Transformers and tracing one small model takes 170,000. With
// every block recorded, the user has asked for the memory it takes.
constexpr size_t kMostNodes = 500000;
constexpr size_t kMostExactNodes = 8000000;

// A job that grows this fast may be about to be killed, so its capture is kept closer behind it.
constexpr int64_t kGrowthToSync = 16 << 20;
constexpr uint64_t kLookInterval = 100 * kMillisecond;
constexpr size_t kStackForPoint = 12 << 10;
// A short process that runs no loop never finds a descriptor of ours among its own.
constexpr uint64_t kAgeToKeepFilesOpen = 3 * kSecond;
constexpr int64_t kNotableBytes = 1 << 20;
constexpr uint64_t kNotableExtrapolation = 32 << 20;
// Filling a block of this size may be what gets the job killed, so it is written down first.
constexpr size_t kFatalBlock = 64 << 20;

bool IsHelper(std::string_view op) {
  return op == "_EagerConst" || op == "ReadVariableOp" || op == "Cast";
}

// One that stands for itself alone, so that its weight is its size.
bool IsLargeBlock(const Sample& sample) {
  return sample.bytes >= UntouchedPages::kLeastBlock && sample.variance == 0;
}

size_t MostNodes(const Settings& settings) {
  return settings.sample_bytes == 0 ? kMostExactNodes : kMostNodes;
}

}  // namespace

Recorder::Recorder(const Settings& settings, const HeaderRecord& header, std::string_view file_name,
                   bool reticent)
    : settings_(settings),
      pid_(header.pid),
      notable_(!reticent),
      writer_(header, settings_.folder.view(), file_name),
      python_(writer_.catalog(), MostNodes(settings)),
      native_(writer_.catalog(), MostNodes(settings)),
      contexts_(writer_, python_, native_, labeller_, settings.sample_bytes == 0),
      budget_(settings.sample_bytes, settings.adaptive) {}

uint32_t Recorder::CurrentContext(Domain domain, const Pool* pool) {
  return contexts_.IdOf(ReadOrigin(domain, pool, CurrentRegisters()));
}

// A thread's stack may be too small for an origin, so it goes where the next newborn's will.
const Origin& Recorder::ReadOrigin(Domain domain, const Pool* pool, const Registers& start) {
  if (TFLEAK_RARELY(newborns_.full())) NameNewborns();
  contexts_.Read(domain, pool, start, newborns_.Next());
  return newborns_.Next();
}

void Recorder::NameNewborns() {
  newborns_.Drain([&](uintptr_t key, const Origin& origin) {
    Sample* const sample = live_samples.Find(key);
    if (sample == nullptr) return;
    sample->context = contexts_.IdOf(origin);
    writer_.history().Born(sample->context, sample->weight());
    if (IsLargeBlock(*sample)) FollowUntouched(key, *sample);
  });
}

void Recorder::FollowUntouched(uintptr_t block, const Sample& sample) {
  auto context = catalog().Get<ContextRecord>(sample.context);
  if (context.domain != Domain::kHeap || !untouched_.MayHaveSome(block, sample.bytes)) return;
  context.domain = Domain::kUntouched;
  untouched_.Add(block, sample.bytes, contexts_.Intern(context));
}

TFLEAK_HOT void Recorder::Born(uintptr_t key, size_t size, Weight weight, Domain domain,
                               const Pool* pool, const Registers& start) {
  if (phase_ != Phase::kRunning) return;
  live_samples.Prefetch(key);
  notable_ = notable_ || python.running();
  RequestSetup(kImportModules | kListenForStop | kHookArrow);
  if (points_off_main_ != 0 && RequestSetup(kInstallCallbacks)) --points_off_main_;
  ReadOrigin(domain, pool, start);
  AddSample(key, {weight.bytes, SizeClass(size), weight.variance, newborns_.Add(key), 0});
  // Reading the clock is a fair part of recording a block when every one is recorded.
  const bool on_device = pool != nullptr && pool->kind == PoolKind::kDevice;
  const bool stands_out =
      on_device ? size >= kNotableBytes : settings_.sample_bytes != 0 || size > kSmallBlock;
  if (stands_out || ++events_ % 64 == 0) Tick(Now(), size >= kFatalBlock && !on_device);
}

void Recorder::BornInArena(uintptr_t address, size_t size, Weight weight, std::string_view pool) {
  if (phase_ != Phase::kRunning) return;
  auto context = catalog().Get<ContextRecord>(CurrentContext(Domain::kPool, nullptr));
  context.pool = catalog().Intern(pool);
  AddSample(address | 1,
            {weight.bytes, SizeClass(size), weight.variance, contexts_.Intern(context), 0});
  // The allocator maps its first arena before it can be hooked.
  auto arena = catalog().Get<ContextRecord>(mappings_.ContextAt(address));
  if (arena.domain == Domain::kMapping) {
    arena.domain = Domain::kPoolReserve;
    mappings_.Relabel(address, contexts_.Intern(arena));
  }
  Tick(Now(), size >= kFatalBlock);
}

void Recorder::RegionBorn(uintptr_t address, size_t size) {
  if (phase_ != Phase::kRunning) return;
  const uint32_t context = CurrentContext(Domain::kPoolReserve, nullptr);
  AddSample(address, {0, 0, 0, context, 0});  // Weighs nothing, and makes `free` come here.
  mappings_.Add(address, size, context);
}

void Recorder::Mapped(uintptr_t address, size_t size, Domain domain, bool is_file) {
  if (phase_ == Phase::kRunning)
    mappings_.Add(address, size, CurrentContext(domain, nullptr), is_file);
}

void Recorder::Revive(uintptr_t key, Sample sample) {
  if (Newborns::IsTicket(sample.context))
    sample.context = CurrentContext(DomainOf(sample.context), nullptr);
  AddSample(key, sample);
}

void Recorder::AddSample(uintptr_t key, Sample sample) {
  // A block may have been freed unseen, as by a library that binds straight to libc.
  if (Sample stale{}; live_samples.MayHoldAtAGlance(key) && live_samples.Remove(key, stale))
    Account(key, stale, -1);
  sample.birth = writer_.history().clock();
  if (live_samples.Insert(key, sample)) return Account(key, sample, 1);
  if (Newborns::IsTicket(sample.context)) newborns_.Remove(sample.context);
}

TFLEAK_HOT Sample Recorder::Died(uintptr_t key) {
  Sample sample{};
  if (!live_samples.Remove(key, sample) || phase_ > Phase::kScriptEnded) return {};
  Account(key, sample, -1);
  return sample;
}

void Recorder::Account(uintptr_t key, const Sample& sample, int sign) {
  live_bytes_ += sign * static_cast<int64_t>(sample.bytes);
  const Domain domain = DomainOf(sample.context);
  if (domain == Domain::kHeap || domain == Domain::kPythonLarge)
    gauges_.free_memory().Count(sample.weight(), sign);
  // A device's blocks are not sampled, so they must not make the host's sampling coarser.
  if (domain != Domain::kDevice && sign > 0) budget_.CountBirth(sample.size_class, last_event_);
  if (domain != Domain::kDevice && sign < 0) budget_.CountDeath(sample.size_class);
  if (TFLEAK_RARELY(sign < 0 && sample.bytes == 0)) mappings_.RemoveAt(key);
  if (Newborns::IsTicket(sample.context)) {
    if (sign < 0) newborns_.Remove(sample.context);
    return;
  }
  if (sign > 0) return writer_.history().Born(sample.context, sample.weight());
  if (TFLEAK_RARELY(sample.birth < loop_began_)) CountOlderDeath(sample);
  if (TFLEAK_RARELY(IsLargeBlock(sample))) untouched_.Remove(key);
  writer_.history().Died(sample.context, sample.birth, sample.weight(), this_thread.collecting);
}

// What the job lets go from before a loop must not hide what the loop keeps. But a tf.data buffer
// replaces its first elements in any job.
void Recorder::CountOlderDeath(const Sample& sample) {
  if (catalog().Get<ContextRecord>(sample.context).stage == 0)
    older_bytes_freed_ += static_cast<int64_t>(sample.bytes);
}

TFLEAK_HOT BegunPass Recorder::Step(std::string_view op) {
  if (TFLEAK_RARELY(phase_ != Phase::kRunning)) return {};
  ++steps_;
  const uint64_t call = loops_.HashCall(op);
  const QuietCall* const quiet = loops_.StepQuietly(call);
  if (quiet == nullptr) return StepWithStack(call, op);
  this_thread.labels.step_op = quiet->op;
  labeller_.BeginCall(quiet->stack);
  return {};
}

TFLEAK_HOT BegunPass Recorder::StepWithStack(uint64_t call, std::string_view op) {
  const uint64_t now = Now();
  const uint32_t op_id = this_thread.labels.step_op = catalog().Intern(op);
  const uint32_t stack = python_.Current();
  labeller_.BeginCall(stack);
  const Passes passes = loops_.Step(call, stack, op_id, IsHelper(op), now);
  BegunPass begun = passes.count == 0 ? BegunPass{} : BeginPasses(passes, now);
  if (!std::exchange(wanted_thread_, true)) begun.between |= kStartThread;
  return begun;
}

BegunPass Recorder::Mark(std::string_view name) {
  if (phase_ != Phase::kRunning) return {};
  const uint64_t now = Now();
  ++steps_;
  return BeginPasses(loops_.Mark(catalog().Intern(name), now), now);
}

BegunPass Recorder::BeginPasses(const Passes& passes, uint64_t now) {
  if (passes.count == 0 || StackRoom() - 1 < kStackForPoint) return {};
  BegunPass begun{passes.loops[passes.count - 1], 0};
  bool sync_is_due = GrewFast(now);
  MarkRecord marks[Passes::kMost];
  size_t mark_count = 0;
  bool routine = !sync_is_due;
  for (size_t i = 0; i < passes.count; ++i) {
    const LoopRecord loop = writer_.loops()[passes.loops[i] - 1];
    const LoopTraits traits = loops_.TraitsOf(loop.id);
    const MarkSchedule::Decision decision = mark_schedule_.PassBegan(loop, traits, now, last_sync_);
    sync_is_due |= decision.sync;
    if (traits.drives_job && loop.passes == 1) loop_began_ = writer_.history().clock() + 1;
    const unsigned stop = (begun.between & kStop) != 0 ? 0 : CountTowardsStop(loop, traits);
    begun.between |= stop;
    if (decision.mark || sync_is_due || stop != 0) {
      marks[mark_count++] = {loop.id, loop.passes};
      routine &= decision.routine && stop == 0;
    }
    if (decision.between && settings_.trim_between) begun.between |= kTrim;
    if (decision.between && settings_.collect_between) RequestPendingWork(kCollectGarbage);
    if (search_schedule_.AsksForLastPass(loop, traits))
      search_schedule_.ExpectLastPass(loop, running_loops_.PassesLeft(loop));
    if (settings_.keepers && search_schedule_.DueAtPass(loop, traits, BytesToSearch(), now))
      begun.between |= kSearch;
  }
  if (mark_count != 0) AddPoint(PointKind::kOrdinary, last_mark_ = now, routine);
  for (size_t i = 0; i < mark_count; ++i) writer_.history().AddMark(marks[i]);
  if (mark_count != 0 && settings_.adaptive && !writer_.history().points().empty()) {
    const PointRecord& point = writer_.history().points().back();
    growth_watch_.Observe(now, live_bytes_,
                          static_cast<int64_t>(point.rss - point.file_rss - point.own));
    budget_.SetGrowth(growth_watch_.Growth());
  }
  if (sync_is_due) Sync(now);
  if (output_.disk_is_slow() && !output_.has_thread()) begun.between |= kStartThread;
  return begun;
}

unsigned Recorder::CountTowardsStop(const LoopRecord& loop, LoopTraits traits) {
  if (settings_.stop_after == 0) return 0;
  resumed_ |= caught_stop_ && loop.id == stop_rule_.counted();
  // Loops that clean up after the stop must run to their ends.
  if (stopped_ && loop.id != stop_rule_.counted()) return 0;
  const StopRule::Pass pass{writer_.loops().begin(), loop.id, traits.drives_job, OnMainThread(),
                            counters.updates};
  const StopRule::Decision decision = stop_rule_.PassBegan(pass, running_loops_);
  if (decision == StopRule::kLeaveToOuterLoop) {
    Warn("--stop-after counts the loop around ", running_loops_.Describe(loop).view(),
         "; add --loop ", running_loops_.Describe(loop).view(), " to count that one instead");
  }
  if (decision == StopRule::kStopUnlessWriting) return kStop | kSpareOpenFiles;
  return decision == StopRule::kStop ? kStop : 0U;
}

void Recorder::Stopped() {
  if (phase_ != Phase::kRunning || std::exchange(stopped_, true)) return;
  const uint32_t loop = stop_rule_.counted();
  // The mark that brings the stop begins no iteration.
  if (loop != 0 && writer_.loops()[loop - 1].kind == LoopKind::kMarks) RetractPass(loop);
  writer_.SetEnd({EndKind::kStopped, loop == 0 ? 0 : settings_.stop_after, loop});
  AddPoint(PointKind::kOrdinary, Now());
  Sync(Now());
}

void Recorder::StopWasCaught() {
  stop_rule_.GiveUp();
  stopped_ = false;
  if (std::exchange(caught_stop_, true)) return;
  writer_.SetEnd({});
  Text<512> text;
  text.Set("The job caught the stop");
  if (const uint32_t loop = stop_rule_.counted()) {
    text.Add(" after ", settings_.stop_after, " iterations at ",
             running_loops_.Describe(writer_.loops()[loop - 1]).view());
  }
  text.Add(" and swallowed it, so it was left to run on.");
  Note(NoteKind::kWarning, text.view());
  Warn(text.view());
}

void Recorder::NoteMissedStop() {
  if (settings_.stop_after == 0 || steps_ == 0 || stopped_ || caught_stop_) return;
  Text<512> text;
  if (settings_.loop_line != 0 && !stop_rule_.found_named_loop()) {
    text.Set("--loop ", settings_.loop_file.view(), ":", settings_.loop_line,
             " matched no loop, so the job was not stopped. It must be the line of a `for` or "
             "`while` that calls TensorFlow.");
  } else if (stop_rule_.passed_over_a_loop()) {
    text.Set("The job ended before the loop that --stop-after counts had made ",
             settings_.stop_after, " passes; --loop FILE:LINE chooses an inner one.");
  }
  if (!text.view().empty()) Note(NoteKind::kWarning, text.view());
}

void Recorder::RetractPass(uint32_t loop) {
  this_thread.loop.call = 0;  // The next call may restore the pass.
  if (this_thread.loop.fetching_loop == loop) this_thread.loop.fetching_loop = 0;
  if (writer_.loops()[loop - 1].passes > 1) --writer_.UpdateLoop(loop).passes;
}

bool Recorder::GrewFast(uint64_t now) const {
  return live_bytes_ - live_bytes_at_sync_ >= kGrowthToSync &&
         now - last_sync_ >= kShortestSyncInterval;
}

void Recorder::Tick(uint64_t now, bool urgent) {
  last_event_ = now;
  const bool in_loop = last_mark_ != 0 && now - last_mark_ < 10 * kSecond;
  // Between marks, points serve only a job that is killed in a long iteration. A job with no loop
  // is measured by time, and needs some dozens of points however short it is.
  const uint64_t interval = in_loop
                                ? kLongestSyncInterval
                                : std::clamp(now / 64, kShortestSyncInterval, kLongestSyncInterval);
  const bool due = urgent || now - last_point_ >= interval || (!in_loop && GrewFast(now));
  if (due && StackRoom() >= kStackForPoint) MeasureByTime(now);
}

void Recorder::MeasureByTime(uint64_t now) {
  AddPoint(PointKind::kOrdinary, now);
  Sync(now);
  if (output_.disk_is_slow() && !output_.has_thread()) RequestPendingWork(kStartFileThread);
  if (settings_.keepers && search_schedule_.DueAtPoint(BytesToSearch(), now))
    RequestPendingWork(kSearchKeepers);
}

uint32_t Recorder::MeasureNow() {
  if (phase_ == Phase::kRunning) AddPoint(PointKind::kOrdinary, Now());
  return writer_.history().clock() - 1;
}

void Recorder::AddPoint(PointKind kind, uint64_t now, bool routine) {
  NameNewborns();
  PointRecord point{0, kind, now};
  point.steps = steps_;
  point.sample_bytes = budget_.SmallBlockMean();
  gauges_.Measure(now, routine, mappings_, point);
  untouched_.Measure(point.rss, now);
  if (!KeepsFilesOpen(now)) gauges_.Close();
  writer_.history().AddPoint(point);
  budget_.Review(live_samples.size(), now);
  last_point_ = last_event_ = now;
  if (kind != PointKind::kOrdinary) return;
  if (!OnMainThread()) ++points_off_main_;
  RequestSetup(kInstallCallbacks);
  if (now - last_look_ >= kLookInterval && RequestSetup(kLookForTensorFlow)) last_look_ = now;
}

void Recorder::Sync(uint64_t now, Urgency urgency) {
  last_sync_ = now;
  live_bytes_at_sync_ = live_bytes_;
  // A vfork child shares our memory, and a raw clone has a copy of it.
  if (phase_ == Phase::kRetired || static_cast<uint32_t>(getpid()) != pid_) return;
  notable_ |= python.running() || counters.python_arena_bytes > 0 || steps_ != 0 ||
              live_bytes_ >= kNotableBytes;
  if (!notable_ && !writer_.history().WantsCoarsening()) return;
  NoteLimits();
  labeller_.ReportElements();
  if (urgency == Urgency::kSoon) {
    output_.Submit(KeepsFilesOpen(now));
  } else {
    output_.SubmitAndWait(urgency == Urgency::kLast, KeepsFilesOpen(now));
  }
  RetireIfFailed();
}

void Recorder::RetireIfFailed() {
  if (!failed()) return;
  phase_ = Phase::kRetired;
  SamplingBudget::StopSampling();
  gauges_.Close();
  if (!settings_.warned_of_folder) WarnOfFolder(settings_, output_.error());
}

void Recorder::CatchUp() {
  if (const RecorderLock recorder(RecorderLock::kDoNotWait); recorder)
    recorder->output_.Submit(true);
}

bool Recorder::KeepsFilesOpen(uint64_t now) const {
  return steps_ != 0 || now >= kAgeToKeepFilesOpen;
}

void Recorder::NoteLimits() {
  if (budget_.crowded())
    Note(NoteKind::kWarning,
         "So many sampled blocks were alive that sampling became coarser; the intervals allow for "
         "it.");
  if (gauges_.free_memory().extrapolated_bytes() >= kNotableExtrapolation)
    Note(
        NoteKind::kWarning,
        "Asking glibc about its many free chunks would have stalled the job, so what the allocator "
        "keeps is inferred from RSS.");
  if (python_.full() || native_.full())
    Note(NoteKind::kWarning,
         "The table of stacks filled up; later stacks may lack the frames of libraries.");
  if (python_.failed())
    Note(NoteKind::kWarning,
         "This Python's frames do not have the expected layout, so there are no lines or loops.");
}

void Recorder::FullCollectionEnded() {
  if (phase_ == Phase::kRunning) {
    AddPoint(PointKind::kCollected, Now());
    if (last_point_ - last_sync_ >= kShortestSyncInterval) Sync(last_point_);
  }
  if (phase_ != Phase::kScriptEnded) return;
  AddPoint(PointKind::kFinalCollected, Now());
  phase_ = Phase::kDone;
  SamplingBudget::StopSampling();
  Sync(Now());
}

void Recorder::ScriptEnded() {
  if (phase_ != Phase::kRunning) return;
  AddPoint(PointKind::kScriptEnd, Now());
  Sync(Now());
  python_.Stop();
  if (phase_ == Phase::kRunning) phase_ = Phase::kScriptEnded;
}

void Recorder::SampleFinely(bool on) {
  if (phase_ == Phase::kRunning) budget_.KeepFine(on);
}

bool Recorder::Flush() {
  if (phase_ == Phase::kRunning) AddPoint(PointKind::kOrdinary, Now());
  Sync(Now(), Urgency::kNow);
  return output_.has_file();
}

bool Recorder::End(EndRecord end) {
  if (!stopped_) writer_.SetEnd(end);
  if (end.kind == EndKind::kExit) NoteMissedStop();
  // `_exit` and exec may come from a signal handler that has interrupted the allocator.
  const ScopedValue may_lock(gauges_.may_ask_allocator, false);
  // Most children of a fork run another program at once, and are nothing in themselves.
  if ((end.kind == EndKind::kExec || end.kind == EndKind::kNone) && !output_.has_file())
    return false;
  // What an interpreter frees as it is torn down says nothing of the program.
  const bool torn_down = !python.version.empty() && !python.running();
  if (phase_ <= Phase::kScriptEnded) {
    AddPoint(
        phase_ == Phase::kScriptEnded || torn_down ? PointKind::kTornDown : PointKind::kOrdinary,
        Now());
  }
  Sync(Now(), Urgency::kLast);
  if (failed()) {
    output_.StopThread();
    writer_.AppendLastWords("", end);
  }
  return output_.has_file();
}

void Recorder::Retire() {
  phase_ = Phase::kRetired;
  SamplingBudget::StopSampling();
  output_.Close();
  gauges_.Close();
}

void Recorder::CloseFiles() {
  writer_.file().Close();
  gauges_.Close();
}

}  // namespace tfleak
