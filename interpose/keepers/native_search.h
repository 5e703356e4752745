// The conservative part of the search. Does not call malloc.

#ifndef TFLEAK_INTERPOSE_KEEPERS_NATIVE_SEARCH_H_
#define TFLEAK_INTERPOSE_KEEPERS_NATIVE_SEARCH_H_

#include <string_view>

#include "capture/mapped.h"
#include "interpose/keepers/graph.h"

namespace tfleak {

inline constexpr std::string_view kTensorHandle = "10tensorflow12TensorHandleE";

// Marks the large blocks that hold data and no pointers as opaque, and gives up this process's
// share of their pages: the job can then write to them without the kernel making a copy.
void ReleaseData(Graph& graph);

// Claims all that words lead to: breadth first from the objects that are claimed and from static
// variables, then from borrowers and `others`, and last through the pointers that are most likely
// stale.
void ClaimByPointers(Graph& graph, const MappedVector<Range>& others);

// The mangled name of the class whose virtual table a block begins with, or empty. May fault.
std::string_view ClassOf(const AddressSpace& space, uintptr_t block);

// Whether the block is the object that owns a tensor's data. May fault.
bool IsTensorBuffer(const Graph& graph, const Block& block);

// Whether the pointers in objects of this class are mostly stale or borrowed.
bool IsBorrower(std::string_view mangled_class);

}  // namespace tfleak

#endif  // TFLEAK_INTERPOSE_KEEPERS_NATIVE_SEARCH_H_
