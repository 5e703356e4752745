#include "report/analysis/headline.h"

#include <algorithm>
#include <tuple>

namespace tfleak {
namespace {

bool SaysNothing(const Judgement& judgement) {
  return judgement.rule == Rule::kTooFewPasses || judgement.rule == Rule::kShortLoop;
}

double BytesBehind(const Judgement& judgement) {
  double bytes = 0;
  for (const Finding& finding : judgement.findings) {
    if (finding.kind == judgement.verdict) bytes += static_cast<double>(finding.live_bytes);
  }
  return bytes;
}

// Nested loops show the same growth. It is the outer loop's, unless that ran only a few times and
// the inner one, which is more than a part of a step, accounts for most of it.
bool Yields(const std::vector<LoopReport>& loops, Choice choice) {
  const Judgement& own = loops[choice.loop].memories[choice.memory];
  for (size_t loop = 0; loop < loops.size(); ++loop) {
    const Judgement& other = loops[loop].memories[choice.memory];
    if (other.verdict != own.verdict) continue;
    if (Encloses(loops, loop, choice.loop) &&
        (other.evidence.length == Evidence::Length::kEnough || loops[choice.loop].is_part_of_step))
      return true;
    if (Encloses(loops, choice.loop, loop) && own.evidence.length != Evidence::Length::kEnough &&
        other.evidence.length == Evidence::Length::kEnough && !loops[loop].is_part_of_step &&
        2 * BytesBehind(other) >= BytesBehind(own))
      return true;
  }
  return false;
}

}  // namespace

bool Encloses(const std::vector<LoopReport>& loops, size_t outer, size_t inner) {
  for (std::optional<size_t> loop = loops[inner].parent; loop; loop = loops[*loop].parent) {
    if (*loop == outer) return true;
  }
  return false;
}

Choice ChooseHeadline(const std::vector<LoopReport>& loops, std::optional<size_t> only) {
  const auto rank = [&](Choice choice) {
    const LoopReport& loop = loops[choice.loop];
    const Judgement& judgement = loop.memories[choice.memory];
    const IterationSource source = loop.iterations.source;
    const double seconds =
        loop.iterations.seconds_each * static_cast<double>(loop.iterations.count);
    const bool grew = judgement.verdict < Verdict::kInconclusive;
    return std::tuple(SaysNothing(judgement), judgement.verdict, !loop.was_stopped, source,
                      !loop.iterations.name.empty(), Yields(loops, choice), -BytesBehind(judgement),
                      grew ? 0 : choice.memory, -seconds);
  };
  Choice best{0, only.value_or(0)};
  for (size_t loop = 0; loop < loops.size(); ++loop) {
    for (size_t memory = 0; memory < loops[loop].memories.size(); ++memory) {
      if (only.value_or(memory) == memory && rank({loop, memory}) < rank(best))
        best = {loop, memory};
    }
  }
  return best;
}

}  // namespace tfleak
