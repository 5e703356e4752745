// A model is built in loops too, over its layers or its weights. Those grow with each pass, and are
// none of the job's.

#ifndef TFLEAK_REPORT_ANALYSIS_MODEL_BUILDING_H_
#define TFLEAK_REPORT_ANALYSIS_MODEL_BUILDING_H_

#include "report/analysis/contexts.h"
#include "report/analysis/loops.h"
#include "report/keepers/keepers.h"

namespace tfleak {

// Whether the loop builds or loads the parts of one model. One that makes a model on each pass does
// not.
bool BuildsOneModel(const Contexts& contexts, const Loop& loop, const Searches& searches);

}  // namespace tfleak

#endif  // TFLEAK_REPORT_ANALYSIS_MODEL_BUILDING_H_
