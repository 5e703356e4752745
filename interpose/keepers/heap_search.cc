#include "interpose/keepers/heap_search.h"

#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <climits>

#include "interpose/keepers/fault_guard.h"
#include "interpose/keepers/heap_survey.h"
#include "interpose/keepers/native_search.h"
#include "interpose/keepers/path_writer.h"
#include "interpose/keepers/python_objects.h"
#include "interpose/keepers/python_search.h"
#include "interpose/keepers/votes.h"
#include "interpose/recording/blocks.h"
#include "interpose/recording/recorder.h"
#include "interpose/system/system.h"

namespace tfleak {
namespace {

// What stands for a sample whose size no allocator has told.
constexpr size_t kLeastBlock = 8;

struct Target {
  uintptr_t address;
  size_t size;  // Of a mapping; else 0.
  bool is_pool_block;
  SampleRecord record;
};

class HeapSearch {
 public:
  explicit HeapSearch(const SearchOrder& order) : order_(order) {}

  SearchOutcome Run() {
    const uint64_t own_before = OwnBytes();
    if (!space_.Read()) return SearchOutcome::kNoProc;
    // From 3.11 pybind11's tp_traverse makes a dict, which could start a collection, and that would
    // run the user's finalizers.
    if (order_.has_python && python_api.disable_collector != nullptr)
      python_api.disable_collector();
    LetGoOfFiles();
    ListTargets();
    ListBlocks();
    if (!graph_.Prepare() || OutOfMemory()) return SearchOutcome::kLowOnMemory;
    MarkTargets();
    if (order_.has_python) graph_.FindObjects();
    ReleaseData(graph_);
    if (order_.has_python) {
      ClaimFromVariables(graph_);
      MarkHeldOutside(graph_);
      ClaimFromTemporaries(graph_);
      ClaimGarbage(graph_);
    }
    ClaimByPointers(graph_, others_);
    GiveNodesToOwners(graph_);
    ThinTargets();
    GiveToLargestArray(graph_, ReachedTargets());
    encoder_.AddPreamble();
    encoder_.Add(SearchRecord{order_.clock, static_cast<uint32_t>(targets_.size()),
                              heap_.end() - 1U, ThreadCpuNanos(), OwnBytes() - own_before});
    WriteSamples();
    if (OutOfMemory()) return SearchOutcome::kLowOnMemory;
    return Save() ? SearchOutcome::kDone : SearchOutcome::kCannotWrite;
  }

 private:
  // A mapping keeps its file's locks, and a device's memory, from being released.
  void LetGoOfFiles() {
    for (const AddressSpace::Mapping& mapping : space_.mappings()) {
      if (mapping.kind != AddressSpace::Kind::kShared) continue;
      syscall(SYS_munmap, mapping.begin, mapping.end - mapping.begin);
    }
  }

  void ListTargets() {
    live_samples.ForEach(
        [](void* self, uintptr_t key, const Sample& sample) {
          static_cast<HeapSearch*>(self)->AddSample(key, sample);
        },
        this);
    order_.recorder->mappings().ForEach(
        [&](uintptr_t begin, uintptr_t end, uint32_t context, uint32_t birth, uint64_t resident) {
          if (resident == 0 || IsOfImport(context)) return;
          targets_.Push({begin, end - begin, false, {0, false, context, birth, resident}});
        });
  }

  // Most of a job's samples are of the libraries that it imports, and nobody asks what keeps those.
  bool IsOfImport(uint32_t context) const {
    const uint32_t stack = order_.recorder->catalog().Get<ContextRecord>(context).python;
    return order_.recorder->python_stacks().ImportOf(stack) != 0;
  }

  void AddSample(uintptr_t key, const Sample& sample) {
    // The table points to every sample, and so would seem to keep them.
    const uintptr_t page = AddressOf(&sample) & ~(kPageBytes - 1);
    if (page != last_table_page_) table_pages_.Set(last_table_page_ = page, 1);
    if (sample.bytes == 0) return regions_.Set(key, 1);
    if (IsOfImport(sample.context)) return;
    const SampleRecord record{0, false, sample.context, sample.birth, sample.bytes};
    targets_.Push({key & ~uintptr_t{1}, 0, key % 2 != 0, record});
  }

  void ListBlocks() {
    MappedVector<Range> unknown;
    is_complete_ = SurveyHeap(space_, heap_, unknown);
    // A pool's region gives way to the blocks in it, and is searched as other memory.
    heap_.RemoveIf([&](const Block& block) {
      if (block.size < kPageBytes || regions_.Find(block.begin) == 0) return false;
      unknown.Push({block.begin, block.begin + block.size});
      return true;
    });
    heap_.Index();
    for (const Target& target : targets_) {
      if (heap_.Find(target.address).id == 0) heap_.Add(target.address, kLeastBlock);
    }
    heap_.Index();
    for (const Range& range : unknown) {
      for (uintptr_t at = range.begin; at < range.end;) {
        const uintptr_t page = at & ~(kPageBytes - 1);
        const uintptr_t end = std::min(page + kPageBytes, range.end);
        if (table_pages_.Find(page) == 0 && space_.IsTouched(page)) others_.Push({at, end});
        at = end;
      }
    }
  }

  void MarkTargets() {
    for (const Target& target : targets_) {
      const Block block = heap_.Find(target.address);
      if (block.size != kLeastBlock || block.begin != target.address) continue;
      // It may be a device's, or missing from this copy.
      const bool is_unreadable = target.is_pool_block || target.size != 0;
      graph_[block.id].is_opaque = is_unreadable;
      graph_[block.id].is_pool_block |= target.is_pool_block;
    }
  }

  // Keeps each sample with a chance in proportion to its bytes, which leaves the sums unbiased.
  void ThinTargets() {
    for (uint64_t least = 64; targets_.size() > kMostSearchSamples; least += least / 2) {
      size_t kept = 0;
      for (Target target : targets_) {
        uint64_t& bytes = target.record.bytes;
        if (bytes < least && Mix(least, target.address) / 2 % least >= bytes) continue;
        bytes = std::max(bytes, least);
        targets_[kept++] = target;
      }
      targets_.Resize(kept);
    }
  }

  const MappedVector<uint32_t>& ReachedTargets() {
    for (const Target& target : targets_) {
      const uint32_t id = heap_.Find(target.address).id;
      if (graph_[id].parent != 0) reached_.Push(id);
    }
    return reached_;
  }

  void WriteSamples() {
    // Words that could not be read may have pointed anywhere.
    const bool saw_all = is_complete_ && FaultGuard::faults == 0;
    PathWriter paths(graph_, encoder_);
    for (Target& target : targets_) {
      const uint32_t id = heap_.Find(target.address).id;
      if (id != 0 && graph_[id].parent != 0) {
        target.record.link = paths.WritePathTo(id);
      } else {
        target.record.unreferenced =
            saw_all && id != 0 && !target.is_pool_block && target.size == 0;
      }
      encoder_.Add(target.record);
    }
    paths.WriteReferrers();
  }

  bool Save() {
    Text<PATH_MAX + 32> draft;
    draft.Set(order_.path, ".new");
    const int64_t file = syscall(SYS_openat, AT_FDCWD, draft.c_str(),
                                 O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW, 0600);
    std::string_view rest = encoder_.Take();
    for (int64_t count; (count = syscall(SYS_write, file, rest.data(), rest.size())) > 0;) {
      rest.remove_prefix(count);
    }
    const bool saved = syscall(SYS_close, file) == 0 && rest.empty() &&
                       syscall(SYS_rename, draft.c_str(), order_.path) == 0;
    if (!saved) syscall(SYS_unlink, draft.c_str());
    return saved;
  }

  const SearchOrder& order_;
  AddressSpace space_;
  Heap heap_;
  Graph graph_{space_, heap_};
  MappedVector<Target> targets_;
  MappedVector<uint32_t> reached_;
  MappedVector<Range> others_;
  MappedIndex regions_;
  MappedIndex table_pages_;
  uintptr_t last_table_page_ = 0;
  bool is_complete_ = false;
  Encoder encoder_;
};

}  // namespace

SearchOutcome SearchHeap(const SearchOrder& order) { return HeapSearch(order).Run(); }

}  // namespace tfleak
