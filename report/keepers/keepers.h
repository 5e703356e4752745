// Turns the paths that the job's searches found into keepers.

#ifndef TFLEAK_REPORT_KEEPERS_KEEPERS_H_
#define TFLEAK_REPORT_KEEPERS_KEEPERS_H_

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "capture/reader.h"
#include "capture/searches/reader.h"
#include "report/keeper.h"

namespace tfleak {

struct KeeperShare {
  uint32_t keeper;       // Indexes KeeperMap::keepers.
  double share;          // Of the context's judged bytes. What the shares leave of 1 is unknown.
  uint32_t clock;        // Of the search that saw them.
  uint32_t first_birth;  // Both are clocks, and 0 if they are unknown.
  uint32_t last_birth;
  bool is_recent;  // The keeper's items all came late in the span.
};

// Blocks that a search found in a keeper.
struct HeldBlocks {
  uint32_t keeper;
  uint32_t birth;  // Both are clocks.
  uint32_t clock;
  double bytes;
};

struct KeeperMap {
  explicit KeeperMap(size_t contexts = 0)
      : of_context(contexts), last_seen(contexts), former(contexts) {}

  std::vector<Keeper> keepers;
  std::vector<std::vector<KeeperShare>> of_context;  // Indexed like Capture::contexts.
  // By the latest search that found any of the context's, however few. Its twins have none.
  std::vector<std::vector<HeldBlocks>> last_seen;
  // For a context that lost blocks from before the span, and has no other keeper: the one that had
  // most of the rest at the next search.
  std::vector<std::optional<uint32_t>> former;
  uint32_t clock = 0;  // Of the search that was used; 0 if none was.
};

// All the searches of one process.
class Searches {
 public:
  Searches() = default;
  // Reads those that lie beside the capture file at `path`. Damage loses only keepers.
  Searches(const std::string& path, const Capture& capture);
  // `searches` are oldest first.
  Searches(std::vector<Search> searches, const Capture& capture);

  bool empty() const { return data_ == nullptr; }

  // The keepers of the blocks that were born after the point with clock `first` and up to the one
  // with clock `last`, by the search that saw most of them still as they were at `last`.
  // A context that it missed is taken from the next best. Blocks that were only in flight are left
  // out, unless `first` is 0, which asks for the keepers of all that is live.
  // `in_one_pass` tells whether the births between two clocks are sure to be of one pass.
  using InOnePass = std::function<bool(uint32_t first_birth, uint32_t last_birth)>;
  KeeperMap KeepersOf(uint32_t first, uint32_t last, const InOnePass& in_one_pass = {}) const;

 private:
  struct Data;

  std::shared_ptr<const Data> data_;  // Null if there are no searches.
  size_t contexts_ = 0;
};

}  // namespace tfleak

#endif  // TFLEAK_REPORT_KEEPERS_KEEPERS_H_
