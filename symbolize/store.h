// The names and source lines that are kept beside a capture.
//
// A store is a gzipped text file, `<hash of the text>.symbols`. Named by its content, it cannot be
// overwritten by another viewer or by a folder that is copied over this one. Readers merge all.

#ifndef TFLEAK_SYMBOLIZE_STORE_H_
#define TFLEAK_SYMBOLIZE_STORE_H_

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "symbolize/symbolizer.h"

namespace tfleak {

class Store {
 public:
  // Merges the stores in `folder` and the folders below it. Skips those that are damaged, or over
  // 256 MiB when unpacked.
  explicit Store(const std::string& folder);

  // Writes everything as one new store, which replaces those that were read from the folder itself.
  absl::Status Save();

  std::map<std::string, std::map<uint64_t, Symbol>> symbols;  // By build, then address.
  std::map<std::string, SourceLines> sources;                 // By job, line and path.

 private:
  std::string Format() const;
  void Parse(const std::string& text);

  std::string folder_;
  std::vector<std::string> superseded_;
};

}  // namespace tfleak

#endif  // TFLEAK_SYMBOLIZE_STORE_H_
