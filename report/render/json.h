// The report as JSON, for programs. docs/formats.md lists every key.

#ifndef TFLEAK_REPORT_RENDER_JSON_H_
#define TFLEAK_REPORT_RENDER_JSON_H_

#include <string>

#include "report/model.h"

namespace tfleak {

enum class JsonLayout { kIndented, kCompact };

// Printable ASCII that ends in a newline. Bytes that are not UTF-8 become U+FFFD. The result does
// not depend on where the capture lies.
std::string RenderJson(const Report& report, JsonLayout layout = JsonLayout::kIndented);

}  // namespace tfleak

#endif  // TFLEAK_REPORT_RENDER_JSON_H_
