// Writes the paths from the roots to the samples, in the records of capture/searches/records.h.
// Does not call malloc.

#ifndef TFLEAK_INTERPOSE_KEEPERS_PATH_WRITER_H_
#define TFLEAK_INTERPOSE_KEEPERS_PATH_WRITER_H_

#include <cstdint>
#include <string_view>

#include "capture/encoder.h"
#include "capture/mapped.h"
#include "capture/searches/records.h"
#include "interpose/keepers/graph.h"

namespace tfleak {

// Takes over the `scratch` of the graph's nodes.
class PathWriter {
 public:
  PathWriter(Graph& graph, Encoder& encoder);

  // Writes what is new of the path to a claimed block. Returns its last link, or 0 if there is no
  // more room.
  uint32_t WritePathTo(uint32_t id);
  // Writes the other references to the roots of all paths so far.
  void WriteReferrers();

 private:
  uint32_t Intern(std::string_view text);
  uint32_t ParentOf(uint32_t id) const;
  bool IsOfThreadLocal(uint32_t id) const;
  bool IsPlumbing(uint32_t id) const;
  uint32_t WriteLink(uint32_t id, uint32_t parent_link);
  void DescribeBlock(uint32_t id, LinkRecord& link);
  void DescribeRoot(const Root& root, LinkRecord& link);
  void DescribeReference(uint32_t from, uint32_t to, LinkRecord& link);
  uint32_t Add(const LinkRecord& link);

  Graph& graph_;
  Encoder& encoder_;
  MappedIndex texts_;
  MappedIndex type_names_;
  MappedVector<uint8_t> depths_;  // Of each link.
  MappedVector<uint32_t> roots_;
  MappedVector<uint32_t> unwritten_;
};

}  // namespace tfleak

#endif  // TFLEAK_INTERPOSE_KEEPERS_PATH_WRITER_H_
