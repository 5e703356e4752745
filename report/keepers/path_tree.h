// The paths of one search, with those that read the same merged into one route.
//
// `histories[0].model` and `histories[1].model` are two instances of the route
// `histories[...].model`. Native blocks of no known class are left out of routes, so the nodes of
// a hash table or the chunks of a deque make no difference.

#ifndef TFLEAK_REPORT_KEEPERS_PATH_TREE_H_
#define TFLEAK_REPORT_KEEPERS_PATH_TREE_H_

#include <cstdint>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "capture/searches/reader.h"

namespace tfleak {

// Route 0 is the empty one. A route's parent has a smaller number.
struct Route {
  uint32_t parent = 0;
  uint32_t root = 0;
  LinkKind kind = LinkKind::kNamed;  // Of its last step. All that have no name are kInternal.
  bool is_python = false;
  std::string name;
  std::string type;   // Demangled.
  std::string scope;  // These two are for a root, or for a local of a suspended function.
  std::string file;
  uint64_t signature = 0;  // The same in every search.
  int repeats = 0;         // How many earlier steps of the route are like its last.
  int instances = 0;
  // Sums over the instances. Both are negative unless every instance has one.
  int64_t items = 0;
  int64_t most_items = 0;
};

class PathTree {
 public:
  // What is known of a link of the search.
  struct Place {
    uint32_t route = 0;
    uint32_t instance = 0;     // The nearest link that counts in routes: itself, or one above.
    uint32_t above = 0;        // The instance above that one.
    uint32_t pointers = 0;     // How many conservative references lead here from the root.
    bool is_doubtful = false;  // One of them points into the middle of its block.
  };

  explicit PathTree(Search search);

  const Search& search() const { return search_; }
  uint32_t clock() const { return search_.header.clock; }
  const std::vector<Route>& routes() const { return routes_; }
  const Place& PlaceOf(uint32_t link) const { return places_[link]; }
  // 0 if this search has no such route.
  uint32_t FindRoute(uint64_t signature) const;
  // The routes from the root to `route`.
  std::vector<uint32_t> StepsTo(uint32_t route) const;

  // The reference that closes a cycle through the garbage root with this route, or null.
  const LinkRecord* ClosingLinkOf(uint32_t root) const;

 private:
  void PlaceAll();
  void PlaceLink(uint32_t link);
  uint64_t SignatureOf(uint32_t parent, const LinkRecord& link) const;
  uint32_t AddRoute(uint32_t parent, const LinkRecord& link);
  bool MoveVariablesIntoContainers();

  Search search_;
  std::vector<Route> routes_;
  std::vector<Place> places_;
  std::vector<bool> is_placed_;
  absl::flat_hash_map<uint64_t, uint32_t> route_numbers_;
  absl::flat_hash_map<uint32_t, uint32_t> closing_links_;
};

}  // namespace tfleak

#endif  // TFLEAK_REPORT_KEEPERS_PATH_TREE_H_
