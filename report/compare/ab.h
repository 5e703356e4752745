// The judgement of `tfleak ab`. docs/allocators.md states its rules.

#ifndef TFLEAK_REPORT_COMPARE_AB_H_
#define TFLEAK_REPORT_COMPARE_AB_H_

#include <optional>
#include <string>
#include <vector>

#include "report/compare/experiment.h"
#include "report/model.h"

namespace tfleak {

// One run of the job.
struct Trial {
  VariantStatus status = VariantStatus::kFinished;
  std::string detail;            // Unless it finished, what happened.
  std::optional<Report> report;  // Nothing if there is no capture that can be read.
};

struct VariantTrials {
  std::string name;
  std::string remedy;            // A line that does the same without tfleak.
  std::string remedy_place;      // Where it goes: "in your launch script".
  bool tunes_allocator = false;  // As opposed to changing what the program does.
  std::vector<Trial> trials;     // Empty if the experiment was interrupted first.
};

// Compares each variant with the first. Leaves the folder and the command to the caller.
Experiment CompareVariants(const std::vector<VariantTrials>& variants);

}  // namespace tfleak

#endif  // TFLEAK_REPORT_COMPARE_AB_H_
