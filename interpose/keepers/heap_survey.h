// Lists the blocks of glibc's malloc, tcmalloc and pymalloc by reading their own bookkeeping.
//
// The copy that is searched may have caught a thread inside malloc, so nothing that is read is
// trusted. Blocks in a thread's cache of free ones count as in use. Does not call malloc.

#ifndef TFLEAK_INTERPOSE_KEEPERS_HEAP_SURVEY_H_
#define TFLEAK_INTERPOSE_KEEPERS_HEAP_SURVEY_H_

#include "capture/mapped.h"
#include "interpose/keepers/address_space.h"
#include "interpose/keepers/heap.h"

namespace tfleak {

// Adds the blocks to `heap`, and to `others` the written anonymous memory of no known allocator.
// Returns whether the process's malloc is one of those that it knows.
bool SurveyHeap(AddressSpace& space, Heap& heap, MappedVector<Range>& others);

}  // namespace tfleak

#endif  // TFLEAK_INTERPOSE_KEEPERS_HEAP_SURVEY_H_
