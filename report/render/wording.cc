#include "report/render/wording.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/str_cat.h"
#include "report/render/cures.h"
#include "report/render/phrases.h"
#include "report/units.h"

namespace tfleak {
namespace {

constexpr char kUnhookedPool[] =
    "A BFC pool grew whose blocks tfleak cannot see, so the op that enlarged it gets the blame. "
    "Run with TF_ENABLE_ONEDNN_OPTS=0, which turns the host's pool off.";
constexpr char kMarkOrRunLonger[] = "Run it for longer, or mark its iterations with tfleak.step().";

std::string GrewReason(const Judgement& judgement) {
  std::string text = "It outlives the passes that make it, and was still growing at the end.";
  if (judgement.evidence.onset > 0)
    absl::StrAppend(&text, " It began near pass ",
                    FormatCount(std::llround(judgement.evidence.onset)), ".");
  if (!judgement.findings.empty()) {
    if (const std::optional<int64_t> plateau = judgement.findings[0].ceiling_bytes)
      absl::StrAppend(&text, " It is slowing, and may level off near ", FormatSize(*plateau),
                      "; a longer run would tell.");
  }
  return text;
}

std::string LoadedReason(const Finding& finding) {
  if (finding.dataset && finding.dataset->holder == "Cache")
    return "Unlike a leak, it stopped with its loop, and the job went on to read it or to other "
           "work.";
  return absl::StrCat(
      "Unlike a leak, it stopped with its loop, which trained nothing, and ",
      finding.used_at ? BaseNameAndLine(*finding.used_at) + " goes on to use " + KeeperName(finding)
                      : "the job went on to other work",
      ". If you did not mean to keep it all, treat it as a leak.");
}

std::string Reason(const Judgement& judgement, const Iterations& loop,
                   const std::string& blind_spot) {
  const Evidence& evidence = judgement.evidence;
  const Finding top = judgement.findings.empty() ? Finding() : judgement.findings[0];
  const std::string ceiling = FormatSize(top.ceiling_bytes.value_or(0));
  switch (judgement.rule) {
    case Rule::kNoSuchLoop:
      return absl::StrCat("No loop is at \"", loop.name,
                          "\", and no iteration was marked with that name. The report without "
                          "--loop lists the loops.");
    case Rule::kTooLittleWork:
      return absl::StrCat("No loop was found, and the job did too little to judge it by time. ",
                          kMarkOrRunLonger);
    case Rule::kTooFewPasses:
    case Rule::kShortLoop:
      return absl::StrCat(
          "Only ", Passes(evidence.passes),
          " ran, too few to tell a small leak from warm-up. Run at least 8, better 100.");
    case Rule::kBothPassesKeep:
      return absl::StrCat("The second of 2 passes made ", FormatBytes(evidence.uneven_bytes),
                          " again while the first one's was still alive. That is a leak, unless it "
                          "is freed later. A third pass would tell.");
    case Rule::kGrowthWithoutLoop:
      return absl::StrCat("No loop was found, and memory grew by ",
                          FormatBytes(std::max(evidence.steady_bytes, evidence.filled_bytes)),
                          ", as it also does while a job loads or compiles. ", kMarkOrRunLonger);
    case Rule::kTurnover:
      return absl::StrCat(FormatBytes(evidence.steady_bytes),
                          " of new blocks is still alive, but the job is hardly larger. A "
                          "full buffer may only be replacing older blocks. Record for longer.");
    case Rule::kEveryPassKeeps:
      return absl::StrCat(
          "Each of the ", Passes(evidence.passes),
          " left memory behind that lasted to the end, which warm-up does only once.");
    case Rule::kSteadyGrowth:
      return GrewReason(judgement);
    case Rule::kGarbage:
      return "Nothing is lost: no name leads to it, and a full collection frees it. But Python may "
             "run one too late.";
    case Rule::kUnhookedPool:
      return kUnhookedPool;
    case Rule::kLimitedContainer:
      if (!top.kept_by)
        return absl::StrCat("Unlike a leak, it has a limit: it was allocated whole, with room for ",
                            ceiling, ".");
      return absl::StrCat("Unlike a leak, it has a limit: ", KeeperName(top), " holds at most ",
                          FormatCount(top.kept_by->keeper.most_items.value_or(0)), " items, about ",
                          ceiling, ".");
    case Rule::kSlowing:
      return absl::StrCat(
          "Unlike a leak, it grows by less and less, and is heading for a plateau near ", ceiling,
          ".");
    case Rule::kLoaded:
      return LoadedReason(top);
    case Rule::kPile:
      return "Unlike a leak, it is freed while the job goes on. It sets the job's peak.";
    case Rule::kRareGrowth:
      return absl::StrCat(
          "One call added memory on ", evidence.occasions, " occasions, ",
          FormatBytes(evidence.uneven_bytes),
          " after the first, and the next was not yet due. If it comes now and then, as an "
          "evaluation does, that is a leak. Run until it has come four times.");
    case Rule::kUnevenPasses:
      return absl::StrCat(
          "The ", Passes(evidence.passes), " kept ", FormatBytes(evidence.uneven_bytes), " or more",
          top.kept_by && 2 * static_cast<double>(top.live_bytes) > evidence.uneven_bytes &&
                  top.kind == Verdict::kLeak
              ? " in " + KeeperName(top)
              : "",
          ", but too unevenly to call it a leak. Run at least 8.");
    case Rule::kFilled:
      return "Unlike a leak, it stopped growing while the loop went on.";
    case Rule::kRetention:
      return absl::StrCat("RSS grew by ", FormatBytes(evidence.rss_growth_bytes),
                          ", but the job freed most of that.");
    case Rule::kBlindSpot:
      return blind_spot;
    case Rule::kCoarseSampling:
      return absl::StrCat(
          "With a sample every ", FormatBytes(evidence.sample_gap),
          ", a leak could have gone unseen. Set TFLEAK_SAMPLE_BYTES=32KiB, or run with --exact.");
    case Rule::kUnseenGrowth:
      if (evidence.file_bytes - evidence.disk_bytes >
          (evidence.unseen_bytes - evidence.disk_bytes) / 2) {
        return absl::StrCat(
            "RSS keeps growing, by ", FormatBytes(evidence.file_bytes - evidence.disk_bytes),
            " in mapped files. Look for mappings that are never closed, and for files in "
            "/dev/shm, whose pages stay until they are unlinked. One file on a disk is harmless.");
      }
      return absl::StrCat("RSS keeps growing, by ",
                          FormatBytes(evidence.unseen_bytes - evidence.disk_bytes),
                          " that is in no block that tfleak saw. Look for threads that never end "
                          "and mapped files, or run with --exact.");
    case Rule::kOutOfMemory:
      return "Nothing grew from pass to pass, but the job ran out of memory.";
    case Rule::kPagesOfDisk:
      return absl::StrCat(
          "RSS grew by ", FormatBytes(evidence.disk_bytes),
          " in mapped files that are on a disk, as with np.memmap. The kernel drops "
          "those pages when it needs the memory.");
    case Rule::kSmallGrowth:
      return absl::StrCat("A little grows steadily, ", FormatBytes(judgement.steady_rate.value),
                          " ", PerPass(loop),
                          ": too little to call a leak, unless the job runs much longer.");
    case Rule::kLevel:
      if (evidence.stopped_bytes < kLeastLeak) return "Live memory stayed level after warm-up.";
      return absl::StrCat("After warm-up, live memory rose by ",
                          FormatBytes(evidence.stopped_bytes), " and then stayed level.");
  }
  return "";
}

std::string OutOfMemoryReason(const OutOfMemory& death, const std::vector<Finding>& findings) {
  switch (death.kind) {
    case OutOfMemory::Kind::kLeak:
      return absl::StrCat(!findings.empty() && findings[0].kind == Verdict::kGcCycles
                              ? "Garbage that waited for Python's collector"
                              : "A leak",
                          " filled it; the op that failed was only the next to ask.");
    case OutOfMemory::Kind::kFragmentation:
      return "There was room in all, but in no one piece: the pool is fragmented.";
    case OutOfMemory::Kind::kDatasetOnDevice:
      return "The whole data set is copied to the device, whatever the batch size, as when arrays "
             "are given to fit() or from_tensor_slices().";
    case OutOfMemory::Kind::kStepTooLarge:
      break;
  }
  return absl::StrCat("No leak filled it: one step needs more than there is. Weights took ",
                      FormatSize(death.weight_bytes), ", optimizer state ",
                      FormatSize(death.optimizer_bytes), ", and activations and other data ",
                      FormatSize(death.other_bytes), ".");
}

std::string OutOfMemoryAdvice(const OutOfMemory& death, const Finding& largest) {
  if (death.kind == OutOfMemory::Kind::kFragmentation) {
    return "Set TF_GPU_ALLOCATOR=cuda_malloc_async, pad the inputs to a few sizes, or make the "
           "large tensors first.";
  }
  if (death.kind == OutOfMemory::Kind::kDatasetOnDevice) {
    return "Call tf.data.Dataset.from_tensor_slices under `with tf.device(\"CPU\")`, and pass its "
           "batches in place of the arrays.";
  }
  if (death.weight_bytes + death.optimizer_bytes >
      death.other_bytes + death.failure.requested_bytes) {
    return "Most of it does not shrink with the batch. Use a smaller model, an optimizer with less "
           "state, or more devices.";
  }
  std::string text =
      largest.kept_by && largest.kept_by->keeper.is_users &&
              largest.live_bytes >= death.failure.requested_bytes
          ? absl::StrCat("Keep less in ", KeeperName(largest), " at once, or use a smaller batch")
          : "Use a smaller batch";
  // The step had not reached its peak, so a bound near the whole says little.
  if (const double share = death.batch_share_that_fits.value_or(1); share < 0.5) {
    absl::StrAppend(&text, ": at most ", std::ceil(share * 100), "% of this one can fit");
  } else {
    text += ", starting with half of this one";
  }
  return text + ". Mixed precision and tf.recompute_grad shrink activations too.";
}

void AddWarnings(ProcessReport& process) {
  std::vector<std::string>& warnings = process.warnings;
  if (process.stopped_in) {
    warnings.insert(warnings.begin(),
                    absl::StrCat("--stop-after ended the job in ", LoopName(*process.stopped_in),
                                 ", so later loops were not seen."));
  }
  const Judgement* main = process.judgement();
  if (main != nullptr && main->evidence.unhooked_pool) warnings.emplace_back(kUnhookedPool);
  if (process.may_be_garbage) {
    warnings.emplace_back(
        "Neither a search for keepers nor a late collection showed whether the growth is garbage; "
        "`tfleak ab --try gc` would.");
  }
  for (const Finding& finding : process.findings) {
    const int64_t limit = LimitOf(process, finding.device).value_or(INT64_MAX);
    if (finding.bound != Bound::kLimit || finding.ceiling_bytes.value_or(0) <= limit) continue;
    warnings.insert(warnings.begin(),
                    absl::StrCat("When ", KeeperName(finding), " is full it will hold ",
                                 FormatSize(finding.ceiling_bytes.value_or(0)),
                                 ", which does not fit in ", FormatSize(limit), "."));
  }
}

}  // namespace

void AddWording(const std::string& blind_spot, ProcessReport& process) {
  const auto word = [&](std::vector<Finding>& findings) {
    for (Finding& finding : findings) {
      FitCure(LimitOf(process, finding.device), finding);
      if (finding.likely)
        finding.explanation = "Likely, from where it was made: " + finding.explanation;
    }
  };
  for (LoopReport& loop : process.loops) {
    for (Judgement& judgement : loop.memories) {
      judgement.reason = Reason(judgement, loop.iterations, blind_spot);
      word(judgement.findings);
    }
  }
  if (const Judgement* main = process.judgement()) process.reason = main->reason;
  word(process.findings);
  if (const std::optional<OutOfMemory>& death = process.out_of_memory) {
    const bool leak = death->kind == OutOfMemory::Kind::kLeak;
    process.reason = OutOfMemoryReason(*death, process.findings);
    for (Finding& finding : process.findings) {
      if (finding.device != death->failure.device) continue;
      if (death->failure.exceeds_limit()) finding.advice = OutOfMemoryAdvice(*death, finding);
      if (finding.kind != Verdict::kBounded) continue;
      finding.explanation = "It was live when the request failed.";
      finding.advice = leak ? "" : OutOfMemoryAdvice(*death, finding);
    }
  }
  AddWarnings(process);
}

}  // namespace tfleak
