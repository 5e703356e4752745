// The roots that have a name in Python. An object is named after the first root that reaches it, so
// the order is that in which a user would want to hear of them.

#include <algorithm>

#include "capture/python_files.h"
#include "interpose/keepers/fault_guard.h"
#include "interpose/keepers/python_names.h"
#include "interpose/keepers/python_objects.h"
#include "interpose/keepers/python_search.h"

namespace tfleak {
namespace {

struct Namespace {
  uintptr_t dict;
  uintptr_t name;
  uintptr_t file;
  bool is_users;
};

enum class Standing { kPublic, kPrivate, kIncidental };

// An interactive shell gives its latest results names of their own: `_`, `__`, `_12`.
Standing StandingOf(std::string_view name) {
  if (!StartsWith(name, "_")) return Standing::kPublic;
  return name.find_first_not_of("_0123456789") == std::string_view::npos ? Standing::kIncidental
                                                                         : Standing::kPrivate;
}

// Outermost first in each thread.
void ListFrames(MappedVector<PythonFrame>& frames) {
  constexpr size_t kDeepestStack = 1 << 20;
  const PythonApi& api = python_api;
  for (uintptr_t one = api.first_interpreter(); one != 0; one = api.next_interpreter(one)) {
    for (uintptr_t thread = api.first_thread(one); thread != 0; thread = api.next_thread(thread)) {
      const size_t first = frames.size();
      Guarded([&] {
        PythonFrame frame = PythonFrame::InnermostOf(thread);
        for (size_t depth = 0; frame && depth < kDeepestStack; frame = frame.caller(), ++depth) {
          if (frame.code() != 0) frames.Push(frame);
        }
      });
      std::reverse(frames.begin() + first, frames.end());
    }
  }
}

bool IsUsers(const PythonFrame& frame) { return OwnerOf(TextOf(frame.file())) == FileOwner::kUser; }

class VariableSearch {
 public:
  explicit VariableSearch(Graph& graph) : graph_(graph) {}

  void Run() {
    Guarded([&] { ListFrames(frames_); });
    Guarded([&] { ListNamespaces(); });

    const size_t users = Claims();
    ClaimGlobals(true, Standing::kPublic);
    ClaimLocals(true);
    ClaimGlobals(true, Standing::kPrivate);

    // A library's globals and their attributes are its own, however the user's objects lead to
    // them. All that lies deeper is the user's if the user's variables reach it.
    const size_t libraries = Claims();
    ClaimGlobals(false, Standing::kPublic);
    ClaimGlobals(false, Standing::kPrivate);
    const size_t attributes = Claims();
    for (size_t i = libraries; i < attributes; ++i) ExpandToAttributes(graph_.claimed()[i]);
    const size_t deeper = Claims();
    ExpandRange(users, libraries);
    graph_.ExpandAll(deeper);
    const size_t deepest = Claims();
    ExpandRange(attributes, deeper);
    graph_.ExpandAll(deepest);

    const size_t rest = Claims();
    ClaimGlobals(true, Standing::kIncidental);
    ClaimLocals(false);
    ClaimGlobals(false, Standing::kIncidental);
    graph_.ExpandAll(rest);
    // The modules themselves, which may have native state.
    const size_t last = Claims();
    ExpandRange(0, users);
    graph_.ExpandAll(last);
  }

 private:
  size_t Claims() const { return graph_.claimed().size(); }

  void ExpandRange(size_t from, size_t to) {
    for (size_t i = from; i < to; ++i) graph_.Expand(graph_.claimed()[i]);
  }

  void ExpandToAttributes(uint32_t id) {
    size_t from = Claims();
    graph_.Expand(id);
    bool is_per_thread = false;
    Guarded([&] { is_per_thread = IsThreadLocal(graph_.ObjectOf(id)); });
    // Those of a threading.local, such as TensorFlow's default graph, are in a dict of dicts.
    for (int level = 0; is_per_thread && level < 2; ++level) {
      for (const size_t to = Claims(); from < to; ++from) {
        const uint32_t child = graph_.claimed()[from];
        if (Has(graph_.ObjectOf(child), kDictType)) graph_.Expand(child);
      }
    }
  }

  // Modules and their dicts are roots of their own, so that no path leads through an import.
  void ListNamespaces() {
    const auto add = [&](uintptr_t dict, uintptr_t name, bool is_users) {
      const Namespace space{dict, name, ItemOf(dict, "__file__"), is_users};
      if (graph_.ClaimAsRoot(graph_.BlockOfObject(dict), {LinkKind::kLibraryVariable, 0, name})) {
        namespaces_.Push(space);
      }
    };
    graph_.ClaimAsRoot(graph_.BlockOfObject(python_api.modules()), {LinkKind::kOtherMemory});
    ForEachItem(python_api.modules(), [&](uintptr_t name, uintptr_t module) {
      const uintptr_t dict = IsInstance(module, python_api.module_type) ? AttributesOf(module) : 0;
      if (dict == 0) return;
      graph_.ClaimAsRoot(graph_.BlockOfObject(module), {LinkKind::kLibraryVariable, 0, name});
      add(dict, name, IsUsersNamespace(dict));
    });
    // runpy, exec and notebooks run code in a dict that is no module's.
    for (const PythonFrame& frame : frames_) {
      if (IsUsers(frame)) add(frame.globals(), ItemOf(frame.globals(), "__name__"), true);
    }
  }

  // sys.modules is in the order in which imports ended, so an object goes by its name in the module
  // that defines it, and not in one that imports it.
  void ClaimGlobals(bool users, Standing standing) {
    for (const Namespace& space : namespaces_) {
      if (space.is_users != users) continue;
      Root root{users ? LinkKind::kUserVariable : LinkKind::kLibraryVariable, 0,
                users ? 0 : space.name, space.file};
      Guarded([&] {
        ForEachItem(space.dict, [&](uintptr_t name, uintptr_t value) {
          root.name = name;
          if (StandingOf(TextOf(name)) == standing) {
            graph_.ClaimAsRoot(graph_.BlockOfObject(value), root);
          }
        });
      });
    }
  }

  void ClaimLocals(bool users) {
    for (const PythonFrame& frame : frames_) {
      Guarded([&] {
        if (IsUsers(frame) != users) return;
        for (size_t i = 0; i < frame.variable_count(); ++i) {
          const Root root{users ? LinkKind::kUserVariable : LinkKind::kLibraryVariable,
                          frame.NameOfVariable(i), frame.function(), frame.file()};
          uintptr_t value = frame.Slot(i);
          if (value != 0 && Is(value, python_api.cell_type)) value = Load(value + 16);
          graph_.ClaimAsRoot(graph_.BlockOfObject(value), root);
        }
      });
    }
  }

  Graph& graph_;
  MappedVector<PythonFrame> frames_;
  MappedVector<Namespace> namespaces_;
};

}  // namespace

void ClaimFromVariables(Graph& graph) { VariableSearch(graph).Run(); }

void ClaimFromTemporaries(Graph& graph) {
  const size_t first = graph.claimed().size();
  MappedVector<PythonFrame> frames;
  Guarded([&] { ListFrames(frames); });
  for (const PythonFrame& frame : frames) {
    Guarded([&] {
      for (size_t i = frame.variable_count(); i < frame.slot_count(); ++i) {
        const uint32_t id = graph.BlockIfObject(frame.Slot(i));
        if (!graph[id].is_held_outside) continue;
        graph.ClaimAsRoot(id, {LinkKind::kTemporary, 0, frame.function(), frame.file()});
      }
    });
  }
  graph.ExpandAll(first);
}

}  // namespace tfleak
