// The style and scripts of this folder, which the build turns into strings.

#ifndef TFLEAK_REPORT_RENDER_PAGE_ASSETS_H_
#define TFLEAK_REPORT_RENDER_PAGE_ASSETS_H_

namespace tfleak {

extern const char kPageStyle[];
// Each starts with d3, and draws the JSON in the element with the id "data".
extern const char kReportScript[];
extern const char kExperimentScript[];

}  // namespace tfleak

#endif  // TFLEAK_REPORT_RENDER_PAGE_ASSETS_H_
