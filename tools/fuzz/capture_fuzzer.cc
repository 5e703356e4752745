// A libFuzzer target: any bytes, as a capture, go through the reader, the analysis and the
// renderers. docs/capture.md has the command.

#include <cstdint>
#include <fstream>
#include <string>

#include "capture/reseal.h"
#include "report/analyze.h"
#include "report/render/folded.h"
#include "report/render/text.h"

// The working directory must be an empty folder.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* bytes, size_t size) {
  std::ofstream("input.tfleak") << tfleak::Resealed(std::string(bytes, bytes + size));
  const absl::StatusOr<tfleak::Report> report = tfleak::AnalyzeFolder(".");
  if (!report.ok()) return 0;
  tfleak::RenderText(*report, {});
  tfleak::RenderFolded(*report);
  return 0;
}
