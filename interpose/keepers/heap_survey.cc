#include "interpose/keepers/heap_survey.h"

#include <algorithm>

#include "interpose/keepers/fault_guard.h"
#include "interpose/probes/allocator.h"
#include "interpose/system/loaded_module.h"
#include "interpose/system/raw_memory.h"

namespace tfleak {
namespace {

// glibc. A chunk begins with the size of a free chunk before it, and its own size with flags.
constexpr uintptr_t kChunkHeader = 16;
constexpr uintptr_t kPreviousInUse = 1;
constexpr uintptr_t kIsMapped = 2;
constexpr uintptr_t kArenaHeapBytes = 64 << 20;

// The size of the chunk at `chunk`, or 0 if there can be none.
size_t ChunkSize(uintptr_t chunk, uintptr_t end) {
  const uintptr_t word = Load(chunk + 8);
  const size_t size = word & ~uintptr_t{7};
  if (size < 32 || size % 16 != 0 || (word & kIsMapped) != 0 || size > end - chunk) return 0;
  const uintptr_t next = chunk + size;
  const bool is_free = next != end && (Load(next + 8) & kPreviousInUse) == 0;
  return is_free && Load(next) != size ? 0 : size;
}

bool BeginsChunks(uintptr_t chunk, uintptr_t end) {
  constexpr int kChunksForProof = 6;
  constexpr uintptr_t kFenceposts = 32;
  if ((Load(chunk + 8) & kPreviousInUse) == 0) return false;
  for (int i = 0; i < kChunksForProof && end - chunk > kFenceposts; ++i) {
    const size_t size = ChunkSize(chunk, end);
    if (size == 0) return false;
    chunk += size;
  }
  return true;
}

// Finds its footing again after an arena's own fields, or a chunk that was being split.
void AddChunks(Range range, Heap& heap) {
  bool in_step = false;
  for (uintptr_t chunk = range.begin; chunk + 2 * kChunkHeader <= range.end;) {
    const size_t size = in_step || BeginsChunks(chunk, range.end) ? ChunkSize(chunk, range.end) : 0;
    in_step = size != 0;
    const uintptr_t next = chunk + std::max(size, kChunkHeader);
    // A block in use has the first word of the next chunk too.
    if (in_step && next != range.end && (Load(next + 8) & kPreviousInUse) != 0) {
      heap.Add(chunk + kChunkHeader, size - 8);
    }
    chunk = next;
  }
}

// Each of these adds the blocks of what begins at the page `at` and returns its size, or else 0.

size_t AddArenaHeap(uintptr_t at, uintptr_t end, Heap& heap) {
  if (at % kArenaHeapBytes != 0) return 0;
  const uintptr_t arena = Load(at);
  const size_t size = Load(at + 16);
  const size_t writable = Load(at + 24);
  if (arena == 0 || arena % kArenaHeapBytes > 64 || Load(at + 8) % kArenaHeapBytes != 0 ||
      size == 0 || size % kPageBytes != 0 || size > writable || writable > kArenaHeapBytes ||
      writable > end - at) {
    return 0;
  }
  AddChunks({at + 32, at + size}, heap);
  return writable;
}

size_t AddMappedChunk(uintptr_t at, uintptr_t end, Heap& heap) {
  const size_t size = Load(at + 8) - kIsMapped;
  if (Load(at) != 0 || size == 0 || size % kPageBytes != 0 || size > end - at) return 0;
  // memalign leaves that header where it is, and writes another before the aligned block.
  size_t lead = 0;
  for (size_t tried = kChunkHeader; tried + kChunkHeader < std::min(size, 2 * kPageBytes);
       tried += kChunkHeader) {
    if (Load(at + tried) == tried && Load(at + tried + 8) == size - tried + kIsMapped) lead = tried;
  }
  heap.Add(at + lead + kChunkHeader, size - lead - kChunkHeader);
  return size;
}

size_t AddPymallocPool(uintptr_t at, uintptr_t end, Heap& heap) {
  struct Header {
    uint32_t used;
    uint32_t padding;
    uintptr_t links[3];
    uint32_t arena;
    uint32_t size_class;
    uint32_t next_offset;  // Of the first block that was never handed out.
    uint32_t last_offset;
  };
  const auto header = Load<Header>(at);
  if (header.size_class >= 64 || header.next_offset <= sizeof header) return 0;
  for (const size_t alignment : {16, 8}) {
    const size_t size = (header.size_class + 1) * alignment;
    const size_t pool = header.last_offset + size;
    const size_t span = header.next_offset - sizeof header;
    if ((pool != 4096 && pool != 16384) || at % pool != 0 || pool > end - at || span % size != 0 ||
        header.next_offset > pool || header.used > span / size) {
      continue;
    }
    if (header.used != 0) heap.Add(at + sizeof header, size, span / size);
    return pool;
  }
  return 0;
}

struct TcmallocSurvey {
  Heap& heap;
  MappedVector<Range>& spans;
  size_t (*size_of)(uintptr_t block);
};

// This takes tcmalloc's lock. If another thread had it, the search ends at its time limit.
bool AddTcmalloc(Heap& heap, MappedVector<Range>& spans) {
  struct Span {  // base::MallocRange.
    uintptr_t address;
    size_t length;
    int type;
  };
  using Visit = void (*)(TcmallocSurvey*, const Span*);
  const auto module = LoadedModule::Containing(reinterpret_cast<uintptr_t>(next_allocator.malloc));
  if (!module) return false;
  const auto list = reinterpret_cast<void (*)(void*, TcmallocSurvey*, Visit)>(
      module->FindAddress("_ZN22TCMallocImplementation6RangesEPvPFvS0_PKN4base11MallocRangeEE"));
  TcmallocSurvey state{
      heap, spans, reinterpret_cast<size_t (*)(uintptr_t)>(module->FindAddress("tc_malloc_size"))};
  if (list == nullptr || state.size_of == nullptr) return false;
  list(nullptr, &state, [](TcmallocSurvey* survey, const Span* span) {
    constexpr int kInUse = 0;
    survey->spans.Push({span->address, span->address + span->length});
    const size_t size = span->type == kInUse ? survey->size_of(span->address) : 0;
    if (size != 0) survey->heap.Add(span->address, size, span->length / size);
  });
  return true;
}

void SurveyPages(Range range, AddressSpace& space, Heap& heap, MappedVector<Range>& others) {
  for (uintptr_t at = range.begin; at < range.end;) {
    size_t size = 0;
    if (space.IsTouched(at)) {
      for (const auto add : {AddArenaHeap, AddMappedChunk, AddPymallocPool}) {
        if (size == 0) size = add(at, range.end, heap);
      }
      if (size == 0 && !others.empty() && others.back().end == at) {
        others.back().end += kPageBytes;
      } else if (size == 0) {
        others.Push({at, at + kPageBytes});
      }
    }
    at += std::max(size, kPageBytes);
  }
}

}  // namespace

bool SurveyHeap(AddressSpace& space, Heap& heap, MappedVector<Range>& others) {
  MappedVector<Range> spans;  // In order of address.
  const bool is_known =
      AllocatorName() == "glibc" || (AllocatorName() == "tcmalloc" && AddTcmalloc(heap, spans));
  const Range* span = spans.begin();
  for (const AddressSpace::Mapping& mapping : space.mappings()) {
    const auto survey = [&](Range range) {
      if (range.begin >= range.end) return;
      if (mapping.kind == AddressSpace::Kind::kBreak) Guarded([&] { AddChunks(range, heap); });
      if (mapping.kind == AddressSpace::Kind::kAnonymous) {
        Guarded([&] { SurveyPages(range, space, heap, others); });
      }
    };
    uintptr_t at = mapping.begin;
    for (; span != spans.end() && span->begin < mapping.end; ++span) {
      survey({at, span->begin});
      at = std::max(at, span->end);
    }
    survey({at, mapping.end});
  }
  return is_known;
}

}  // namespace tfleak
