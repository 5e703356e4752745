// A cache that grows, at the far end of a chain of stages. The first stage has a slot that still
// points to the cache's array, so the shortest way there is the wrong one.

#include <memory>
#include <vector>

struct Stage {
  virtual ~Stage() = default;
  std::unique_ptr<Stage> input;
};

struct Cache : Stage {
  std::vector<std::vector<char>> items;
};

struct Prefetch : Stage {
  std::vector<const void*> slots = std::vector<const void*>(16);
};

namespace {

Prefetch* pipeline;

}  // namespace

// Returns the cache.
extern "C" const void* ReadThroughCache() {
  if (pipeline == nullptr) {
    Stage* last = pipeline = new Prefetch;
    for (int i = 0; i < 4; ++i) last = (last->input = std::make_unique<Stage>()).get();
    last->input = std::make_unique<Cache>();
  }
  Stage* last = pipeline;
  while (last->input != nullptr) last = last->input.get();
  std::vector<std::vector<char>>& items = static_cast<Cache*>(last)->items;
  items.emplace_back(100000, 1);
  pipeline->slots[3] = items.data();
  return last;
}
