#include "report/analysis/judge.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "report/analysis/filling.h"
#include "report/analysis/findings.h"
#include "report/analysis/gathered.h"
#include "report/analysis/replacement.h"
#include "report/analysis/spans.h"
#include "report/analysis/thresholds.h"
#include "report/analysis/verdict.h"
#include "report/keeper_paths.h"

namespace tfleak {
namespace {

constexpr size_t kMostFindings = 12;

Series PartOf(const std::vector<TimelinePoint>& timeline, int64_t RssParts::*part) {
  Series values;
  values.reserve(timeline.size());
  for (const TimelinePoint& point : timeline)
    values.push_back(static_cast<double>(point.parts.*part));
  return values;
}

// Such a pool doubles now and then, which looks like growth that has stopped.
bool UnhookedPoolGrew(const Profile& profile) {
  const Capture& capture = profile.contexts.capture;
  return std::any_of(capture.changes.begin(), capture.changes.end(), [&](const auto& change) {
    const ContextRecord& context = capture.contexts[change.context];
    return change.birth > profile.loop.points[profile.loop.warm] &&
           context.domain == Domain::kHeap &&
           (profile.contexts.stacks.CluesOf(context.native) & kPoolGrowth) != 0;
  });
}

// Only the host's own pools have no name here. The reserve of the others, such as a device's table
// of handles or pinned memory, is TensorFlow's way to work and no retention.
Series ReserveOfHostPools(const Profile& profile) {
  const Capture& capture = profile.contexts.capture;
  std::set<uint32_t> others;
  for (const ContextRecord& context : capture.contexts) {
    if (context.domain == Domain::kPoolReserve && context.pool != 0) others.insert(context.pool);
  }
  CohortSum reserve(profile.loop, 0);
  for (uint32_t number = 0; number < profile.contexts.size(); ++number) {
    const ContextRecord& context = capture.contexts[number];
    if (others.count(context.pool) != 0 ||
        (context.domain != Domain::kPoolReserve && context.domain != Domain::kPool))
      continue;
    reserve.Add(profile.series.Of(number), Part::kAll, context.domain == Domain::kPool ? -1 : 1);
  }
  return reserve.Levels();
}

// The pools' reserve is measured as one, and goes to the pool through which most bytes went.
const Cause* CauseOfReserve(const Capture& capture) {
  double arrow_less_others = 0;
  for (const Capture::Change& change : capture.changes) {
    const ContextRecord& context = capture.contexts[change.context];
    if (context.domain == Domain::kPool)
      arrow_less_others +=
          capture.strings[context.pool] == kArrowPool ? change.bytes : -change.bytes;
  }
  return arrow_less_others > 0 ? &kArrowReserve : &kPoolReserve;
}

void WeighRss(const Profile& profile, const std::vector<TimelinePoint>& timeline,
              Judgement& judgement) {
  const Loop& loop = profile.loop;
  Evidence& evidence = judgement.evidence;
  Series rss;
  for (const TimelinePoint& point : timeline) rss.push_back(static_cast<double>(point.rss_bytes));
  evidence.rss_growth_bytes = std::max(FinalLevel(rss), rss.back()) - rss[0];
  evidence.first_rss_bytes = std::max(rss[1] - rss[0], 0.0);
  evidence.sample_gap = profile.sample_gap;
  evidence.unhooked_pool = UnhookedPoolGrew(profile);
  if (loop.length != Evidence::Length::kEnough || loop.is_inner) return;

  std::vector<Finding> kept_findings;
  for (const auto& [kept, cause] :
       {std::pair(PartOf(timeline, &RssParts::allocator_kept), &kFreedMemoryKept),
        std::pair(ReserveOfHostPools(profile), CauseOfReserve(profile.contexts.capture))}) {
    // What the first pass's temporaries leave behind is ordinary warm-up. Older blocks that are
    // freed are kept too, but the job is no larger for that.
    const double level = std::min(FinalLevel(kept), evidence.rss_growth_bytes);
    if (level - std::max(kept[1], 0.0) < kLeastStore) continue;
    kept_findings.insert(
        level > evidence.retained_bytes ? kept_findings.begin() : kept_findings.end(),
        DescribeRetention(profile, *cause, kept));
    evidence.retained_bytes += level;
  }
  judgement.findings.insert(judgement.findings.end(), kept_findings.begin(), kept_findings.end());

  Series unseen = PartOf(timeline, &RssParts::unexplained);
  AddTo(unseen, PartOf(timeline, &RssParts::mappings));
  const Shape shape = FindShape(loop.x, unseen, loop.warm);
  const double rss_rise = std::max(rss.back() - rss[shape.from], 0.0);
  if (!shape.grows() || shape.rise <= rss_rise / 2) return;
  // Freed blocks are unexplained too, until the allocator has been asked again.
  evidence.unseen_bytes = std::min(shape.rise, rss_rise);
  const auto rise_of = [&](uint64_t PointRecord::*gauge) {
    const Series levels = loop.Gauge(profile.contexts.capture, gauge);
    if (levels[shape.from] == 0) return 0.0;  // It could not be read.
    return std::clamp(levels.back() - levels[shape.from], 0.0, evidence.unseen_bytes);
  };
  evidence.file_bytes = rise_of(&PointRecord::file_rss);
  // Files that are mapped and never closed are a leak, wherever their pages are.
  if (rise_of(&PointRecord::address_space) < evidence.file_bytes / 2)
    evidence.disk_bytes = rise_of(&PointRecord::disk_rss);
}

bool IsPythonWithoutLoop(const Profile& profile, double within_seconds) {
  const Loop& loop = profile.loop;
  return loop.is_time() && !profile.contexts.capture.header.python_version.empty() &&
         loop.Span(0) * loop.iterations.seconds_each < within_seconds;
}

// Without a loop, growth is known to be a leak only if it goes on, and the user's own code makes
// or keeps it. Data that stopped growing may have been loaded, or have leaked in an earlier phase.
bool MayBeSetUp(const Profile& profile, const Growth& growth) {
  const Contexts& contexts = profile.contexts;
  if (growth.evidence.steady_bytes < kLeastLeak) {
    return IsPythonWithoutLoop(profile, HUGE_VAL) && !growth.bounded.empty() &&
           !growth.bounded[0].cause->is_pipelines();
  }
  const MeasuredGroup& group = growth.steady[0];
  if (!IsPythonWithoutLoop(profile, kLongestSetUpSeconds) ||
      (group.keeper != nullptr && IsUsersContainer(*group.keeper)))
    return false;
  // A library's cache, whatever else the line that fills it has made.
  if (group.cause->scope == Cause::kStore && !group.cause->is_pipelines()) return true;
  return std::none_of(group.members.begin(), group.members.end(), [&](const Member& member) {
    const uint32_t stack = contexts.capture.contexts[member.context].python;
    return stack == 0 || contexts.stacks.IsUsers(stack);
  });
}

// A full buffer that turns over seems to grow if no search ties its new items to the old ones, or
// if those are from before an attach and so are freed unseen. After an attach, real growth also
// makes its keeper longer, or the process larger.
bool MayBeTurnover(const Profile& profile, const Growth& growth, const Judgement& judgement) {
  if (growth.steady.empty()) return false;
  if (!HasNote(profile.contexts.capture, NoteKind::kAttached)) {
    return profile.loop.length == Evidence::Length::kEnough &&
           OlderBytesFreedSteadily(profile, judgement.device) >=
               judgement.evidence.steady_bytes * (1 - kLeastNetGrowth);
  }
  const Keeper* keeper = growth.steady[0].keeper;
  if (keeper != nullptr && keeper->grew_longer()) return false;
  if (!judgement.device.empty()) return keeper != nullptr && keeper->lengths.size() >= 2;
  return judgement.evidence.rss_growth_bytes < judgement.evidence.steady_bytes * kLeastNetGrowth;
}

bool IsOfNote(const MeasuredGroup& group, const Evidence& evidence) {
  if (group.bound != Bound::kFilled && group.bound != Bound::kPile) return true;
  const double total = group.bound == Bound::kFilled ? evidence.filled_bytes : evidence.piled_bytes;
  return total >= kLeastStore && group.bytes >= total / 10;
}

bool Explains(const Finding& finding, const Ruling& ruling) {
  constexpr std::pair<Rule, Bound> kBounds[] = {{Rule::kLimitedContainer, Bound::kLimit},
                                                {Rule::kSlowing, Bound::kSlowing},
                                                {Rule::kLoaded, Bound::kLoaded},
                                                {Rule::kPile, Bound::kPile},
                                                {Rule::kFilled, Bound::kFilled}};
  for (const auto& [rule, bound] : kBounds) {
    if (rule == ruling.rule) return finding.bound == bound;
  }
  return finding.kind == ruling.verdict;
}

}  // namespace

Judgement Judge(const Profile& profile, const std::string& device, const Growth& growth,
                const std::vector<TimelinePoint>& timeline, std::vector<Finding> piles,
                std::optional<Finding> gathered, bool ran_out) {
  const Loop& loop = profile.loop;
  Judgement judgement{device};
  Evidence& evidence = judgement.evidence = growth.evidence;
  const bool saw_nothing = loop.length != Evidence::Length::kMissing &&
                           IsPythonWithoutLoop(profile, kLeastSeconds) && growth.steady.empty() &&
                           evidence.garbage_bytes == 0;
  evidence.length = saw_nothing ? Evidence::Length::kTooBrief : loop.length;
  evidence.passes = loop.iterations.count;
  evidence.ran_out = ran_out;
  evidence.may_be_set_up = MayBeSetUp(profile, growth);
  evidence.blind_spot = HasNote(profile.contexts.capture, NoteKind::kBlindSpot);
  judgement.steady_rate = growth.steady_rate;

  std::vector<Finding>& findings = judgement.findings;
  for (const MeasuredGroup& group : growth.steady) {
    Finding& finding = findings.emplace_back(Describe(profile, group, Verdict::kLeak));
    if (const Keeper* source = DrainedBeside(profile, device, group, group.shape.rise)) {
      finding.explanation += " But " + source->name +
                             " loses about as much. If its items only move here, the job grows no "
                             "larger.";
    }
  }
  if (loop.length == Evidence::Length::kTooFew)
    evidence.uneven_bytes = KeptByBothPasses(profile, device);
  if (gathered)
    evidence.uneven_bytes = std::max<double>(evidence.uneven_bytes, gathered->live_bytes);
  if (growth.rare) gathered = Describe(profile, *growth.rare, Verdict::kLeak);
  if (gathered) {
    findings.insert(evidence.steady_bytes < kLeastLeak ? findings.begin() : findings.end(),
                    *std::move(gathered));
  }
  if (evidence.garbage_bytes >= kLeastGarbage)
    findings.push_back(Describe(profile, growth.garbage, Verdict::kGcCycles));
  for (const MeasuredGroup& group : growth.bounded) {
    if (IsOfNote(group, evidence)) findings.push_back(Describe(profile, group, Verdict::kBounded));
  }
  if (std::optional<Finding> filling = device.empty() ? DescribeFilling(profile) : std::nullopt) {
    (filling->bound == Bound::kLimit ? evidence.limited_bytes : evidence.filled_bytes) +=
        static_cast<double>(filling->live_bytes);
    const auto smaller = std::find_if(findings.begin(), findings.end(), [&](const Finding& one) {
      return one.kind == Verdict::kBounded && one.live_bytes < filling->live_bytes;
    });
    findings.insert(smaller, *std::move(filling));
  }
  if (evidence.piled_bytes < kLeastStore) {
    for (Finding& pile : piles) {
      evidence.piled_bytes += static_cast<double>(pile.live_bytes);
      findings.push_back(std::move(pile));
    }
  }
  if (device.empty() && loop.size() >= 2) WeighRss(profile, timeline, judgement);
  evidence.may_be_turnover = MayBeTurnover(profile, growth, judgement);

  const Ruling ruling = Decide(evidence);
  judgement.rule = ruling.rule;
  judgement.verdict = ruling.verdict;
  if (ruling.rule <= Rule::kBothPassesKeep) findings.clear();
  std::stable_sort(findings.begin(), findings.end(), [&](const Finding& a, const Finding& b) {
    return Explains(a, ruling) && !Explains(b, ruling);
  });
  findings.resize(std::min(findings.size(), kMostFindings));
  return judgement;
}

}  // namespace tfleak
