#include "symbolize/store.h"

#include <unistd.h>
#include <zlib.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <cstdlib>

#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "capture/folder.h"
#include "capture/module.h"

namespace tfleak {
namespace {

constexpr char kExtension[] = ".symbols";
constexpr size_t kLargestText = 256 << 20;

std::string FileName(const std::string& text) {
  return absl::StrCat("/", absl::Hex(Fingerprint(text), absl::kZeroPad16), kExtension);
}

std::string Unpack(const std::string& path) {
  gzFile file = gzopen(path.c_str(), "rbe");
  std::string text;
  std::array<char, 1 << 16> chunk;
  for (int count = 0;
       text.size() < kLargestText && (count = gzread(file, chunk.data(), chunk.size())) > 0;) {
    text.append(chunk.data(), count);
  }
  gzclose(file);
  return text;
}

}  // namespace

Store::Store(const std::string& folder) : folder_(folder) {
  for (const std::string& path :
       ListFiles(folder, kExtension).value_or(std::vector<std::string>())) {
    const std::string text = Unpack(path);
    if (!absl::EndsWith(path, FileName(text))) continue;
    Parse(text);
    superseded_.push_back(folder + FileName(text));
  }
}

// One record a line, of C-escaped fields between tabs. Unknown records are for later versions.
//   module BUILD
//   symbol ADDRESS FUNCTION FILE LINE    (of the last module)
//   source KEY FIRST_LINE TEXT...
std::string Store::Format() const {
  std::string text;
  for (const auto& [build, by_address] : symbols) {
    absl::StrAppend(&text, "module\t", absl::CEscape(build), "\n");
    for (const auto& [address, symbol] : by_address) {
      absl::StrAppend(&text, "symbol\t", address, "\t", absl::CEscape(symbol.function), "\t",
                      absl::CEscape(symbol.file), "\t", symbol.line, "\n");
    }
  }
  for (const auto& [key, source] : sources) {
    absl::StrAppend(&text, "source\t", absl::CEscape(key), "\t", source.first_line);
    for (const std::string& line : source.lines) absl::StrAppend(&text, "\t", absl::CEscape(line));
    text += '\n';
  }
  return text;
}

void Store::Parse(const std::string& text) {
  std::map<uint64_t, Symbol>* module = nullptr;
  for (const absl::string_view record : absl::StrSplit(text, '\n')) {
    std::vector<std::string> fields;
    for (const absl::string_view field : absl::StrSplit(record, '\t')) {
      if (!absl::CUnescape(field, &fields.emplace_back())) return;
    }
    uint64_t address = 0;
    int line = 0;
    if (fields[0] == "module" && fields.size() == 2) {
      module = &symbols[fields[1]];
    } else if (fields[0] == "symbol" && fields.size() == 5 && module != nullptr &&
               absl::SimpleAtoi(fields[1], &address) && absl::SimpleAtoi(fields[4], &line)) {
      module->try_emplace(address, Symbol{fields[2], fields[3], line});
    } else if (fields[0] == "source" && fields.size() > 3 && absl::SimpleAtoi(fields[2], &line)) {
      sources.try_emplace(fields[1], SourceLines{line, {fields.begin() + 3, fields.end()}});
    }
  }
}

absl::Status Store::Save() {
  const std::string text = Format();
  const std::string path = folder_ + FileName(text);
  const std::string failure = "cannot store names in " + folder_;
  std::string temporary = path + ".XXXXXX";
  const int descriptor = mkstemp(temporary.data());
  if (descriptor < 0) return absl::ErrnoToStatus(errno, failure);

  gzFile file = gzdopen(descriptor, "wb1");
  const bool complete = gzfwrite(text.data(), 1, text.size(), file) == text.size();
  if (gzclose(file) != Z_OK || !complete || std::rename(temporary.c_str(), path.c_str()) != 0) {
    absl::Status status = absl::ErrnoToStatus(errno, failure);
    unlink(temporary.c_str());
    return status;
  }
  for (const std::string& old : superseded_) {
    if (old != path) unlink(old.c_str());
  }
  superseded_ = {path};
  return absl::OkStatus();
}

}  // namespace tfleak
