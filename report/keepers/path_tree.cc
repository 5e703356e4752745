#include "report/keepers/path_tree.h"

#include <algorithm>
#include <tuple>
#include <utility>

#include "absl/hash/hash.h"
#include "absl/strings/match.h"
#include "absl/strings/strip.h"
#include "symbolize/names.h"

namespace tfleak {
namespace {

// A variable may name an attribute of what another variable names, and so on.
constexpr int kMostRoundsOfMoves = 3;

// Empty for the standard library's helpers, which say nothing of whose the block is.
std::string Demangle(absl::string_view mangled) {
  // make_shared puts the object behind its count.
  absl::ConsumePrefix(&mangled, "St23_Sp_counted_ptr_inplaceI");
  if (mangled.empty()) return "";
  const std::string name = ShortName("_Z" + std::string(mangled));
  return absl::StartsWith(name, "std::") || absl::StartsWith(name, "_Z") ? "" : name;
}

LinkKind KindInRoute(LinkKind kind) {
  return kind == LinkKind::kPointer || kind == LinkKind::kInterior ? LinkKind::kInternal : kind;
}

void AddCount(int64_t& sum, uint64_t count_plus_one) {
  sum = sum < 0 || count_plus_one == 0 ? -1 : sum + static_cast<int64_t>(count_plus_one - 1);
}

}  // namespace

PathTree::PathTree(Search search) : search_(std::move(search)) {
  absl::flat_hash_map<uint32_t, uint32_t> demangled;
  for (LinkRecord& link : search_.links) {
    if (link.is_python || link.type == 0) continue;
    const auto [entry, is_new] = demangled.try_emplace(link.type, 0);
    if (std::string name = is_new ? Demangle(search_.texts[link.type]) : ""; !name.empty()) {
      entry->second = search_.texts.size();
      search_.texts.push_back(std::move(name));
    }
    link.type = entry->second;
  }
  PlaceAll();
  for (int round = 0; round < kMostRoundsOfMoves && MoveVariablesIntoContainers(); ++round) {
    PlaceAll();
  }
  for (uint32_t id = 1; id < search_.links.size(); ++id) {
    const uint32_t root = search_.links[id].leads_to;
    if (root == 0 || search_.links[root].kind != LinkKind::kGarbage) continue;
    closing_links_.try_emplace(places_[root].route, id);
  }
}

void PathTree::PlaceAll() {
  routes_.assign(1, {});
  route_numbers_.clear();
  places_.assign(search_.links.size(), {});
  is_placed_.assign(search_.links.size(), false);
  for (uint32_t id = 1; id < search_.links.size(); ++id) {
    if (search_.links[id].leads_to == 0) PlaceLink(id);
  }
}

// NOLINTNEXTLINE(misc-no-recursion): the reader limits the depth.
void PathTree::PlaceLink(uint32_t link) {
  if (link == 0 || is_placed_[link]) return;
  is_placed_[link] = true;
  const LinkRecord& record = search_.links[link];
  PlaceLink(record.parent);
  Place place = places_[record.parent];
  place.pointers += record.kind == LinkKind::kPointer || record.kind == LinkKind::kInterior ? 1 : 0;
  place.is_doubtful |= record.kind == LinkKind::kInterior;
  if (record.is_python || record.type != 0 || record.parent == 0) {
    place.above = std::exchange(place.instance, link);
    place.route = AddRoute(place.route, record);
  }
  places_[link] = place;
}

uint64_t PathTree::SignatureOf(uint32_t parent, const LinkRecord& link) const {
  const std::vector<std::string>& texts = search_.texts;
  return absl::HashOf(routes_[parent].signature, KindInRoute(link.kind), texts[link.name],
                      texts[link.type], texts[link.scope], texts[link.file]);
}

uint32_t PathTree::AddRoute(uint32_t parent, const LinkRecord& link) {
  const uint64_t signature = SignatureOf(parent, link);
  const auto [entry, is_new] = route_numbers_.try_emplace(signature, routes_.size());
  if (is_new) {
    const std::vector<std::string>& texts = search_.texts;
    Route route{parent,
                parent == 0 ? entry->second : routes_[parent].root,
                KindInRoute(link.kind),
                link.is_python,
                texts[link.name],
                texts[link.type],
                texts[link.scope],
                texts[link.file],
                signature};
    for (uint32_t at = parent; at != 0 && route.repeats == 0; at = routes_[at].parent) {
      const Route& earlier = routes_[at];
      if (earlier.name == route.name && earlier.type == route.type) {
        route.repeats = earlier.repeats + 1;
      }
    }
    routes_.push_back(std::move(route));
  }
  ++routes_[entry->second].instances;
  AddCount(routes_[entry->second].items, link.items);
  AddCount(routes_[entry->second].most_items, link.most_items);
  return entry->second;
}

// After `histories.append(history)`, the search comes to the latest item by its variable. It
// belongs with the others if, seen from the container, it has the same route as they have.
bool PathTree::MoveVariablesIntoContainers() {
  enum State : uint8_t { kFree, kMoved, kHost };  // One round does not do both to a root.
  std::vector<LinkRecord>& links = search_.links;
  std::vector<State> states(links.size(), kFree);
  bool has_moved = false;
  for (const LinkRecord& reference : links) {
    const uint32_t variable = reference.leads_to;
    if (links[variable].kind != LinkKind::kUserVariable || states[variable] != kFree) continue;
    bool is_in_container = reference.kind == LinkKind::kItem;
    uint32_t host = reference.parent;
    for (; links[host].parent != 0 && states[host] != kMoved; host = links[host].parent) {
      is_in_container |= links[host].kind == LinkKind::kItem;
    }
    LinkRecord moved = links[variable];
    std::tie(moved.parent, moved.kind, moved.name) =
        std::tie(reference.parent, reference.kind, reference.name);
    moved.scope = moved.file = 0;
    if (!is_in_container || host == variable || states[host] == kMoved ||
        FindRoute(SignatureOf(places_[moved.parent].route, moved)) == 0) {
      continue;
    }
    links[variable] = moved;
    states[variable] = kMoved;
    states[host] = kHost;
    has_moved = true;
  }
  return has_moved;
}

uint32_t PathTree::FindRoute(uint64_t signature) const {
  const auto found = route_numbers_.find(signature);
  return found == route_numbers_.end() ? 0 : found->second;
}

std::vector<uint32_t> PathTree::StepsTo(uint32_t route) const {
  std::vector<uint32_t> steps;
  for (; route != 0; route = routes_[route].parent) steps.push_back(route);
  std::reverse(steps.begin(), steps.end());
  return steps;
}

const LinkRecord* PathTree::ClosingLinkOf(uint32_t root) const {
  const auto found = closing_links_.find(root);
  return found == closing_links_.end() ? nullptr : &search_.links[found->second];
}

}  // namespace tfleak
