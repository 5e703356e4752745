#include "report/analysis/contexts.h"

#include <algorithm>
#include <set>
#include <tuple>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"

namespace tfleak {
namespace {

constexpr size_t kMostDevices = 64;

// The region that a pool adds for some blocks is not of their family: no collection frees it.
std::vector<uint32_t> FamiliesOf(const Capture& capture, const Stacks& stacks) {
  std::map<std::tuple<uint32_t, Clues, bool>, uint32_t> numbers;
  std::vector<uint32_t> families;
  families.reserve(capture.contexts.size());
  for (const ContextRecord& context : capture.contexts) {
    const std::tuple key(stacks.UserFrame(context.python),
                         stacks.CluesOf(context.python) & (kTracing | kFramework),
                         context.domain == Domain::kPoolReserve);
    families.push_back(numbers.emplace(key, numbers.size()).first->second);
  }
  return families;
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

// A stage's own thread borrows the stack of whichever call is waiting, which would scatter its
// tensors over the lines of the loop. Unless that line reads from the pipeline, its last reader's
// stack stands in.
std::vector<uint32_t> CallersOf(const Contexts& contexts) {
  const Capture& capture = contexts.capture;
  std::set<std::pair<uint32_t, uint32_t>> readers;
  std::map<uint32_t, uint32_t> last_reader;
  for (const Capture::Change& change : capture.changes) {
    const ContextRecord& context = capture.contexts[change.context];
    if (change.kind != ChangeKind::kBorn || context.stage == 0) continue;
    const uint32_t line = contexts.stacks.UserFrame(context.python);
    if (line == 0) continue;
    const uint32_t pipeline = contexts.PathOf(change.context).pipeline;
    readers.emplace(pipeline, line);
    last_reader[pipeline] = context.python;
  }
  std::vector<uint32_t> callers;
  callers.reserve(contexts.size());
  for (uint32_t number = 0; number < contexts.size(); ++number) {
    const ContextRecord& context = capture.contexts[number];
    const uint32_t pipeline = contexts.PathOf(number).pipeline;
    const bool borrowed = context.stage != contexts.StageOf(number) &&
                          readers.count({pipeline, contexts.stacks.UserFrame(context.python)}) == 0;
    callers.push_back(borrowed && last_reader[pipeline] != 0 ? last_reader[pipeline]
                                                             : context.python);
  }
  return callers;
}

}  // namespace

std::string DeviceName(std::string_view pool) {
  const size_t digits = pool.find_first_of("0123456789");
  if (digits == std::string_view::npos ||
      absl::AsciiStrToLower(std::string(pool.substr(0, 4))) != "gpu_")
    return std::string(pool);
  return absl::StrCat("GPU:", std::string(pool.substr(digits, pool.find('_', digits) - digits)));
}

Contexts::Contexts(const Capture& capture, const Stacks& stacks)
    : capture(capture),
      stacks(stacks),
      stages(TracePipelines(capture, stacks)),
      stage_of_(StagesOf(capture, stacks, stages)),
      callers_(CallersOf(*this)),
      families_(FamiliesOf(capture, stacks)) {
  static const std::string kHost;
  device_of_.assign(size(), &kHost);
  for (uint32_t number = 0; number < size(); ++number) {
    const ContextRecord& context = capture.contexts[number];
    if (context.domain != Domain::kDevice || context.pool == 0 || devices_.size() >= kMostDevices)
      continue;
    const std::string_view pool = capture.strings[context.pool];
    device_of_[number] = &devices_.emplace(DeviceName(pool), pool).first->first;
  }
}

uint32_t Contexts::BlamedStack(uint32_t number) const {
  const StagePath& path = PathOf(number);
  const uint32_t builder = path.holder >= 0 ? path.steps[path.holder].built_at : 0;
  if (stacks.UserFrame(builder) != 0) return builder;
  if (path.read_at != 0) return path.read_at;
  const bool has_line = stacks.UserFrame(callers_[number]) != 0;
  return has_line || path.steps.empty() || path.steps.back().built_at == 0
             ? callers_[number]
             : path.steps.back().built_at;
}

std::optional<Kernel> Contexts::KernelOf(uint32_t number) const {
  const ContextRecord& context = capture.contexts[number];
  if (context.op == 0) return std::nullopt;
  // TensorFlow renames the ops that it hands to oneDNN.
  const std::string op(capture.strings[context.op]);
  return Kernel{std::string(absl::StripPrefix(absl::StripPrefix(op, "_MklNative"), "_Mkl")),
                std::string(capture.strings[context.node])};
}

std::optional<DatasetStage> Contexts::DatasetOf(uint32_t number) const {
  const StagePath& path = PathOf(number);
  if (!path.steps.empty()) {
    return DatasetStage{path.steps.back().name,
                        path.holder >= 0 ? path.steps[path.holder].name : "", path.Text()};
  }
  const std::string stage = StageOnStack(stacks, capture.contexts[number].native);
  if (stage.empty()) return std::nullopt;
  return DatasetStage{stage, "", stage};
}

std::pair<std::string_view, int> Contexts::LineOf(uint32_t context) const {
  const uint32_t frame = stacks.UserFrame(BlamedStack(context));
  return {stacks.SourceIdentity(frame), stacks.frames()[frame].line};
}

Clues Contexts::CluesOf(uint32_t number) const {
  const ContextRecord& context = capture.contexts[number];
  return stacks.CluesOf(context.python) | stacks.CluesOf(context.native);
}

bool Contexts::IsIn(uint32_t context, const std::string& device) const {
  const Domain domain = capture.contexts[context].domain;
  return domain != Domain::kPoolReserve && (domain == Domain::kDevice) != device.empty() &&
         DeviceOf(context) == device;
}

}  // namespace tfleak
