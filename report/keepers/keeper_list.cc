#include "report/keepers/keeper_list.h"

#include <algorithm>

#include "report/keepers/naming.h"

namespace tfleak {
namespace {

// A limit on one of a keeper's containers is the keeper's only if that holds nearly all.
constexpr double kNearlyAll = 0.9;

// The steps below `from`, each time by the way that most bytes take.
std::vector<uint32_t> HeaviestWay(const PathTree& tree, uint32_t from,
                                  const std::map<uint32_t, double>& ends) {
  std::map<uint32_t, double> through;
  for (const auto& [end, bytes] : ends) {
    for (uint32_t at = end; at > from; at = tree.routes()[at].parent) through[at] += bytes;
  }
  std::map<uint32_t, uint32_t> heaviest_child;
  for (const auto& [route, bytes] : through) {
    const auto entry = heaviest_child.try_emplace(tree.routes()[route].parent, route).first;
    if (bytes > through.at(entry->second)) entry->second = route;
  }
  std::vector<uint32_t> way;
  for (auto next = heaviest_child.find(from); next != heaviest_child.end();
       next = heaviest_child.find(next->second)) {
    const auto stays = ends.find(next->first);
    const bool is_chain = tree.routes()[next->second].repeats > 2;
    if (is_chain || (stays != ends.end() && stays->second > through.at(next->second))) break;
    way.push_back(next->second);
  }
  return way;
}

}  // namespace

uint32_t KeeperList::Add(size_t tree, const Keeper& keeper, const Sighting& sighting) {
  return AddTo(&Entry::believed, tree, keeper, sighting);
}

uint32_t KeeperList::Mention(size_t tree, const Keeper& keeper, const Sighting& sighting) {
  return AddTo(&Entry::mentioned, tree, keeper, sighting);
}

uint32_t KeeperList::AddTo(Parts Entry::*parts, size_t tree, const Keeper& keeper,
                           const Sighting& sighting) {
  // Cycles through objects of one class are one kind of garbage, by whatever attributes.
  const std::string& name = keeper.kind == Keeper::Kind::kGarbage ? keeper.type : keeper.name;
  const auto [entry, is_new] =
      numbers_.try_emplace({keeper.kind, name, keeper.file, keeper.function}, entries_.size());
  if (is_new) entries_.emplace_back();
  Part& part = (entries_[entry->second].*parts)[{tree, sighting.container}];
  part.keeper = &keeper;
  part.bytes += sighting.bytes;
  part.routes[sighting.route] += sighting.bytes;
  return entry->second;
}

std::vector<Keeper> KeeperList::Finish() const {
  std::vector<Keeper> keepers;
  keepers.reserve(entries_.size());
  for (const Entry& entry : entries_)
    keepers.push_back(Complete(entry.believed.empty() ? entry.mentioned : entry.believed));
  return keepers;
}

Keeper KeeperList::Complete(const Parts& parts) const {
  const auto& [place, part] = *std::max_element(
      parts.begin(), parts.end(),
      [](const auto& a, const auto& b) { return a.second.bytes < b.second.bytes; });
  const PathTree& tree = trees_[place.first];
  Keeper keeper = *part.keeper;
  if (keeper.kind == Keeper::Kind::kUnreferenced) return keeper;
  const std::vector<uint32_t> way = HeaviestWay(tree, place.second, part.routes);
  for (const uint32_t step : way) keeper.path.push_back(LinkOf(tree.routes()[step]));
  if (keeper.kind == Keeper::Kind::kGarbage || keeper.is_namespace) return keeper;
  double bytes = 0;
  for (const auto& [other, one] : parts) bytes += other.first == place.first ? one.bytes : 0;
  Measure(tree, place.second, part.bytes >= kNearlyAll * bytes, keeper);
  if (keeper.nameless == Keeper::Nameless::kThreads && keeper.type == "dict" && !way.empty()) {
    keeper.type = tree.routes()[way[0]].type;
  }
  return keeper;
}

void KeeperList::Measure(const PathTree& tree, uint32_t container, bool holds_all,
                         Keeper& keeper) const {
  const Route* route = &tree.routes()[container];
  // An lru_cache has the limit of the dict inside it.
  const Route& owner = tree.routes()[route->parent];
  if (route->kind == LinkKind::kInternal && owner.items > 0) route = &owner;
  if (route->items < 0) return;
  if (holds_all && route->most_items >= 0) keeper.most_items = route->most_items;
  for (const PathTree& other : trees_) {
    const uint32_t same = other.FindRoute(route->signature);
    if (same != 0 && other.routes()[same].items >= 0) {
      keeper.lengths.push_back({other.clock(), other.routes()[same].items});
    }
  }
}

}  // namespace tfleak
