// Whether a variant removes the growth behind the baseline's verdict.

#ifndef TFLEAK_REPORT_COMPARE_EFFECT_H_
#define TFLEAK_REPORT_COMPARE_EFFECT_H_

#include <cstdint>
#include <vector>

#include "report/compare/experiment.h"
#include "report/model.h"

namespace tfleak {

// The runs of one variant, each with a timeline.
using Runs = std::vector<const ProcessReport*>;

// Of `values`, which must not be empty.
Spread SpreadOf(std::vector<double> values);

// The run with the median verdict; of two, the worse.
const ProcessReport& TypicalRun(Runs runs);

// The longest warm-up of `runs`, but no more than half of `iterations`.
int64_t WarmUp(const Runs& runs, int64_t iterations);

// The iterations of `run` that a comparison over `iterations` covers. Slices of time do not
// correspond between runs, so without a loop that is all of them.
int64_t Covered(const ProcessReport& run, int64_t iterations);

struct EffectSize {
  Effect effect = Effect::kUnknown;
  double baseline_bytes = 0;  // The median growth that was compared.
  double variant_bytes = 0;
  bool after_warm_up = false;
  bool too_coarse = false;  // Unknown, as the variant kept too few points of these iterations.
};

// Over the first `iterations`, less `warm_up`. Every run of the variant must beat every run of the
// baseline.
EffectSize MeasureEffect(const Runs& baseline, const Runs& variant, int64_t warm_up,
                         int64_t iterations);

}  // namespace tfleak

#endif  // TFLEAK_REPORT_COMPARE_EFFECT_H_
