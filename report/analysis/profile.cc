#include "report/analysis/profile.h"

#include <algorithm>
#include <map>
#include <set>

#include "absl/strings/match.h"
#include "report/analysis/filling.h"
#include "report/analysis/spans.h"
#include "report/analysis/survivors.h"
#include "report/analysis/thresholds.h"
#include "report/keeper_paths.h"

namespace tfleak {
namespace {

double SampleGap(const Capture& capture, const Loop& loop) {
  Series gaps = loop.Gauge(capture, &PointRecord::sample_bytes);
  std::sort(gaps.begin(), gaps.end());
  const double usual = gaps.empty() ? 0 : gaps[gaps.size() / 2];
  return usual > 0 ? usual : static_cast<double>(capture.header.sample_bytes);
}

bool KeepsRising(const Loop& loop, const Series& counter) {
  const size_t middle = (loop.warm + loop.size()) / 2;
  return loop.size() > 2 && counter[middle] > counter[loop.warm] &&
         (middle + 1 == loop.size() || counter.back() > counter[middle]);
}

size_t PassesThatTraceInWarmUp(const Profile& profile) {
  std::set<uint32_t> births;
  for (uint32_t context = 0; context < profile.contexts.size(); ++context) {
    if ((profile.contexts.CluesOf(context) & kTracing) == 0) continue;
    for (const Cohort& cohort : profile.series.Of(context)) {
      if (cohort.birth != 0 && cohort.birth <= profile.loop.warm) births.insert(cohort.birth);
    }
  }
  return births.size();
}

// Whether it is one tf.function, and has more traces than any job needs.
bool HasManyTraces(const Keeper& keeper) {
  return !keeper.lengths.empty() &&
         keeper.lengths.back().items > static_cast<int64_t>(kLeastRises) &&
         PathHas(keeper, keeper.link, keeper.first_item, "FunctionCache");
}

Facts FindFacts(const Profile& profile) {
  const Loop& loop = profile.loop;
  const Capture& capture = profile.contexts.capture;
  // Whether blocks with one of these clues and none of those pile up after warm-up.
  const auto grows = [&](Clues wanted, double least = 0, Clues unwanted = 0) {
    CohortSum sum(loop, loop.warm);
    for (uint32_t context = 0; context < profile.contexts.size(); ++context) {
      const Clues clues = profile.contexts.CluesOf(context);
      if ((clues & wanted) != 0 && (clues & unwanted) == 0)
        sum.Add(profile.series.Of(context), Part::kKept);
    }
    const Series levels = sum.Levels();
    return loop.warm < levels.size() && levels.back() - levels[loop.warm] > least;
  };
  const double two_samples = 2 * profile.sample_gap;
  const Series made = loop.Gauge(capture, &PointRecord::graphs_made);
  Series graphs = made;
  AddTo(graphs, loop.Gauge(capture, &PointRecord::graphs_deleted), -1);
  Facts facts;
  facts.keeps_sessions = grows(kNewSession, two_samples);
  facts.sessions_grow = grows(kSession, two_samples);
  // A call that only looks its trace up has the same frames, but makes no graph. Some builds of
  // TensorFlow let none be counted.
  const auto may_trace = [&](size_t from, size_t to) {
    return made.empty() || made.back() == 0 || made[to] > made[from];
  };
  facts.traces = may_trace(loop.warm, loop.size() - 1) && grows(kTracing, two_samples);
  facts.traced_in_warm_up =
      may_trace(0, loop.warm) && PassesThatTraceInWarmUp(profile) > kLeastRises;
  // The counters also rise with traces that are thrown away, such as that of each new Dataset.map.
  const bool builds = facts.sessions_grow || grows(kGraphBuilding, 0, kTracing | kModelLoading);
  facts.adds_ops = builds && KeepsRising(loop, loop.Gauge(capture, &PointRecord::ops_made));
  facts.keeps_graphs = builds && KeepsRising(loop, graphs);
  facts.compiles = grows(kXla);
  // A function that is traced again and again keeps its graphs itself, and has a better cure.
  const std::vector<Keeper>& keepers = profile.keepers.keepers;
  facts.registers_gradients =
      grows(kCustomGradient) && std::none_of(keepers.begin(), keepers.end(), HasManyTraces);
  facts.registers_generators = grows(kGenerator);
  facts.registers_functions = grows(kPyFunction);
  facts.caches_scalars = grows(kScalarCache);
  facts.caches_kernels = grows(kInstantiation, two_samples, kFunctionCall);
  std::set<size_t> optimizers;  // The points before which one was built.
  bool builds_layers = false;
  for (const Capture::Change& change : capture.changes) {
    if (change.kind != ChangeKind::kBorn || loop.size() < 2 ||
        change.point <= loop.points[loop.warm] || change.point > loop.end)
      continue;
    constexpr Clues kNewOptimizerState = kFit | kOptimizer | kNewVariable;
    const Clues clues = profile.contexts.CluesOf(change.context);
    if ((clues & kNewOptimizerState) == kNewOptimizerState)
      optimizers.insert(loop.FirstToShow(change.point));
    builds_layers |= (clues & kNewLayer) != 0;
  }
  facts.compiles_one_model = optimizers.size() >= 2 && !builds_layers;
  return facts;
}

// The recorder gives the blocks of each stage the stack of the call that reads from its pipeline.
uint32_t ReaderOf(const Contexts& contexts, const StagePath& path) {
  const std::string text = path.Text();
  for (uint32_t context = 0; context < contexts.size(); ++context) {
    const uint32_t stack = contexts.capture.contexts[context].python;
    if (contexts.StageOf(context) != 0 && contexts.stacks.UserFrame(stack) != 0 &&
        absl::StartsWith(text, contexts.PathOf(context).Text()))
      return stack;
  }
  return 0;
}

// Beside older blocks, a keeper that has only those of the pass in which it was seen is that pass's
// work in progress. The loop's points do not show it.
void DropWorkOfOnePass(const Capture& capture, const Loop& loop, std::vector<KeeperShare>& shares) {
  const auto is_of_one_pass = [&](const KeeperShare& share) {
    return share.first_birth != 0 &&
           loop.PassesAt(capture, share.first_birth - 1) == loop.PassesAt(capture, share.clock);
  };
  if (shares.size() < 2 || std::all_of(shares.begin(), shares.end(), is_of_one_pass)) return;
  double dropped = 0;
  for (const KeeperShare& share : shares) dropped += is_of_one_pass(share) ? share.share : 0;
  shares.erase(std::remove_if(shares.begin(), shares.end(), is_of_one_pass), shares.end());
  for (KeeperShare& share : shares) share.share /= 1 - dropped;
}

bool IsInTensorFlowsHeap(const Keeper& keeper) {
  return keeper.kind == Keeper::Kind::kContainer &&
         (absl::StrContains(keeper.name, "tensorflow") ||
          absl::StartsWith(keeper.type, "tensorflow::") ||
          absl::StartsWith(keeper.type, "tsl::")) &&
         std::none_of(keeper.path.begin() + keeper.link, keeper.path.end(),
                      [](const KeeperLink& link) { return link.is_python; });
}

// TensorFlow's native objects are so many that some stale pointer in them leads into most other
// libraries' tables. They keep nothing that such a library made when TensorFlow had not called it.
void DropStaleKeepers(const Contexts& contexts, uint32_t context, KeeperMap& map) {
  std::vector<KeeperShare>& shares = map.of_context[context];
  const uint32_t stack = contexts.capture.contexts[context].native;
  const Frame* const requester = shares.empty() ? nullptr : contexts.stacks.Requester(stack);
  if (requester == nullptr || IsFrameworkModule(requester->module)) return;
  for (const uint32_t frame : contexts.stacks.FrameNumbers(stack)) {
    if (absl::StrContains(contexts.stacks.frames()[frame].module, "tensorflow")) return;
  }
  const auto is_stale = [&](const auto& one) {
    return IsInTensorFlowsHeap(map.keepers[one.keeper]);
  };
  shares.erase(std::remove_if(shares.begin(), shares.end(), is_stale), shares.end());
  std::vector<HeldBlocks>& held = map.last_seen[context];
  held.erase(std::remove_if(held.begin(), held.end(), is_stale), held.end());
}

// Divides what the context's `survivors` leave of it among its other keepers.
std::vector<Portion> DivideRest(const Profile& profile, uint32_t context,
                                const std::vector<Portion>& survivors) {
  std::vector<Cohort> rest = profile.series.Of(context);
  KeeperParts taken;
  double share = 1;
  for (const Portion& one : survivors) {
    AddScaled(rest, one.cohorts, -1);
    taken[one.keeper] = one.share;
    share -= one.share;
  }
  KeeperParts others = LivingKeepersOf(profile.keepers, context, taken);
  if (others.empty()) others = {{nullptr, 1}};
  std::vector<Portion> portions = DivideEvenly(others, rest);
  for (Portion& portion : portions) portion.share *= share;
  return portions;
}

}  // namespace

Profile::Profile(const Contexts& contexts, const Loop& loop, const Searches& searches)
    : contexts(contexts),
      loop(loop),
      keepers(KeepersOf(contexts, loop, searches)),
      series(contexts, loop, keepers),
      sample_gap(SampleGap(contexts.capture, loop)),
      facts(FindFacts(*this)),
      portions(FindSurvivors(contexts, loop, keepers, series)) {
  for (uint32_t context = 0; context < contexts.size(); ++context) {
    if (const auto found = portions.find(context); found != portions.end()) {
      for (Portion& one : DivideRest(*this, context, found->second))
        found->second.push_back(std::move(one));
    } else if (const KeeperParts parts = LivingKeepersOf(keepers, context); parts.size() >= 2) {
      portions[context] =
          DivideAmongKeepers(contexts, loop, keepers, context, parts, series.Of(context));
    }
  }
  if (loop.length == Evidence::Length::kEnough) portions.merge(CountChunksAsWritten(*this));
}

const std::vector<Cohort>& Profile::CohortsOf(const Member& member) const {
  return member.portion == nullptr ? series.Of(member.context) : member.portion->cohorts;
}

bool Profile::Counts(uint32_t context, const std::string& device) const {
  return !series.Of(context).empty() && contexts.IsIn(context, device) &&
         !(loop.is_time() && contexts.stacks.IsImport(contexts.capture.contexts[context].python));
}

double Profile::RiseOf(const Member& member, size_t from) const {
  double rise = 0;
  for (const Cohort& cohort : CohortsOf(member)) {
    if (cohort.garbage || member.without.Has(cohort)) continue;
    if (cohort.death == loop.size()) rise += cohort.bytes;
    if (cohort.birth <= from && from < cohort.death) rise -= cohort.bytes;
  }
  return rise;
}

CohortSum Profile::Sum(const std::vector<Member>& members, size_t from, Part part,
                       size_t idle) const {
  CohortSum sum(loop, from, idle);
  for (const Member& member : members) sum.Add(CohortsOf(member), part, 1, member.without);
  return sum;
}

void MarkOwnPackages(const Stacks& stacks, KeeperMap& map) {
  for (Keeper& keeper : map.keepers) keeper.is_users |= stacks.IsOwnPackage(keeper.file);
}

KeeperMap KeepersOf(const Contexts& contexts, const Loop& loop, const Searches& searches) {
  if (loop.size() < 2) return KeeperMap(contexts.size());
  const std::vector<PointRecord>& points = contexts.capture.points;
  const auto in_one_pass = [&](uint32_t first_birth, uint32_t last_birth) {
    const double before = loop.PassesAt(contexts.capture, first_birth - 1);
    return !loop.is_time() && loop.x[loop.PointAt(contexts.capture, last_birth)] - before <= 1;
  };
  KeeperMap map = searches.KeepersOf(points[loop.points[0]].clock, points[loop.points.back()].clock,
                                     in_one_pass);
  MarkOwnPackages(contexts.stacks, map);
  for (uint32_t context = 0; context < map.of_context.size(); ++context) {
    DropStaleKeepers(contexts, context, map);
    DropWorkOfOnePass(contexts.capture, loop, map.of_context[context]);
  }
  return map;
}

Signs SignsOf(const Contexts& contexts, uint32_t number, const Keeper* keeper) {
  const ContextRecord& context = contexts.capture.contexts[number];
  const Frame* requester = contexts.stacks.Requester(context.native);
  return {context.domain,
          contexts.CluesOf(number),
          contexts.capture.strings[context.op],
          context.node != 0,
          contexts.PathOf(number).holder >= 0,
          requester != nullptr && !IsFrameworkModule(requester->module),
          keeper,
          contexts.capture.strings[context.pool]};
}

void PlaceOlderKernels(const Searches& searches, Contexts& contexts) {
  const Capture& capture = contexts.capture;
  if (!HasNote(capture, NoteKind::kAttached) || capture.points.empty()) return;
  std::map<std::string, uint32_t> maker_for_holder;
  for (uint32_t stage = 1; stage < contexts.stages.size(); ++stage) {
    const StagePath& path = contexts.stages[stage];
    if (path.holder < 0) continue;
    const std::string& name = path.steps.back().name;
    if (name != "Map" && name != "MapAndBatch") continue;
    // Of several maps, the one nearest to the holder made what it keeps.
    uint32_t& maker = maker_for_holder[path.steps[path.holder].name];
    if (maker == 0 || path.steps.size() < contexts.stages[maker].steps.size()) maker = stage;
  }
  if (maker_for_holder.empty()) return;
  for (const auto& [holder, stage] : maker_for_holder)
    contexts.stages[stage].read_at = ReaderOf(contexts, contexts.stages[stage]);
  const KeeperMap map = searches.KeepersOf(0, capture.points.back().clock);
  for (uint32_t context = 0; context < contexts.size(); ++context) {
    if (contexts.StageOf(context) != 0 || capture.contexts[context].node == 0) continue;
    for (const KeeperShare& share : map.of_context[context]) {
      // The stage is the keeper, or a part of the variable that is.
      const Keeper& keeper = map.keepers[share.keeper];
      for (size_t link = keeper.link; link < keeper.path.size(); ++link) {
        const auto maker = maker_for_holder.find(StageName(StageOfFrame(keeper.path[link].type)));
        if (maker != maker_for_holder.end()) contexts.SetStage(context, maker->second);
      }
    }
  }
}

}  // namespace tfleak
