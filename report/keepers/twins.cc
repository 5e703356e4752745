#include "report/keepers/twins.h"

#include <functional>
#include <string_view>

#include "absl/container/flat_hash_map.h"
#include "absl/hash/hash.h"
#include "capture/python_files.h"

namespace tfleak {

std::vector<uint32_t> FirstTwins(const Capture& capture) {
  std::vector<uint64_t> stacks(capture.nodes.size());  // A hash; 0 for one with no cell.
  for (size_t i = 1; i < capture.nodes.size(); ++i) {
    const NodeRecord& node = capture.nodes[i];
    const FrameRecord& frame = capture.frames[node.frame];
    const std::string_view file = capture.strings[frame.file];
    if (stacks[node.caller] == 0 && !IsCell(file)) continue;
    stacks[i] = absl::HashOf(stacks[node.caller], std::hash<std::string_view>()(CellIdentity(file)),
                             frame.position);
  }
  std::vector<uint32_t> twins(capture.contexts.size());
  absl::flat_hash_map<uint64_t, uint32_t> firsts;
  for (uint32_t i = 0; i < twins.size(); ++i) {
    const ContextRecord& one = capture.contexts[i];
    const uint64_t key = absl::HashOf(stacks[one.python], one.domain, one.native, one.op, one.node,
                                      one.stage, one.pool);
    twins[i] = stacks[one.python] == 0 ? i : firsts.try_emplace(key, i).first->second;
  }
  return twins;
}

}  // namespace tfleak
