#include "report/keepers/accumulation.h"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

namespace tfleak {
namespace {

// The part of the variance of the times of birth that lies within items, and not between them. It
// is a quarter at most if two like items came one after the other, and 1 if they grew side by side.
constexpr double kMostVarianceWithinItems = 0.6;
constexpr double kMostShareOfItem = 0.8;
// What one item alone leads to is foreign to the container if it weighs as much as so many items.
constexpr double kItemsOfStray = 4;
// A route that repeats a step this often is a linked list.
constexpr int kRepeatsOfChain = 8;

// The samples at or below one link.
struct Load {
  double bytes = 0;
  uint32_t first = UINT32_MAX;
  uint32_t last = 0;
  double mean = 0;     // Of the times of birth, weighted by bytes.
  double scatter = 0;  // Their variance times the bytes.

  void Add(const Load& other) {
    const double shift = other.mean - mean;
    const double share = other.bytes / (bytes + other.bytes);
    scatter += other.scatter + shift * shift * bytes * share;
    mean += shift * share;
    bytes += other.bytes;
    first = std::min(first, other.first);
    last = std::max(last, other.last);
  }
};

// Links that may be the items of one container.
class Items {
 public:
  void Add(const Load& item) {
    ++count_;
    all_.Add(item);
    largest_ = std::max(largest_, item.bytes);
    scatter_within_ += item.scatter;
  }

  size_t count() const { return count_; }
  uint32_t first_birth() const { return all_.first; }

  bool Accumulate(size_t least, bool takes_time) const {
    if (count_ < least || largest_ > kMostShareOfItem * all_.bytes) return false;
    if (all_.first == all_.last) return !takes_time;
    return scatter_within_ < kMostVarianceWithinItems * all_.scatter;
  }

 private:
  size_t count_ = 0;
  Load all_;
  double largest_ = 0;
  double scatter_within_ = 0;
};

struct RouteLoad {
  Items instances;
  Items items;   // Of its instances, whatever their types.
  Items blocks;  // Native blocks of no known class, right below its instances.
  bool begins_chain = false;
};

std::vector<RouteLoad> LoadRoutes(const PathTree& tree, const std::vector<SampleRecord>& samples) {
  const std::vector<Route>& routes = tree.routes();
  std::vector<RouteLoad> loads(routes.size());
  std::vector<Load> of_link(tree.search().links.size());
  for (const SampleRecord& sample : samples) {
    const Load load{static_cast<double>(sample.bytes), sample.birth, sample.birth,
                    static_cast<double>(sample.birth)};
    const PathTree::Place& place = tree.PlaceOf(sample.link);
    if (place.instance != sample.link) loads[place.route].blocks.Add(load);
    for (uint32_t at = place.instance; at != 0; at = tree.PlaceOf(at).above) of_link[at].Add(load);
  }
  for (uint32_t link = 1; link < of_link.size(); ++link) {
    if (of_link[link].bytes == 0) continue;
    const uint32_t route = tree.PlaceOf(link).route;
    loads[route].instances.Add(of_link[link]);
    if (routes[route].kind == LinkKind::kItem) loads[routes[route].parent].items.Add(of_link[link]);
    if (routes[route].repeats != kRepeatsOfChain) continue;
    const std::vector<uint32_t> steps = tree.StepsTo(route);
    const uint32_t first = *std::find_if(steps.begin(), steps.end(), [&](uint32_t step) {
      return routes[step].name == routes[route].name && routes[step].type == routes[route].type;
    });
    loads[first].begins_chain = true;
  }
  return loads;
}

// The instance right below `container` on the way to `link`; 0 if the block is the container's own.
uint32_t ItemOf(const PathTree& tree, uint32_t container, uint32_t link) {
  uint32_t item = 0;
  for (uint32_t at = tree.PlaceOf(link).instance; at != 0 && tree.PlaceOf(at).route != container;
       at = tree.PlaceOf(at).above) {
    item = at;
  }
  return item;
}

// Among many native items, some have a stale pointer in a field that was never set. It shows as
// much memory from a context that no other item has.
void MarkStrays(const PathTree& tree, const std::vector<SampleRecord>& samples,
                std::vector<Accumulation>& found) {
  struct Part {
    std::set<uint32_t> items;
    double bytes = 0;
  };
  std::map<uint32_t, Part> containers;
  std::map<std::pair<uint32_t, uint32_t>, Part> contexts;
  for (size_t i = 0; i < samples.size(); ++i) {
    const uint32_t route = found[i].route;
    const uint32_t item = route == 0 ? 0 : ItemOf(tree, route, samples[i].link);
    if (item == 0) continue;
    for (Part* part : {&containers[route], &contexts[{route, samples[i].context}]}) {
      part->items.insert(item);
      part->bytes += static_cast<double>(samples[i].bytes);
    }
  }
  for (size_t i = 0; i < samples.size(); ++i) {
    const Part& all = containers[found[i].route];
    const Part& part = contexts[{found[i].route, samples[i].context}];
    found[i].is_stray =
        part.items.size() == 1 && tree.PlaceOf(samples[i].link).pointers > 1 &&
        part.bytes > kItemsOfStray * all.bytes / static_cast<double>(all.items.size());
  }
}

}  // namespace

std::vector<Accumulation> FindAccumulations(const PathTree& tree,
                                            const std::vector<SampleRecord>& samples,
                                            bool takes_time) {
  const std::vector<Route>& routes = tree.routes();
  const std::vector<RouteLoad> loads = LoadRoutes(tree, samples);
  // Two items make a container; other references must be more, as any object has a few.
  const auto accumulate = [&](const Items& items, uint32_t owner, size_t more) {
    return items.Accumulate(loads[owner].instances.count() + more, takes_time);
  };
  std::vector<Accumulation> of_route(routes.size());  // For all that is at or below it.
  std::vector<Accumulation> of_own(routes.size());    // For its own blocks, if it is a container.
  for (uint32_t id = 1; id < routes.size(); ++id) {
    const Route& route = routes[id];
    const RouteLoad& load = loads[id];
    const Items& items = loads[route.parent].items;
    if (of_route[route.parent].route != 0 || load.instances.count() == 0) {
      of_route[id] = of_route[route.parent];
    } else if (route.parent == 0) {
      // The same local in more and more threads.
      const bool is_local = route.kind <= LinkKind::kLibraryVariable;
      if (is_local && load.instances.Accumulate(3, takes_time)) {
        of_route[id] = {id, load.instances.first_birth()};
      }
    } else if (route.kind == LinkKind::kItem && accumulate(items, route.parent, 1)) {
      of_route[id] = of_own[route.parent] = {route.parent, items.first_birth()};
    } else if (load.begins_chain || accumulate(load.instances, route.parent, 2)) {
      of_route[id] = of_own[route.parent] = {route.parent, load.instances.first_birth()};
    }
    if (accumulate(load.blocks, id, 2)) of_own[id] = {id, load.blocks.first_birth()};
  }
  std::vector<Accumulation> found;
  found.reserve(samples.size());
  for (const SampleRecord& sample : samples) {
    const uint32_t route = tree.PlaceOf(sample.link).route;
    found.push_back(of_route[route].route != 0 ? of_route[route] : of_own[route]);
  }
  if (takes_time) MarkStrays(tree, samples, found);
  return found;
}

}  // namespace tfleak
