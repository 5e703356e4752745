#include "interpose/keepers/path_writer.h"

#include "capture/module.h"
#include "capture/strings.h"
#include "interpose/keepers/fault_guard.h"
#include "interpose/keepers/native_search.h"
#include "interpose/keepers/python_containers.h"
#include "interpose/keepers/python_names.h"
#include "interpose/keepers/python_objects.h"

namespace tfleak {

PathWriter::PathWriter(Graph& graph, Encoder& encoder) : graph_(graph), encoder_(encoder) {
  for (const uint32_t id : graph.claimed()) graph[id].scratch = 0;
  depths_.Push(0);
}

uint32_t PathWriter::Intern(std::string_view text) {
  if (text.empty()) return 0;
  text.remove_suffix(text.size() - std::min<size_t>(text.size(), kLongestSearchText));
  const uint64_t key = Mix(0, Fingerprint(text));
  if (texts_.Find(key) == 0) {
    encoder_.Add(TextRecord{text});
    texts_.Set(key, texts_.size() + 1);
  }
  return texts_.Find(key);
}

// 0 for a root.
uint32_t PathWriter::ParentOf(uint32_t id) const {
  return graph_.RootOf(id) == nullptr ? graph_[id].parent : 0;
}

// A threading.local has a dict of dicts, with one for the attributes of each thread.
bool PathWriter::IsOfThreadLocal(uint32_t id) const {
  for (int level = 0; level < 2 && Has(graph_.ObjectOf(id), kDictType); ++level) {
    id = ParentOf(id);
    if (id == 0 || !graph_[id].is_object) return false;
    if (IsThreadLocal(graph_.ObjectOf(id))) return true;
  }
  return false;
}

// The dict of an object's attributes, the tuple of a closure and a cell: nobody writes their names.
bool PathWriter::IsPlumbing(uint32_t id) const {
  const uint32_t parent = ParentOf(id);
  if (parent == 0 || !graph_[id].is_object || !graph_[parent].is_object) return false;
  const uintptr_t object = graph_.ObjectOf(id);
  const uintptr_t owner = graph_.ObjectOf(parent);
  return Is(object, python_api.cell_type) || object == AttributesOf(owner) || IsOfThreadLocal(id) ||
         (Is(owner, python_api.function_type) &&
          object == Load(owner + python_api.layout->function_closure));
}

uint32_t PathWriter::WritePathTo(uint32_t id) {
  unwritten_.Resize(0);
  for (; id != 0 && graph_[id].scratch == 0; id = ParentOf(id)) unwritten_.Push(id);
  uint32_t link = id == 0 ? 0 : graph_[id].scratch;
  for (size_t i = unwritten_.size(); i-- > 0;) {
    link = graph_[unwritten_[i]].scratch = WriteLink(unwritten_[i], link);
    if (link == 0) break;
  }
  return link;
}

uint32_t PathWriter::WriteLink(uint32_t id, uint32_t parent_link) {
  bool is_skipped = depths_[parent_link] >= kDeepestSearchLink;
  if (!is_skipped) Guarded([&] { is_skipped = IsPlumbing(id); });
  if (is_skipped) return parent_link;
  LinkRecord link{parent_link, LinkKind::kInternal};
  Guarded([&] { DescribeBlock(id, link); });
  if (const Root* root = graph_.RootOf(id)) {
    link.kind = graph_[id].by_interior ? LinkKind::kOtherMemory : root->kind;
    Guarded([&] { DescribeRoot(*root, link); });
    roots_.Push(id);
  } else {
    Guarded([&] { DescribeReference(graph_[id].parent, id, link); });
    if (graph_[id].by_pointer && link.kind == LinkKind::kInternal) {
      link.kind = graph_[id].by_interior ? LinkKind::kInterior : LinkKind::kPointer;
    }
  }
  return Add(link);
}

uint32_t PathWriter::Add(const LinkRecord& link) {
  if (depths_.size() > kMostSearchLinks || !depths_.Push(depths_[link.parent] + 1)) return 0;
  encoder_.Add(link);
  return depths_.size() - 1;
}

void PathWriter::DescribeBlock(uint32_t id, LinkRecord& link) {
  link.is_python = graph_[id].is_object;
  if (!link.is_python) {
    if (!graph_[id].is_opaque)
      link.type = Intern(ClassOf(graph_.space(), graph_.heap().Get(id).begin));
    return;
  }
  const uintptr_t object = graph_.ObjectOf(id);
  link.type = type_names_.Find(TypeOf(object));
  if (link.type == 0) {
    link.type = Intern(NameType(TypeOf(object)).view());
    type_names_.Set(TypeOf(object), link.type);
  }
  uint32_t owner = ParentOf(id);
  while (owner != 0 && IsPlumbing(owner)) owner = ParentOf(owner);
  MeasureContainer(object, graph_[owner].is_object ? graph_.ObjectOf(owner) : 0, link);
}

void PathWriter::DescribeRoot(const Root& root, LinkRecord& link) {
  link.name = Intern(TextOf(root.name));
  link.scope = Intern(TextOf(root.scope));
  link.file = Intern(root.kind == LinkKind::kStaticData ? graph_.space().Find(root.word)->path
                                                        : TextOf(root.file));
}

void PathWriter::DescribeReference(uint32_t from, uint32_t to, LinkRecord& link) {
  if (!graph_[from].is_object || !graph_[to].is_object) return;
  // The name is that of the first piece of plumbing that has one: a cell's, or else the object's.
  bool in_closure = false;
  const bool is_per_thread = IsOfThreadLocal(from);
  for (; !is_per_thread && IsPlumbing(from); from = graph_[from].parent) {
    if (Is(graph_.ObjectOf(from), python_api.cell_type)) to = from;
    in_closure = Has(graph_.ObjectOf(from), kTupleType);
  }
  Name name;
  const auto describe = is_per_thread ? NameAttribute
                        : in_closure  ? NameClosureCell
                                      : NameReference;
  link.kind = describe(graph_.ObjectOf(from), graph_.ObjectOf(to), name);
  link.name = Intern(name.view());
  if (!StartsWith(name.view(), kLocalPrefix)) return;
  const PythonFrame frame = PythonFrame::Inside(graph_.ObjectOf(from));
  link.scope = Intern(TextOf(frame.function()));
  link.file = Intern(TextOf(frame.file()));
}

void PathWriter::WriteReferrers() {
  // The paths to the referrers may add roots.
  for (size_t i = 0; i < roots_.size(); ++i) {
    const uint32_t id = roots_[i];
    for (const uint32_t referrer : graph_.RootOf(id)->referrers) {
      LinkRecord link{referrer == 0 ? 0 : WritePathTo(referrer), LinkKind::kInternal};
      link.leads_to = graph_[id].scratch;
      if (link.parent == 0 || link.leads_to == 0) continue;
      Guarded([&] { DescribeReference(referrer, id, link); });
      Add(link);
    }
  }
}

}  // namespace tfleak
