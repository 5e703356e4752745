// The name and first input of the eager ops that are being built, for TensorFlow before 2.4, whose
// C interface cannot be asked for them. Takes no lock and does not allocate. Ops share a few slots,
// so another thread's op may push one out, which costs a label.

#ifndef TFLEAK_INTERPOSE_PROBES_TENSORFLOW_OP_LOG_H_
#define TFLEAK_INTERPOSE_PROBES_TENSORFLOW_OP_LOG_H_

#include <cstdint>

namespace tfleak {

struct LoggedOp {
  uintptr_t op;
  uintptr_t first_input;
  char name[48];
};

void LogOp(uintptr_t op, const char* name);
void LogInput(uintptr_t op, uintptr_t input);

// All zero if the op is not known.
LoggedOp FindOp(uintptr_t op);

}  // namespace tfleak

#endif  // TFLEAK_INTERPOSE_PROBES_TENSORFLOW_OP_LOG_H_
