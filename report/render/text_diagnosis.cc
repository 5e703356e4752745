#include "report/render/text_diagnosis.h"

#include <algorithm>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "report/render/phrases.h"
#include "report/render/terminal.h"
#include "report/units.h"

namespace tfleak {
namespace {

constexpr int kMargin = 10;
constexpr int kFieldWidth = kColumns - kMargin;

std::string Margin(std::string_view label, bool color) {
  return Paint(absl::StrFormat("  %-*s", kMargin - 2, std::string(label)), Style::kDim, color);
}

std::string SourceLine(const SourceExcerpt& source, int line) {
  const int64_t index = int64_t{line} - source.first_line;
  if (index < 0 || index >= static_cast<int64_t>(source.lines.size())) return "";
  return absl::StrReplaceAll(absl::StripAsciiWhitespace(source.lines[index]), {{"\t", " "}});
}

std::string Where(const Finding& finding, bool color) {
  if (!finding.location) return "";
  const std::string path = ShortenPath(FileAndLine(*finding.location), kFieldWidth);
  std::string text = Margin("Line", color) + Paint(path, Style::kBold, color) + "\n";
  const std::string code = SourceLine(finding.source, finding.location->line);
  if (!code.empty()) {
    absl::StrAppend(&text, std::string(kMargin, ' '), "> ", KeepStart(code, kFieldWidth - 2), "\n");
  }
  return text;
}

std::string OtherLines(const std::vector<Location>& locations) {
  constexpr size_t kShown = 3;
  std::vector<std::string> names;
  for (size_t i = 0; i < std::min(kShown, locations.size()); ++i) {
    names.push_back(BaseNameAndLine(locations[i]));
  }
  if (locations.size() > kShown) names.push_back(absl::StrCat(locations.size() - kShown, " more"));
  return absl::StrJoin(names, ", ");
}

}  // namespace

std::string Field(std::string_view label, std::string_view text, bool color) {
  if (text.empty()) return "";
  return Margin(label, color) + Wrap(text, std::string(kMargin, ' ')).substr(kMargin);
}

std::string ProcessTitle(const ProcessReport& process, std::string_view prefix, bool with_host) {
  const std::string state = KeepStart(
      absl::StrCat(" (", ProcessLabel(process.id, with_host), ", ", EndingPhrase(process), ")"),
      kColumns * 3 / 4);
  const int room = kColumns - DisplayWidth(prefix) - DisplayWidth(state);
  // Folders are the first thing to go, as the names of the program and its script say the most.
  std::vector<std::string> words = process.command;
  for (std::string& word : words) {
    if (DisplayWidth(ShellCommand(words)) <= room) break;
    if (word.find_first_of(" =") == std::string::npos) word.erase(0, word.rfind('/') + 1);
  }
  return absl::StrCat(std::string(prefix), KeepStart(ShellCommand(words), room), state, "\n");
}

std::string VerdictLine(const ProcessReport& process, bool color) {
  Style style = Style::kYellow;
  if (process.verdict == Verdict::kLeak) style = Style::kRed;
  if (process.verdict == Verdict::kHealthy) style = Style::kGreen;
  return Paint(Wrap(Headline(process)), style, color);
}

std::string FindingFields(const Finding& finding, bool color) {
  std::string text = Where(finding, color);
  text += Field("Also at", OtherLines(finding.other_locations), color);
  text += Field("Device", finding.device, color);
  if (finding.kernel) text += Field("Kernel", KernelPhrase(*finding.kernel), color);
  if (finding.dataset) {
    const std::string& path = finding.dataset->path;
    text += Field("Stage", StagePhrase(*finding.dataset) + (path.empty() ? "" : " (" + path + ")"),
                  color);
  }
  const std::string why = finding.explanation.empty() ? "" : ": " + finding.explanation;
  text += Field("Cause", finding.cause + why, color);
  return text + Field("Cure", finding.advice, color);
}

std::string FindingBrief(const Finding& finding) {
  std::string text = finding.kind == Verdict::kLeak
                         ? FormatBytes(finding.rate.value) + " per iteration"
                         : absl::StrCat(FormatSize(finding.live_bytes), " ", Name(finding.kind));
  if (finding.location) absl::StrAppend(&text, " at ", BaseNameAndLine(*finding.location));
  if (!finding.device.empty()) absl::StrAppend(&text, " on ", finding.device);
  return absl::StrCat(text, " (", finding.cause, ")");
}

std::string Diagnosis(const ProcessReport& process, bool color) {
  std::string text = VerdictLine(process, color);
  const std::string reason = process.reason + " " + SensitivityPhrase(process);
  if (reason != " ") text += Wrap(reason);
  text += "\n";
  if (const Finding* main = MainFinding(process)) {
    text += FindingFields(*main, color);
    // The headline has the rate of all leaks together, so say if this is only a part.
    if (process.verdict == Verdict::kLeak && main->rate.value < 0.9 * process.steady_rate.value) {
      text += Field("Share", GrowthPhrase(*main), color);
    }
  }
  text += Field("Loop", LoopPhrase(process.iterations), color);
  text += Field("Memory", MemoryPhrase(process), color);
  for (const Device& device : process.devices) {
    if (device.verdict != Verdict::kHealthy) text += Field("Device", DevicePhrase(device), color);
  }
  if (!process.alike.empty()) {
    const size_t count = process.alike.size();
    text += Field("Alike",
                  absl::StrCat(count, count == 1 ? " more process has" : " more processes have",
                               " the same diagnosis."),
                  color);
  }
  return text;
}

}  // namespace tfleak
