// The known causes of growth, one row each. docs/causes.md lists them for users.

#ifndef TFLEAK_REPORT_ANALYSIS_CAUSES_H_
#define TFLEAK_REPORT_ANALYSIS_CAUSES_H_

#include <string_view>

#include "capture/records.h"
#include "symbolize/clues.h"

namespace tfleak {

// What the loop as a whole did after warm-up.
struct Facts {
  bool adds_ops = false;
  bool keeps_graphs = false;
  bool keeps_sessions = false;
  bool sessions_grow = false;
  bool traces = false;
  bool compiles = false;
  bool registers_gradients = false;
  bool registers_generators = false;
  bool registers_functions = false;
  bool caches_scalars = false;
  bool caches_kernels = false;
};

// What is known of one context.
struct Evidence {
  Domain domain = Domain::kHeap;
  Clues clues = 0;
  std::string_view op;
  bool in_kernel = false;
  bool has_holder = false;          // A tf.data stage keeps it.
  bool from_other_library = false;  // Native code that is neither TensorFlow's nor Python's asked.

  bool Has(Clues any) const { return (clues & any) != 0; }
};

struct Cause {
  const char* name;
  // It is a structure of TensorFlow's, so that all its lines and kernels are one finding.
  bool structural;
  // It is a buffer or a cache, and so of note even when it filled in the first iteration.
  bool is_store;
  bool (*matches)(const Evidence& evidence, const Facts& facts);
  const char* explanation;
  const char* advice;
  // If not 0, the line to change is one with these clues, though another may have allocated more.
  Clues origin = 0;
};

// The first row that matches; the last, "unknown", matches everything.
const Cause& CauseOf(const Evidence& evidence, const Facts& facts);

// Causes that a verdict gives, and no context.
extern const Cause kReferenceCycles;
extern const Cause kFreedMemoryKept;
extern const Cause kPoolReserve;

}  // namespace tfleak

#endif  // TFLEAK_REPORT_ANALYSIS_CAUSES_H_
