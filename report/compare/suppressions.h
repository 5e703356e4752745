// Known growth that `tfleak check` leaves out. docs/commands.md describes the file.

#ifndef TFLEAK_REPORT_COMPARE_SUPPRESSIONS_H_
#define TFLEAK_REPORT_COMPARE_SUPPRESSIONS_H_

#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "report/model.h"

namespace tfleak {

inline constexpr size_t kMaxSuppressionsBytes = 1 << 20;

struct Suppression {
  std::string key;      // "cause", "line", ...; empty for any.
  std::string pattern;  // A name, with * and ? as wildcards.
};

// As it is written in a clean file: "cause:onednn-cache".
std::string Describe(const Suppression& rule);

// Fails, naming `file` and the line, on text that is not a list of rules.
absl::StatusOr<std::vector<Suppression>> ParseSuppressions(std::string_view text,
                                                           const std::string& file);

// Whether `rule` names the cause, kernel, stage or a frame of `finding`.
bool MatchesKind(const Suppression& rule, const Finding& finding);

// Whether `rule` names this line or its file, with or without folders.
bool MatchesLocation(const Suppression& rule, const Location& location);

}  // namespace tfleak

#endif  // TFLEAK_REPORT_COMPARE_SUPPRESSIONS_H_
