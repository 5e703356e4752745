// Reads the files that searches for keepers leave beside a capture.

#ifndef TFLEAK_CAPTURE_SEARCHES_READER_H_
#define TFLEAK_CAPTURE_SEARCHES_READER_H_

#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "capture/searches/records.h"

namespace tfleak {

// Every number that refers to a text or a link is in range, and element 0 of both lists stands for
// none. A link has a parent unless it is a root, and `leads_to` is a root.
struct Search {
  SearchRecord header;
  std::vector<std::string> texts{1};
  std::vector<LinkRecord> links{1};
  std::vector<SampleRecord> samples;
};

// A file is written whole, so any damage fails. Time and memory are linear in the size.
absl::StatusOr<Search> ParseSearch(std::string_view bytes);

// Those that can be read of the capture file at `capture_path`, oldest first.
std::vector<Search> ReadSearches(std::string_view capture_path);

}  // namespace tfleak

#endif  // TFLEAK_CAPTURE_SEARCHES_READER_H_
