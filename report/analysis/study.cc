#include "report/analysis/study.h"

#include <algorithm>
#include <map>
#include <tuple>
#include <utility>

#include "absl/strings/strip.h"

namespace tfleak {
namespace {

// For garbage, blocks are alike if the same line of the user's made them in the same part of
// TensorFlow. The region that a pool adds for them is not like them: no collection frees it.
std::vector<uint32_t> KindsOf(const Capture& capture, const Stacks& stacks) {
  std::map<std::tuple<uint32_t, Clues, bool>, uint32_t> numbers;
  std::vector<uint32_t> kinds;
  kinds.reserve(capture.contexts.size());
  for (const ContextRecord& context : capture.contexts) {
    const std::tuple key(stacks.UserFrame(context.python),
                         stacks.CluesOf(context.python) & (kTracing | kFramework),
                         context.domain == Domain::kPoolReserve);
    kinds.push_back(numbers.emplace(key, numbers.size()).first->second);
  }
  return kinds;
}

// A point falls inside Session.run, where a session of that iteration holds copies of the whole
// graph. They grow with the graph, but do not outlive the iteration.
std::vector<bool> ScratchOf(const Capture& capture, const Stacks& stacks) {
  std::vector<bool> scratch;
  scratch.reserve(capture.contexts.size());
  for (const ContextRecord& context : capture.contexts) {
    scratch.push_back((stacks.CluesOf(context.python) & kSession) != 0 && context.node == 0);
  }
  return scratch;
}

// A stage's own threads and callbacks run outside GetNext, but its class is on their stack.
std::string StageOnStack(const Stacks& stacks, uint32_t native) {
  for (const uint32_t frame : stacks.FrameNumbers(native)) {
    const std::string_view stage = StageOfFrame(stacks.frames()[frame].function);
    if (std::string name = StageName(stage); !name.empty()) return name;
  }
  return "";
}

// The recorder's label or, for a tensor without one, the stage on its stack. Of several stages of
// that name, it is the one whose output piled up most.
std::vector<uint32_t> StagesOf(const Capture& capture, const Stacks& stacks,
                               const std::vector<StagePath>& stages) {
  std::map<std::string, uint32_t> fullest;
  for (uint32_t stage = 1; stage < stages.size(); ++stage) {
    if (stages[stage].steps.empty()) continue;
    uint32_t& known = fullest[stages[stage].steps.back().name];
    if (known == 0 || stages[stage].buffered > stages[known].buffered) known = stage;
  }
  std::vector<uint32_t> numbers;
  numbers.reserve(capture.contexts.size());
  for (const ContextRecord& context : capture.contexts) {
    const bool stray = context.stage == 0 && (stacks.CluesOf(context.native) & kTensor) != 0;
    numbers.push_back(stray ? fullest[StageOnStack(stacks, context.native)] : context.stage);
  }
  return numbers;
}

}  // namespace

Study::Study(const Capture& capture, const Stacks& stacks, Window judged)
    : capture(capture),
      stacks(stacks),
      window(std::move(judged)),
      stages(TracePipelines(capture, stacks)),
      stage_of_(StagesOf(capture, stacks, stages)) {
  ledger_.emplace(capture, window, KindsOf(capture, stacks), ScratchOf(capture, stacks));
  Series grains = Gauge(&PointRecord::sample_bytes);
  std::sort(grains.begin(), grains.end());
  grain_ = std::max(grains.empty() ? 0 : grains[grains.size() / 2],
                    static_cast<double>(capture.header.sample_bytes));
  AcquitBuffers();
  std::vector<Evidence> evidence;
  evidence.reserve(context_count());
  for (uint32_t context = 0; context < context_count(); ++context)
    evidence.push_back(EvidenceOf(context));
  const Facts facts = FindFacts(evidence);
  causes_.reserve(evidence.size());
  for (const Evidence& one : evidence) causes_.push_back(&tfleak::CauseOf(one, facts));
}

// If elements keep piling up behind a buffer that hands them on, the consumer is keeping them.
void Study::AcquitBuffers() {
  std::map<uint32_t, Tally> made;
  for (uint32_t context = 0; context < context_count(); ++context) {
    const uint32_t stage = StageOf(context);
    if (!stages[stage].passes_most_on || !stages[stage].reaches_consumer) continue;
    made.try_emplace(stage, window, window.warm)
        .first->second.Add(ledger().Of(context), Part::kAll);
  }
  for (const auto& [stage, tally] : made) {
    if (FindTrend(window.x, tally.Levels(), window.warm, grain_).shape == Trend::kGrowing)
      stages[stage].holder = -1;
  }
}

Evidence Study::EvidenceOf(uint32_t number) const {
  const ContextRecord& context = capture.contexts[number];
  const Frame* requester = stacks.Requester(context.native);
  return {context.domain,
          stacks.CluesOf(context.python) | stacks.CluesOf(context.native),
          capture.strings[context.op],
          context.node != 0,
          stages[StageOf(number)].holder >= 0,
          requester != nullptr && !IsFrameworkModule(requester->module)};
}

bool Study::KeepsRising(const Series& counter) const {
  const size_t middle = (window.warm + window.size()) / 2;
  return window.size() > 2 && counter[middle] > counter[window.warm] &&
         counter.back() > counter[middle];
}

Facts Study::FindFacts(const std::vector<Evidence>& evidence) const {
  // Whether such blocks, born after warm-up, outlive the loop or at least pile up in it.
  const auto piles_up = [&](size_t from, double least, auto&& wanted) {
    Tally tally(window, window.warm);
    for (uint32_t context = 0; context < context_count(); ++context) {
      if (wanted(evidence[context])) tally.Add(ledger_->Of(context), Part::kKept);
    }
    const Series levels = tally.Levels();
    return from < levels.size() && levels.back() - levels[from] > least;
  };
  const auto grows = [&](Clues clue, double least = 0) {
    return piles_up(window.warm, least, [&](const Evidence& one) { return one.Has(clue); });
  };
  Series graphs = Gauge(&PointRecord::graphs_made);
  AddTo(graphs, Gauge(&PointRecord::graphs_deleted), -1);
  Facts facts;
  facts.adds_ops = KeepsRising(Gauge(&PointRecord::ops_made));
  facts.keeps_graphs = KeepsRising(graphs);
  facts.keeps_sessions = grows(kNewSession, 2 * grain_);
  facts.sessions_grow = grows(kSession, 2 * grain_);
  facts.traces = grows(kTracing, 2 * grain_);
  facts.compiles = grows(kXla);
  facts.registers_gradients = grows(kCustomGradient);
  facts.registers_generators = grows(kGenerator);
  facts.registers_functions = grows(kPyFunction);
  facts.caches_scalars = grows(kScalarCache);
  facts.caches_kernels = piles_up(window.warm, 2 * grain_, [](const Evidence& one) {
    return one.Has(kInstantiation) && !one.Has(kFunctionCall);
  });
  return facts;
}

uint32_t Study::BlamedStack(uint32_t number) const {
  const ContextRecord& context = capture.contexts[number];
  const StagePath& path = stages[StageOf(number)];
  const uint32_t builder = path.holder >= 0 ? path.steps[path.holder].built_at : 0;
  if (stacks.UserFrame(builder) != 0) return builder;
  const bool has_line = stacks.UserFrame(context.python) != 0;
  return has_line || path.steps.empty() || path.steps.back().built_at == 0
             ? context.python
             : path.steps.back().built_at;
}

std::optional<Kernel> Study::KernelOf(uint32_t number) const {
  const ContextRecord& context = capture.contexts[number];
  if (context.op == 0) return std::nullopt;
  // TensorFlow renames the ops that it hands to oneDNN.
  const std::string op(capture.strings[context.op]);
  return Kernel{std::string(absl::StripPrefix(absl::StripPrefix(op, "_MklNative"), "_Mkl")),
                std::string(capture.strings[context.node])};
}

std::optional<DatasetStage> Study::DatasetOf(uint32_t number) const {
  const StagePath& path = stages[StageOf(number)];
  if (!path.steps.empty()) {
    return DatasetStage{path.steps.back().name,
                        path.holder >= 0 ? path.steps[path.holder].name : "", path.Text()};
  }
  const std::string stage = StageOnStack(stacks, capture.contexts[number].native);
  if (stage.empty()) return std::nullopt;
  return DatasetStage{stage, "", stage};
}

std::string_view Study::DeviceOf(uint32_t number) const {
  const ContextRecord& context = capture.contexts[number];
  return context.domain == Domain::kDevice ? capture.strings[context.pool] : std::string_view();
}

bool Study::Counts(uint32_t number) const {
  const ContextRecord& context = capture.contexts[number];
  return context.domain != Domain::kDevice && context.domain != Domain::kPoolReserve &&
         !(window.iterations.source == IterationSource::kTime && stacks.IsImport(context.python));
}

bool Study::IsMapping(uint32_t number) const {
  return capture.contexts[number].domain >= Domain::kMapping;
}

Series Study::Gauge(uint64_t PointRecord::*field) const {
  Series values;
  values.reserve(window.size());
  for (const uint32_t point : window.points)
    values.push_back(static_cast<double>(capture.points[point].*field));
  return values;
}

}  // namespace tfleak
