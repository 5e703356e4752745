// Records requests for memory that got none, with the state of that moment.
// Call without the recorder's lock. Safe anywhere malloc is; errno survives.

#ifndef TFLEAK_INTERPOSE_RECORDING_FAILURES_H_
#define TFLEAK_INTERPOSE_RECORDING_FAILURES_H_

#include <cstddef>

#include "capture/hot_path.h"
#include "capture/records.h"
#include "interpose/probes/tensorflow/pools.h"

namespace tfleak {

// Set while the thread asks for memory that it can do without, such as a convolution's scratch
// space.
inline __thread bool expects_failure __attribute__((tls_model("initial-exec")));

// After malloc or one of its kin gave null for a large block. The limit and the use are those of
// the address space, if that is limited.
TFLEAK_RARE void NoteFailedRequest(size_t size);

// After a pool gave null. Fills in the clock and the context.
void NoteFailedPoolRequest(const Pool* pool, FailureRecord failure);

// After a call into TensorFlow has failed for lack of memory. If its last refused request was one
// that it hoped to do without, as when it tries out algorithms, that was a failure after all.
TFLEAK_RARE void NoteCallRanOut();

// Whether a request has failed since the last call, and it is worth looking for what keeps the
// memory. A job that goes on failing gets ever fewer such answers. Cheap.
bool TakeFailureToExplain();

}  // namespace tfleak

#endif  // TFLEAK_INTERPOSE_RECORDING_FAILURES_H_
