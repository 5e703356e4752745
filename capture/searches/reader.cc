#include "capture/searches/reader.h"

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "capture/decoder.h"
#include "capture/records.h"

namespace tfleak {
namespace {

constexpr uint64_t kMostFileBytes = 64 << 20;
constexpr uint64_t kLargestNumber = uint64_t{1} << 44;  // For counts, which get added up.

// Checks records and adds them to a search. Each method returns whether its record made sense.
class Builder {
 public:
  explicit Builder(Search& search) : out_(search) {}

  bool AddChunk(std::string_view chunk) {
    for (Decoder records(chunk); !records.done();) {
      uint8_t type = 0;
      std::string_view body;
      records(type, body);
      if (!records.ok() || has_header_ == (type == SearchRecord::kType) ||
          !Decode<SearchRecord>(type, body) || !Decode<TextRecord>(type, body) ||
          !Decode<LinkRecord>(type, body) || !Decode<SampleRecord>(type, body)) {
        return false;
      }
    }
    return true;
  }

  bool is_whole() const { return has_header_ && out_.samples.size() == out_.header.samples; }

 private:
  template <typename Record>
  bool Decode(uint8_t type, std::string_view body) {
    if (type != Record::kType) return true;
    Record record;
    Decoder fields(body);
    record.Fields(fields);
    return fields.ok() && Add(record);
  }

  bool IsBlock(uint32_t link) const {
    return link < out_.links.size() && out_.links[link].leads_to == 0;
  }

  bool Add(const SearchRecord& header) {
    out_.header = header;
    return has_header_ = true;
  }

  bool Add(const TextRecord& text) {
    out_.texts.emplace_back(text.text);
    return text.text.size() <= kLongestSearchText && out_.texts.size() <= 4 * kMostSearchLinks;
  }

  bool Add(const LinkRecord& link) {
    const bool is_valid =
        out_.links.size() <= kMostSearchLinks && link.kind <= LinkKind::kOtherMemory &&
        IsBlock(link.parent) && IsRoot(link.kind) == (link.parent == 0) &&
        depths_[link.parent] <= kDeepestSearchLink && IsBlock(link.leads_to) &&
        (link.leads_to == 0 || (link.parent != 0 && out_.links[link.leads_to].parent == 0)) &&
        std::max({link.name, link.type, link.scope, link.file}) < out_.texts.size() &&
        std::max(link.items, link.most_items) <= kLargestNumber;
    if (!is_valid) return false;
    out_.links.push_back(link);
    depths_.push_back(depths_[link.parent] + 1);
    return true;
  }

  bool Add(const SampleRecord& sample) {
    out_.samples.push_back(sample);
    return IsBlock(sample.link) && out_.samples.size() <= kMostSearchSamples;
  }

  Search& out_;
  std::vector<uint32_t> depths_ = {0};
  bool has_header_ = false;
};

// Removes a 32-bit number from the front; 0 if there is none.
uint32_t TakeWord(std::string_view& bytes) {
  uint32_t word = 0;
  if (bytes.size() >= sizeof word) std::memcpy(&word, bytes.data(), sizeof word);
  bytes.remove_prefix(std::min(bytes.size(), sizeof word));
  return word;
}

}  // namespace

absl::StatusOr<Search> ParseSearch(std::string_view bytes) {
  if (bytes.substr(0, kMagic.size()) != kMagic) return absl::DataLossError("it is not a search");
  bytes.remove_prefix(kMagic.size());
  if (TakeWord(bytes) > kFormatVersion) return absl::UnimplementedError("its format is too new");
  Search search;
  Builder builder(search);
  while (!bytes.empty()) {
    const uint32_t size = TakeWord(bytes);
    const uint32_t checksum = TakeWord(bytes);
    const std::string_view chunk = bytes.substr(0, size);
    if (chunk.size() != size || Checksum(chunk) != checksum || !builder.AddChunk(chunk)) {
      return absl::DataLossError("it is damaged");
    }
    bytes.remove_prefix(size);
  }
  if (!builder.is_whole()) return absl::DataLossError("it is cut short");
  return search;
}

std::vector<Search> ReadSearches(std::string_view capture_path) {
  const std::string stem(
      absl::StripSuffix(std::string(capture_path), std::string(kCaptureExtension)));
  std::vector<Search> searches;
  for (uint32_t number = 0; number < kMostSearchFiles; ++number) {
    const std::string path = absl::StrCat(stem, ".", number, std::string(kSearchExtension));
    std::error_code error;
    const uint64_t size = std::filesystem::file_size(path, error);  // Of regular files only.
    if (error || size > kMostFileBytes) continue;
    std::string bytes(size, '\0');
    std::ifstream(path, std::ios::binary).read(bytes.data(), static_cast<std::streamsize>(size));
    if (absl::StatusOr<Search> search = ParseSearch(bytes); search.ok()) {
      searches.push_back(*std::move(search));
    }
  }
  std::stable_sort(searches.begin(), searches.end(), [](const Search& a, const Search& b) {
    return a.header.clock < b.header.clock;
  });
  return searches;
}

}  // namespace tfleak
