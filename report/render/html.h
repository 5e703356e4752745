// Pages that are one file each and need no network. Their scripts and style are under page/.

#ifndef TFLEAK_REPORT_RENDER_HTML_H_
#define TFLEAK_REPORT_RENDER_HTML_H_

#include <string>

#include "report/compare/experiment.h"
#include "report/model.h"

namespace tfleak {

// The page of `tfleak report`. Without JavaScript it shows the text report.
std::string RenderHtml(const Report& report);

// The page of `tfleak ab`, which overlays the variants.
std::string RenderHtml(const Experiment& experiment);

}  // namespace tfleak

#endif  // TFLEAK_REPORT_RENDER_HTML_H_
