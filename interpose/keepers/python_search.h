// The exact part of the search. Does not call malloc.

#ifndef TFLEAK_INTERPOSE_KEEPERS_PYTHON_SEARCH_H_
#define TFLEAK_INTERPOSE_KEEPERS_PYTHON_SEARCH_H_

#include "interpose/keepers/graph.h"

namespace tfleak {

// Claims all that Python's variables reach: the globals of modules, and the locals of every thread.
void ClaimFromVariables(Graph& graph);

// Marks those of the other objects that something unknown to the collector holds, as the collector
// does: by the part of their reference counts that it cannot explain.
void MarkHeldOutside(Graph& graph);

// Claims from the value stacks of running frames, such as the list of a comprehension.
void ClaimFromTemporaries(Graph& graph);

// Claims what the collector would free, from roots that lie on the cycles.
void ClaimGarbage(Graph& graph);

}  // namespace tfleak

#endif  // TFLEAK_INTERPOSE_KEEPERS_PYTHON_SEARCH_H_
