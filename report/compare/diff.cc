#include "report/compare/diff.h"

#include <algorithm>
#include <cmath>
#include <string>
#include <tuple>

#include "capture/loop_choice.h"
#include "report/compare/processes.h"

namespace tfleak {
namespace {

constexpr double kTraceShare = 0.05;  // What is left of a cured finding, at most.
constexpr double kChangeFactor = 1.5;

// What survives an edit of the script and a new address space. Empty means unknown.
struct Traits {
  std::string statement;
  std::string file;  // Without folders.
  int line = 0;
  std::string function;
  std::string op;
  std::string holder;
  std::string native_function;
  std::string keeper;
};

Traits TraitsOf(const Finding& finding) {
  Traits traits;
  if (finding.location) {
    traits.file = finding.location->file.substr(finding.location->file.rfind('/') + 1);
    traits.line = finding.location->line;
    traits.statement = StatementAt(finding.source, traits.line);
  }
  const auto user = std::find_if(finding.python_stack.begin(), finding.python_stack.end(),
                                 [](const Frame& frame) { return frame.user; });
  if (user != finding.python_stack.end()) traits.function = user->function;
  if (finding.kernel) traits.op = finding.kernel->op;
  if (finding.dataset) traits.holder = finding.dataset->holder;
  if (!finding.native_stack.empty()) traits.native_function = finding.native_stack[0].function;
  if (finding.kept_by && finding.kept_by->keeper.is_users)
    traits.keeper = finding.kept_by->keeper.name;
  return traits;
}

bool Agree(const std::string& a, const std::string& b) { return !a.empty() && a == b; }
bool Conflict(const std::string& a, const std::string& b) {
  return !a.empty() && !b.empty() && a != b;
}

// Higher for a likelier pair; nothing if they cannot be the same finding.
std::optional<int> Likeness(const Finding& first, const Finding& second) {
  constexpr int kSameKeeper = 32;
  if (first.device != second.device) return std::nullopt;
  const Traits a = TraitsOf(first);
  const Traits b = TraitsOf(second);
  if (Agree(a.keeper, b.keeper)) return kSameKeeper;
  if (first.cause != second.cause) return std::nullopt;
  if (first.kind == Verdict::kAllocatorRetention) return 0;  // No line is to blame.
  const bool same_statement = Agree(a.statement, b.statement);
  const bool same_place = Agree(a.file, b.file) && a.line == b.line;
  const bool same_op = Agree(a.op, b.op);
  if (Conflict(a.holder, b.holder)) return std::nullopt;
  // The heaviest kernel or stack of one statement can differ by chance; of two, it is evidence.
  if (!same_statement) {
    const bool unexplained = first.cause == "unknown";
    if (Conflict(a.op, b.op) || Conflict(a.function, b.function) ||
        (unexplained && Conflict(a.native_function, b.native_function)) ||
        (Conflict(a.statement, b.statement) && !same_place && !same_op)) {
      return std::nullopt;
    }
  }
  return 8 * same_statement + 4 * same_op + 2 * Agree(a.function, b.function) + 2 * same_place +
         Agree(a.file, b.file) + Agree(a.native_function, b.native_function);
}

// Each finding once, from the worst process that has it.
std::vector<Finding> FindingsOf(const Report& report) {
  std::vector<Finding> findings;
  for (const ProcessReport& process : report.processes) {
    if (process.verdict == Verdict::kInconclusive && !process.out_of_memory) continue;
    const size_t earlier = findings.size();
    for (Finding finding : process.findings) {
      if (!finding.loop) finding.loop = process.iterations;
      const auto same = [&](const Finding& other) {
        return Likeness(finding, other) && TraitsOf(finding).line == TraitsOf(other).line;
      };
      if (std::none_of(findings.data(), findings.data() + earlier, same)) {
        findings.push_back(finding);
      }
    }
  }
  return findings;
}

Rate SizeOf(const Finding& finding) {
  const auto bytes = static_cast<double>(finding.live_bytes);
  return finding.kind == Verdict::kLeak ? finding.rate : Rate{bytes, bytes, bytes};
}

Change Compare(const Finding& before, const Finding& after, Verdict verdict_after) {
  // A buffer that now stops growing, say. It is not gone.
  if (before.kind != after.kind) {
    return after.kind < before.kind ? Change::kLarger : Change::kSmaller;
  }
  // Rates per fold and per epoch say nothing of each other.
  if (before.kind == Verdict::kLeak && before.loop && after.loop &&
      !SameLoop(*before.loop, *after.loop))
    return Change::kUnchanged;
  const Rate old_size = SizeOf(before);
  const Rate new_size = SizeOf(after);
  if (new_size.high < old_size.low && new_size.value * kChangeFactor < old_size.value) {
    const bool trace = new_size.value <= kTraceShare * old_size.value && verdict_after > after.kind;
    return trace ? Change::kCured : Change::kSmaller;
  }
  if (new_size.low > old_size.high && new_size.value > kChangeFactor * old_size.value) {
    return Change::kLarger;
  }
  return Change::kUnchanged;
}

// The process's own run of that loop.
std::optional<Iterations> LoopLike(const Iterations& loop, const ProcessReport& process) {
  if (SameLoop(loop, process.iterations)) return process.iterations;
  for (const LoopReport& other : process.loops) {
    if (SameLoop(loop, other.iterations)) return other.iterations;
  }
  return std::nullopt;
}

bool WouldShow(const Finding& finding, const ProcessReport& process) {
  const Iterations before = finding.loop.value_or(process.iterations);
  const std::optional<Iterations> after = LoopLike(before, process);
  if (!after || process.verdict == Verdict::kInconclusive ||
      after->count < std::min<int64_t>(before.count, kLeastPasses))
    return false;
  // The least growth in all that shows is about the same in each of a run's loops.
  const double smallest = process.smallest_detectable_rate *
                          static_cast<double>(process.iterations.count) /
                          static_cast<double>(after->count);
  return finding.kind != Verdict::kLeak || finding.rate.value >= smallest;
}

DiffSide SideOf(const Report& all, const Report& last) {
  const ProcessReport& main = MainProcess(last);
  return {main.verdict, main.headline_rate(), main.iterations,
          all.processes.size() != last.processes.size()};
}

}  // namespace

const char* Name(Change change) {
  constexpr const char* kNames[] = {"new",     "larger",      "unchanged",
                                    "smaller", "unconfirmed", "cured"};
  return kNames[static_cast<int>(change)];
}

DiffResult Diff(const Report& before, const Report& after) {
  const Report old_run = LastRun(before);
  const Report new_run = LastRun(after);
  DiffResult result = {SideOf(before, old_run), SideOf(after, new_run)};
  result.same_loop = LoopLike(result.before.loop, MainProcess(new_run)).has_value();
  const std::vector<Finding> old_findings = FindingsOf(old_run);
  const std::vector<Finding> new_findings = FindingsOf(new_run);

  // The likeliest pairs choose first, and among equals those closest in size.
  std::vector<std::tuple<int, double, size_t, size_t>> pairs;
  for (size_t i = 0; i < old_findings.size(); ++i) {
    for (size_t j = 0; j < new_findings.size(); ++j) {
      if (const std::optional<int> likeness = Likeness(old_findings[i], new_findings[j])) {
        const double gap = std::abs(SizeOf(old_findings[i]).value - SizeOf(new_findings[j]).value);
        pairs.emplace_back(-*likeness, gap, i, j);
      }
    }
  }
  std::sort(pairs.begin(), pairs.end());
  std::vector<const Finding*> successor(old_findings.size());
  std::vector<bool> taken(new_findings.size());
  for (const auto& [likeness, gap, i, j] : pairs) {
    if (successor[i] != nullptr || taken[j]) continue;
    successor[i] = &new_findings[j];
    taken[j] = true;
  }

  const ProcessReport& main_after = MainProcess(new_run);
  for (size_t i = 0; i < old_findings.size(); ++i) {
    const Finding& finding = old_findings[i];
    if (successor[i] != nullptr) {
      result.changes.push_back(
          {Compare(finding, *successor[i], main_after.verdict), finding, *successor[i]});
    } else {
      result.changes.push_back(
          {WouldShow(finding, main_after) ? Change::kCured : Change::kUnconfirmed, finding});
    }
  }
  for (size_t j = 0; j < new_findings.size(); ++j) {
    if (!taken[j]) result.changes.push_back({Change::kNew, std::nullopt, new_findings[j]});
  }
  std::stable_sort(result.changes.begin(), result.changes.end(),
                   [](const auto& a, const auto& b) { return a.change < b.change; });
  return result;
}

}  // namespace tfleak
