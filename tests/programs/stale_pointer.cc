// A stage that grows, at the far end of a chain of them. The first has a slot that still
// points to the last one's array or nodes, so the shortest way there is the wrong one.

#include <list>
#include <map>
#include <memory>
#include <vector>

struct Stage {
  virtual ~Stage() = default;
  std::unique_ptr<Stage> input;
};

struct Cache : Stage {
  std::vector<std::vector<char>> items;
};

struct Shuffle : Stage {
  std::unique_ptr<std::vector<std::vector<char>>> items =
      std::make_unique<std::vector<std::vector<char>>>();
};

struct Table : Stage {
  std::map<size_t, std::vector<char>> items;
};

struct Window : Stage {
  std::list<std::vector<char>> items;
};

struct Prefetch : Stage {
  std::vector<const void*> slots = std::vector<const void*>(16);
};

namespace {

Prefetch* pipeline;

template <typename Last>
Last* LastStage() {
  if (pipeline == nullptr) {
    Stage* last = pipeline = new Prefetch;
    for (int i = 0; i < 4; ++i) last = (last->input = std::make_unique<Stage>()).get();
    last->input = std::make_unique<Last>();
  }
  Stage* last = pipeline;
  while (last->input != nullptr) last = last->input.get();
  return static_cast<Last*>(last);
}

void AddItem(std::vector<std::vector<char>>& items) {
  items.emplace_back(100000, 1);
  pipeline->slots[3] = items.data();
}

}  // namespace

// Returns the cache.
extern "C" const void* ReadThroughCache() {
  AddItem(LastStage<Cache>()->items);
  return LastStage<Cache>();
}

extern "C" void ReadThroughShuffle() { AddItem(*LastStage<Shuffle>()->items); }

// The slots point to the starts of some nodes, whose links come before their values.
extern "C" void ReadThroughTable() {
  auto& items = LastStage<Table>()->items;
  const auto item = items.emplace(items.size(), std::vector<char>(100000, 1)).first;
  pipeline->slots[items.size() / 20 % 16] = reinterpret_cast<const char*>(&*item) - 32;
}

extern "C" void ReadThroughWindow() {
  auto& items = LastStage<Window>()->items;
  const auto& item = items.emplace_back(100000, 1);
  pipeline->slots[items.size() / 20 % 16] = reinterpret_cast<const char*>(&item) - 16;
}
