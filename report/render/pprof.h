// A profile for pprof and the many tools that read its format.

#ifndef TFLEAK_REPORT_RENDER_PPROF_H_
#define TFLEAK_REPORT_RENDER_PPROF_H_

#include <string>

#include "report/model.h"

namespace tfleak {

// A gzipped profile.proto, so not for a terminal. Its sample types are `growth`, the bytes gained
// during the loop, and `growth_per_iteration`. Kernel and stage are both frames and labels.
std::string RenderPprof(const Report& report);

}  // namespace tfleak

#endif  // TFLEAK_REPORT_RENDER_PPROF_H_
