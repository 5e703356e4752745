#include "symbolize/symbolizer.h"

#include <algorithm>
#include <utility>

#include "absl/strings/escaping.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "symbolize/call_chain.h"
#include "symbolize/debug_lines.h"
#include "symbolize/elf_file.h"
#include "symbolize/regular_file.h"
#include "symbolize/store.h"

namespace tfleak {
namespace {

constexpr int kContextLines = 4;
constexpr size_t kLargestSource = 16 << 20;
constexpr size_t kLongestSourceLine = 400;

std::string BuildKey(const Module& module) {
  if (!module.build_id.empty()) return absl::BytesToHexString(std::string(module.build_id));
  return absl::StrCat(module.head_size, "-", absl::Hex(module.head_hash));
}

std::vector<Symbol> LookUp(const ElfFile& file, absl::Span<const uint64_t> sorted) {
  std::vector<Symbol> symbols(sorted.size());
  const std::unique_ptr<ElfFile> debug = file.OpenDebugFile();
  for (const ElfFile* source : {&file, static_cast<const ElfFile*>(debug.get())}) {
    if (source == nullptr) continue;
    std::vector<std::string> names = source->FunctionNames(sorted);
    for (size_t i = 0; i < names.size(); ++i) {
      if (symbols[i].function.empty()) symbols[i].function = std::move(names[i]);
    }
    AddDebugLines(source->elf(), sorted, absl::MakeSpan(symbols));
  }
  return symbols;
}

// Empty if the file is missing, or was changed after the job began.
std::string SourceAsItRan(const std::string& path, int64_t job_start_unix_seconds) {
  const RegularFile file(path);
  const bool usable = file.is_open() && file.size() <= kLargestSource &&
                      file.modified_unix_seconds() <= job_start_unix_seconds;
  return usable ? file.Read(0, kLargestSource) : "";
}

SourceLines LinesAround(const std::string& content, int line) {
  if (content.empty()) return {};
  SourceLines source{std::max(1, line - kContextLines), {}};
  int number = 0;
  for (const absl::string_view text :
       absl::StrSplit(absl::StripSuffix(absl::StripPrefix(content, "\xEF\xBB\xBF"), "\n"), '\n')) {
    if (++number < source.first_line) continue;
    if (number - kContextLines > line) break;
    source.lines.emplace_back(absl::StripSuffix(text, "\r").substr(0, kLongestSourceLine));
  }
  return number < line ? SourceLines() : source;
}

}  // namespace

class Symbolizer::State {
 public:
  State(const std::string& folder, std::string root) : store(folder), file_root(std::move(root)) {}

  Store store;
  std::string file_root;
  bool unsaved = false;
};

Symbolizer::Symbolizer(const std::string& capture_folder, const std::string& file_root)
    : state_(std::make_unique<State>(capture_folder, file_root)) {}

Symbolizer::~Symbolizer() = default;

ModuleSymbols Symbolizer::Resolve(const Module& module, absl::Span<const uint64_t> addresses) {
  std::map<uint64_t, Symbol>& known = state_->store.symbols[BuildKey(module)];
  std::vector<uint64_t> wanted;
  for (const uint64_t address : addresses) {
    if (known.count(address) == 0) wanted.push_back(address);
  }
  std::sort(wanted.begin(), wanted.end());
  wanted.erase(std::unique(wanted.begin(), wanted.end()), wanted.end());

  ModuleSymbols result;
  const bool has_file = !module.path.empty() && module.path != "linux-vdso.so.1";
  if (!wanted.empty() && has_file) {
    const std::string path(module.path);
    if (const ElfFile file(state_->file_root + path); file.Matches(module)) {
      std::vector<Symbol> found = LookUp(file, wanted);
      for (size_t i = 0; i < wanted.size(); ++i) known[wanted[i]] = std::move(found[i]);
      state_->unsaved = true;
    } else {
      result.warning = absl::StrCat(
          path, file.is_readable() ? " has changed since the run" : " is missing or unreadable",
          ", so its functions have no names; run `tfleak report` once where the job ran");
    }
  }
  for (const uint64_t address : addresses) {
    const auto entry = known.find(address);
    result.symbols.push_back(entry == known.end() ? Symbol() : entry->second);
  }
  return result;
}

SourceLines Symbolizer::Source(const std::string& path, int line, int64_t job_start_unix_seconds) {
  std::map<std::string, SourceLines>& sources = state_->store.sources;
  const std::string key = absl::StrCat(job_start_unix_seconds, ":", line, ":", path);
  if (const auto stored = sources.find(key); stored != sources.end()) return stored->second;

  SourceLines source = LinesAround(
      line < 1 ? "" : SourceAsItRan(state_->file_root + path, job_start_unix_seconds), line);
  if (!source.lines.empty()) {
    sources[key] = source;
    state_->unsaved = true;
  }
  return source;
}

std::optional<NameUse> Symbolizer::UseOf(const PythonName& name, const std::string& path,
                                         int loop_line, int64_t job_start_unix_seconds) {
  constexpr char kJoins[] = "joins";
  std::map<std::string, SourceLines>& sources = state_->store.sources;
  const auto key_of = [&](const std::string& scope, int line) {
    return absl::StrCat(job_start_unix_seconds, ":use of ", name.identifier, scope, ":", line, ":",
                        path);
  };
  const std::string key =
      key_of(absl::StrCat(" ", static_cast<int>(name.kind), name.owner), loop_line);
  const std::string source = sources.count(key) == 0
                                 ? SourceAsItRan(state_->file_root + path, job_start_unix_seconds)
                                 : "";
  if (!source.empty()) {
    const NameUse use = FindNameUse(source, name, loop_line);
    sources[key] = {use.line, {absl::StrCat(use.definition, use.joins ? kJoins : "")}};
    state_->unsaved = true;
  }
  // A store may have the answer only for the whole file, and a definition only with no line.
  auto stored = sources.find(key);
  for (const int line : {loop_line, 0}) {
    if (stored == sources.end()) stored = sources.find(key_of("", line));
  }
  if (stored == sources.end()) return std::nullopt;
  NameUse use{stored->second.first_line};
  absl::string_view rest = stored->second.lines[0];
  use.joins = absl::ConsumeSuffix(&rest, kJoins);
  if (!absl::SimpleAtoi(rest, &use.definition)) use.definition = 0;
  return use;
}

int Symbolizer::LineOfCall(const std::vector<std::string>& methods, size_t index,
                           const std::string& path, int64_t job_start_unix_seconds) {
  std::map<std::string, SourceLines>& sources = state_->store.sources;
  const std::string key = absl::StrCat(job_start_unix_seconds, ":call ", index, " of ",
                                       absl::StrJoin(methods, "."), ":", path);
  if (const auto stored = sources.find(key); stored != sources.end())
    return stored->second.first_line;
  const int line = FindCallInChain(SourceAsItRan(state_->file_root + path, job_start_unix_seconds),
                                   methods, index);
  if (line != 0) {
    sources[key] = {line, {methods[index]}};
    state_->unsaved = true;
  }
  return line;
}

absl::Status Symbolizer::Save() {
  if (!state_->unsaved) return absl::OkStatus();
  absl::Status status = state_->store.Save();
  state_->unsaved = !status.ok();
  return status;
}

}  // namespace tfleak
