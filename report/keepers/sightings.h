// What one search saw of the blocks of a span, context by context.

#ifndef TFLEAK_REPORT_KEEPERS_SIGHTINGS_H_
#define TFLEAK_REPORT_KEEPERS_SIGHTINGS_H_

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "report/keeper.h"
#include "report/keepers/path_tree.h"

namespace tfleak {

// The blocks born after the point with clock `first`, up to the one with clock `last`.
struct Span {
  uint32_t first;
  uint32_t last;
  bool Contains(uint32_t birth) const { return birth > first && birth <= last; }
};

// Bytes of one context that lie on one route.
struct Sighting {
  enum class Kind {
    kSteady,  // In a container that has been filling for much of the span.
    kRecent,  // In a container whose items all came late: it is new, or it lets old ones go.
    kLoose,   // Held, but perhaps only for now, as the current batch is.
    kFaint,   // The same, by a path too weak to name.
    kGarbage,
    kUnreferenced,
    kUnknown,
  };
  Kind kind;
  double bytes;
  uint32_t keeper;     // Indexes Sightings::keepers, if it has one.
  uint32_t container;  // The route that the keeper stands for.
  uint32_t route;      // Of the blocks.
  uint32_t birth = 0;  // A clock; 0 unless it lies in the span.

  bool has_keeper() const { return kind != Kind::kFaint && kind != Kind::kUnknown; }
};

struct Sightings {
  // Paths end at the container, and there are no lengths. One keeper may occur more than once.
  std::vector<Keeper> keepers;
  // All are indexed like Capture::contexts.
  std::vector<std::vector<Sighting>> in_span;
  std::vector<std::vector<Sighting>> outside_span;  // Only what has accumulated, or is garbage.
  std::vector<std::vector<Sighting>> loose;         // Whenever they were born.
};

// `contexts` gives the index for ContextRecord::id. `wanted` says, for each index, whether to
// report on a context that has no block of the span. `steps` has the calls that ran ops, up to each
// point's clock.
Sightings SightingsOf(const PathTree& tree, Span span, const std::map<uint32_t, uint32_t>& contexts,
                      const std::vector<bool>& wanted, const std::map<uint32_t, uint64_t>& steps);

}  // namespace tfleak

#endif  // TFLEAK_REPORT_KEEPERS_SIGHTINGS_H_
