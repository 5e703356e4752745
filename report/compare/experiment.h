// The result of `tfleak ab`: one job under several variants, compared over the same iterations.
//
// Plain data, like report/model.h, and with the same rule: a renderer must escape all text.

#ifndef TFLEAK_REPORT_COMPARE_EXPERIMENT_H_
#define TFLEAK_REPORT_COMPARE_EXPERIMENT_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "report/model.h"

namespace tfleak {

// The median of a variant's runs, and their range.
struct Spread {
  double median = 0;
  double low = 0;
  double high = 0;
};

// Over the first Experiment::iterations iterations.
struct Measurements {
  Spread peak_rss_bytes;
  Spread rss_growth_bytes;
  Spread live_growth_bytes;
  Spread seconds_per_iteration;  // After warm-up.
  Spread device_growth_bytes;
};

enum class VariantStatus {
  kFinished,     // Every run ended with status 0.
  kFailed,       // A run crashed, was killed or gave another status.
  kInterrupted,  // The user stopped the experiment before or during its only run.
  kSkipped,      // It cannot run here.
};

// What a variant does to the growth behind the baseline's verdict.
enum class Effect { kBaseline, kCures, kImproves, kNone, kWorsens, kUnknown };

// The spellings of the public interface: "finished", "cures".
inline const char* Name(VariantStatus status) {
  constexpr const char* kNames[] = {"finished", "failed", "interrupted", "skipped"};
  return kNames[static_cast<int>(status)];
}
inline const char* Name(Effect effect) {
  constexpr const char* kNames[] = {"baseline", "cures", "improves", "none", "worsens", "unknown"};
  return kNames[static_cast<int>(effect)];
}

struct VariantResult {
  std::string name;
  VariantStatus status = VariantStatus::kFinished;
  std::string detail;  // Why it failed or was skipped, or why its effect is unknown.
  Effect effect = Effect::kUnknown;
  std::string remedy;      // A line that has the variant's effect without tfleak.
  int runs = 0;            // That the measurements come from.
  int64_t iterations = 0;  // The fewest that one of those runs made.
  std::optional<Verdict> verdict;
  std::optional<Measurements> measurements;
  std::vector<TimelinePoint> timeline;  // All of its median run; empty if nothing was recorded.
};

// A paragraph of plain words, and perhaps a line to copy that it introduces.
struct Statement {
  std::string text;
  std::string code;
};

struct Experiment {
  std::string folder;
  std::vector<std::string> command;
  int64_t iterations = 0;  // That the variants are compared over.
  int64_t warm_up = 0;     // Left out of the growth by which effects are judged.
  IterationSource source = IterationSource::kTensorFlow;
  std::vector<VariantResult> variants;  // The baseline, glibc, first.
  std::vector<std::string> cured_by;
  std::vector<Statement> conclusion;
};

}  // namespace tfleak

#endif  // TFLEAK_REPORT_COMPARE_EXPERIMENT_H_
