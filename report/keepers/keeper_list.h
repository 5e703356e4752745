// Gathers the sightings that were chosen, from any searches, into whole keepers.

#ifndef TFLEAK_REPORT_KEEPERS_KEEPER_LIST_H_
#define TFLEAK_REPORT_KEEPERS_KEEPER_LIST_H_

#include <cstdint>
#include <map>
#include <string>
#include <tuple>
#include <vector>

#include "report/keeper.h"
#include "report/keepers/path_tree.h"
#include "report/keepers/sightings.h"

namespace tfleak {

class KeeperList {
 public:
  // Oldest first. They outlive the list.
  explicit KeeperList(const std::vector<PathTree>& trees) : trees_(trees) {}

  // Returns the keeper's number. `keeper` outlives the list.
  uint32_t Add(size_t tree, const Keeper& keeper, const Sighting& sighting);
  // The same for a sighting that was not chosen. It describes only a keeper that has no other.
  uint32_t Mention(size_t tree, const Keeper& keeper, const Sighting& sighting);

  // Each has the path that most of its bytes take, and the lengths of its largest container.
  std::vector<Keeper> Finish() const;

 private:
  // One container of a keeper, in one search.
  struct Part {
    const Keeper* keeper = nullptr;
    double bytes = 0;
    std::map<uint32_t, double> routes;
  };
  using Parts = std::map<std::pair<size_t, uint32_t>, Part>;
  struct Entry {
    Parts believed;
    Parts mentioned;
  };

  uint32_t AddTo(Parts Entry::*parts, size_t tree, const Keeper& keeper, const Sighting& sighting);
  Keeper Complete(const Parts& parts) const;
  void Measure(const PathTree& tree, uint32_t container, bool holds_all, Keeper& keeper) const;

  const std::vector<PathTree>& trees_;
  std::map<std::tuple<Keeper::Kind, std::string, std::string, std::string>, uint32_t> numbers_;
  std::vector<Entry> entries_;
};

}  // namespace tfleak

#endif  // TFLEAK_REPORT_KEEPERS_KEEPER_LIST_H_
