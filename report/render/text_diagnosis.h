// The first screen of the text formats: is it a leak, how fast, from which line, why, and the cure.

#ifndef TFLEAK_REPORT_RENDER_TEXT_DIAGNOSIS_H_
#define TFLEAK_REPORT_RENDER_TEXT_DIAGNOSIS_H_

#include <string>
#include <string_view>

#include "report/model.h"

namespace tfleak {

// `text` wrapped beside a label in the margin. Empty if `text` is.
std::string Field(std::string_view label, std::string_view text, bool color);

// One line that starts with `prefix`: the command, which process it is, and how it ended.
std::string ProcessTitle(const ProcessReport& process, std::string_view prefix, bool with_host);

// The headline in the colour of its verdict.
std::string VerdictLine(const ProcessReport& process, bool color);

// How much of a diagnosis is shown. Each level leaves out more than the one before it.
enum class Detail {
  kFull,
  kNoKeeperPath,
  kAnswersOnly,  // Nor the other lines, the cause's explanation or the loop's figures.
};

// The keeper and its path, as fields.
std::string KeeperFields(const KeptBy& kept_by, bool color, Detail detail = Detail::kFull);

// The keeper, line, kernel, stage, cause and cure, as fields.
std::string FindingFields(const Finding& finding, bool color, Detail detail = Detail::kFull);

// A finding in a few words: "600 kB per pass at train.py:28, kept by outputs (tensors-kept)".
std::string FindingBrief(const Finding& finding);

// The verdict, its reason, the main finding, the loop, the time left and growing devices.
std::string Diagnosis(const ProcessReport& process, bool color, Detail detail = Detail::kFull);

}  // namespace tfleak

#endif  // TFLEAK_REPORT_RENDER_TEXT_DIAGNOSIS_H_
