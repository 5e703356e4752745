// Puts the rules and evidence of an analysis into words. Results are raw bytes, still to be
// escaped.

#ifndef TFLEAK_REPORT_RENDER_WORDING_H_
#define TFLEAK_REPORT_RENDER_WORDING_H_

#include <string>

#include "report/model.h"

namespace tfleak {

// Fills in every reason, the warnings that follow from the analysis, and what a bound or a
// post-mortem changes in a finding's explanation and advice. `blind_spot` is the recorder's own
// word on what it could not see.
void AddWording(const std::string& blind_spot, ProcessReport& process);

}  // namespace tfleak

#endif  // TFLEAK_REPORT_RENDER_WORDING_H_
