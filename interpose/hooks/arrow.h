// Sees the blocks of Apache Arrow's memory pools, which hold the data of pyarrow and of pandas'
// strings. Arrow has its own copies of mimalloc and jemalloc, so malloc sees none of it.

#ifndef TFLEAK_INTERPOSE_HOOKS_ARROW_H_
#define TFLEAK_INTERPOSE_HOOKS_ARROW_H_

#include <cstdint>

namespace tfleak {

// Call when code at this address has mapped an arena. If it is Arrow's, HookArrow is queued. Does
// not allocate.
void NoticeArena(uintptr_t caller);

// Rewrites the pools' virtual tables. Call outside every allocator. Before version 11 it does
// nothing, and Arrow's memory counts as mappings.
void HookArrow();

}  // namespace tfleak

#endif  // TFLEAK_INTERPOSE_HOOKS_ARROW_H_
