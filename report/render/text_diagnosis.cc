#include "report/render/text_diagnosis.h"

#include <algorithm>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "report/render/phrases.h"
#include "report/render/terminal.h"
#include "report/units.h"

namespace tfleak {
namespace {

constexpr int kMargin = 11;
constexpr int kFieldWidth = kColumns - kMargin;

std::string Margin(std::string_view label, bool color) {
  return Paint(absl::StrFormat("  %-*s", kMargin - 2, std::string(label)), Style::kDim, color);
}

std::string Where(const Finding& finding, bool color) {
  if (!finding.location)  // As on a library's own thread.
    return Field("Made in", finding.native_stack.empty() ? "" : finding.native_stack[0].module,
                 color);
  const std::string path = ShortenPath(FileAndLine(*finding.location), kFieldWidth);
  std::string text = Margin("Made at", color) + Paint(path, Style::kBold, color) + "\n";
  const char* doubt = "This line is uncertain: it mapped the memory, and another may fill it.";
  const std::string code =
      absl::StrReplaceAll(StatementAt(finding.source, finding.location->line), {{"\t", " "}});
  if (!code.empty()) {
    absl::StrAppend(&text, std::string(kMargin, ' '), "> ", KeepStart(code, kFieldWidth - 2), "\n");
  }
  return text + Field("", finding.location_uncertain ? doubt : "", color);
}

bool IsImport(const Finding& part) {
  return !part.python_stack.empty() && absl::StrContains(part.python_stack[0].file, "importlib");
}

// Importing TensorFlow takes more than all else in a small job, and is never what to cure.
std::string KilledPhrase(const Snapshot& snapshot) {
  const std::string live = absl::StrCat("with ", FormatSize(snapshot.live_bytes), " live");
  const auto largest = std::find_if_not(snapshot.parts.begin(), snapshot.parts.end(), IsImport);
  if (largest == snapshot.parts.end()) return live + ", mostly from imports.";
  return absl::StrCat(live, "; the largest part",
                      largest == snapshot.parts.begin() ? "" : " but for imports", " was ",
                      FindingBrief(*largest), ".");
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
  if (process.verdict == Verdict::kLeak || process.out_of_memory) style = Style::kRed;
  if (process.verdict == Verdict::kHealthy) style = Style::kGreen;
  return Paint(Wrap(Headline(process)), style, color);
}

std::string KeeperFields(const KeptBy& kept_by, bool color, Detail detail) {
  const Keeper& keeper = kept_by.keeper;
  std::string text = Field("Kept by", KeeperPhrase(kept_by), color);
  if (detail != Detail::kFull) return text;
  if (keeper.kind == Keeper::Kind::kGarbage)
    return text + Field("", PathPhrase(keeper, 0, keeper.path.size()), color);
  const std::string onward = PathPhrase(keeper, keeper.link + 1, keeper.path.size());
  if (!onward.empty()) text += Field("", "> " + onward, color);
  // A name of the user's says where it is; a library's structure needs the way to it.
  if (!keeper.is_users && keeper.link > 0)
    text += Field("Found in", PathPhrase(keeper, 0, keeper.link + 1), color);
  return text;
}

std::string FindingFields(const Finding& finding, bool color, Detail detail) {
  std::string text = (finding.kept_by ? KeeperFields(*finding.kept_by, color, detail) : "") +
                     Where(finding, color);
  const bool terse = detail == Detail::kAnswersOnly;
  if (!terse) text += Field("Also at", OtherLines(finding.other_locations), color);
  if (finding.kernel) text += Field("Kernel", KernelPhrase(*finding.kernel), color);
  if (finding.dataset) {
    const std::string& path = finding.dataset->path;
    text += Field("Stage", StagePhrase(*finding.dataset) + (path.empty() ? "" : " (" + path + ")"),
                  color);
  }
  const std::string why = terse || finding.explanation.empty() ? "" : ": " + finding.explanation;
  text += Field("Cause", finding.cause + why, color);
  return text + Field("Cure", finding.advice, color);
}

std::string FindingBrief(const Finding& finding) {
  std::string text =
      finding.kind == Verdict::kLeak
          ? FormatBytes(finding.rate.value) + " " +
                (finding.loop ? PerPass(*finding.loop) : "per pass")
          : FormatSize(finding.live_bytes) +
                (finding.kind == Verdict::kBounded ? "" : std::string(" ") + Name(finding.kind));
  if (finding.location) absl::StrAppend(&text, " at ", BaseNameAndLine(*finding.location));
  if (finding.kept_by && !finding.kept_by->keeper.name.empty())
    absl::StrAppend(&text, ", kept by ", finding.kept_by->keeper.name);
  if (!finding.device.empty()) absl::StrAppend(&text, " on ", finding.device);
  return absl::StrCat(text, " (", finding.cause, ")");
}

std::string Diagnosis(const ProcessReport& process, bool color, Detail detail) {
  std::string text = VerdictLine(process, color);
  const std::string reason = process.reason + " " + SensitivityPhrase(process);
  if (reason != " ") text += Wrap(reason);
  text += "\n";
  if (process.out_of_memory)
    text += Field("Failed", FailurePhrase(process.out_of_memory->failure), color);
  const Finding* main = MainFinding(process);
  if (main != nullptr && process.out_of_memory && process.out_of_memory->failure.exceeds_limit()) {
    text += Field("Cure", main->advice, color);  // What was live is beside the point.
  } else if (main != nullptr) {
    if (process.out_of_memory) text += Field("Largest", GrowthPhrase(*main), color);
    text += FindingFields(*main, color, detail);
    if (!main->kept_by && main->kind != Verdict::kAllocatorRetention)
      text += Field("Keeper", process.why_no_keepers, color);
    if (process.verdict == Verdict::kLeak && !process.out_of_memory) {
      // The headline has the rate of all leaks together, so say if this is only a part.
      const bool is_part = main->rate.value < 0.9 * process.headline_rate().value;
      text += is_part ? Field("Share", GrowthPhrase(*main), color)
                      : Field("Rate", RatePhrase(process.headline_rate()), color);
    }
  }
  if (detail != Detail::kAnswersOnly &&
      (!process.out_of_memory || process.iterations.source != IterationSource::kTime))
    text += Field("Loop", LoopPhrase(process.iterations), color);
  if (process.device.empty() &&
      (!process.out_of_memory || process.out_of_memory->failure.device.empty()))
    text += Field("Memory", MemoryPhrase(process), color);
  if (process.when_killed && !process.when_killed->parts.empty())
    text += Field("Killed", KilledPhrase(*process.when_killed), color);
  for (const Device& device : process.devices) {
    if (!process.out_of_memory &&
        (device.verdict != Verdict::kHealthy || process.devices.size() == 1))
      text += Field("Device", DevicePhrase(device), color);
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
