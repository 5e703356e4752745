#include "report/compare/conclusion.h"

#include <algorithm>
#include <string>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "report/render/phrases.h"

namespace tfleak {
namespace {

std::string Culprit(const ProcessReport& baseline) {
  const Finding* finding = MainFinding(baseline);
  const std::string at =
      finding != nullptr && finding->location ? " at " + BaseNameAndLine(*finding->location) : "";
  std::string text;
  if (baseline.verdict == Verdict::kLeak) {
    text = at.empty() ? "this is a leak" : "the leak is" + at;
    if (!baseline.device.empty()) absl::StrAppend(&text, ", on ", baseline.device);
  } else if (baseline.verdict == Verdict::kGcCycles) {
    text = absl::StrCat("garbage made", at, " waits for Python's cycle collector");
  } else if (baseline.verdict == Verdict::kBounded) {
    text = absl::StrCat("a buffer or cache", at, " fills and then stops growing");
  } else {
    text = "the growth is freed memory that the allocator keeps";
  }
  if (finding == nullptr) return text + ".";
  if (finding->cause != "unknown" && finding->cause != Name(baseline.verdict)) {
    absl::StrAppend(&text, " (", finding->cause, ")");
  }
  // The advice for retention is to change the allocator, which was just tried.
  const bool advise = !finding->advice.empty() && baseline.verdict != Verdict::kAllocatorRetention;
  return absl::StrCat(text, ".", advise ? " " + finding->advice : "");
}

std::string WorthTrying(const Experiment& experiment, const ProcessReport& baseline) {
  std::vector<std::string> names;
  if (baseline.verdict == Verdict::kAllocatorRetention) {
    names = {"arena-max", "trim", "jemalloc", "mimalloc"};
  } else if (!baseline.findings.empty() && baseline.findings.front().cause == "onednn-cache") {
    names = {"no-onednn"};
  } else if (baseline.verdict == Verdict::kGcCycles || baseline.may_be_garbage) {
    names = {"gc"};
  }
  for (const VariantResult& variant : experiment.variants) {
    names.erase(std::remove(names.begin(), names.end(), variant.name), names.end());
  }
  return absl::StrJoin(names, ",");
}

}  // namespace

std::vector<Statement> Conclude(const Experiment& experiment,
                                const std::vector<VariantTrials>& variants,
                                const ProcessReport* baseline) {
  if (baseline == nullptr) {
    return {{"No conclusion: the job was not measured under " + variants.front().name + "."}};
  }
  if (baseline->verdict == Verdict::kInconclusive) {
    return {{absl::StrCat("No conclusion: the run under ", variants.front().name,
                          " is inconclusive. ", baseline->reason)}};
  }
  if (baseline->verdict == Verdict::kHealthy) {
    return {{"There is nothing to cure: the job is healthy under " + variants.front().name + "."}};
  }

  std::vector<Statement> improvements;
  std::vector<Statement> cures;
  bool allocator_judged = false;
  bool allocator_helps = false;
  for (size_t i = 1; i < variants.size(); ++i) {
    const VariantTrials& variant = variants[i];
    const Effect effect = experiment.variants[i].effect;
    if (effect == Effect::kCures) {
      cures.push_back({absl::StrCat(variant.name, " cures this", cures.empty() ? "" : " too",
                                    "; here is the line to put ", variant.remedy_place, ":"),
                       variant.remedy});
    } else if (effect == Effect::kImproves) {
      improvements.push_back({absl::StrCat(
          variant.name, " is an improvement, not a cure: ", experiment.variants[i].detail, ".")});
    }
    if (!variant.tunes_allocator) continue;
    allocator_judged |= effect != Effect::kUnknown;
    allocator_helps |= effect == Effect::kCures || effect == Effect::kImproves;
  }

  std::vector<Statement> conclusion = improvements;
  if (cures.empty()) {
    const char* opening = allocator_helps    ? "No allocator cures this; "
                          : allocator_judged ? "No allocator helps; "
                                             : "No other allocator could be compared; ";
    conclusion.push_back({opening + Culprit(*baseline)});
    if (const std::string names = WorthTrying(experiment, *baseline); !names.empty()) {
      conclusion.push_back({"To test what may cure it, add:", "--try " + names});
    }
  }
  conclusion.insert(conclusion.end(), cures.begin(), cures.end());
  return conclusion;
}

}  // namespace tfleak
