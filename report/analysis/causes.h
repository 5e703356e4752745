// Stage 7: the known causes of growth, one row each. docs/causes.md lists them for users.

#ifndef TFLEAK_REPORT_ANALYSIS_CAUSES_H_
#define TFLEAK_REPORT_ANALYSIS_CAUSES_H_

#include <string_view>

#include "capture/records.h"
#include "report/keeper.h"
#include "symbolize/clues.h"

namespace tfleak {

inline constexpr std::string_view kArrowPool = "arrow";
inline constexpr std::string_view kTapeKept = "tape-kept";

// What the loop as a whole did after warm-up.
struct Facts {
  bool adds_ops = false;
  bool keeps_graphs = false;
  bool keeps_sessions = false;
  bool sessions_grow = false;
  bool traces = false;
  bool traced_in_warm_up = false;  // In several passes, as for each of some lengths of input.
  bool compiles = false;
  bool registers_gradients = false;
  bool registers_generators = false;
  bool registers_functions = false;
  bool caches_scalars = false;
  bool caches_kernels = false;
  bool compiles_one_model =
      false;  // Keras's fit() gets a new optimizer on each pass, but no new model.
};

// What is known of some blocks of one context.
struct Signs {
  Domain domain = Domain::kHeap;
  Clues clues = 0;
  std::string_view op;
  bool in_kernel = false;
  bool has_holder = false;          // A tf.data stage keeps them.
  bool from_other_library = false;  // Native code that is neither TensorFlow's nor Python's asked.
  const Keeper* keeper = nullptr;
  std::string_view pool;

  bool Has(Clues any) const { return (clues & any) != 0; }
};

struct Cause {
  enum Scope {
    kData,       // The program's own; a finding for each keeper, or else for each line.
    kStructure,  // A library's; all its keepers and lines are one finding.
    kStore,      // The same, and a buffer or cache: of note even once it has stopped growing.
  };
  const char* name;
  Scope scope;
  bool (*matches)(const Signs& signs, const Facts& facts);
  // Parts of names and types, between bars. One on the keeper's path shows this cause; without any
  // it is only likely. "*" accepts any keeper, and "" needs none.
  const char* shown_by;
  // In both, "{}" stands for the keeper's name.
  const char* explanation;
  const char* advice;
  bool may_be_loaded = false;  // A loop may gather it on purpose, for later.
  // If not 0, the line to change is one with these clues, though another may have allocated more.
  Clues origin = 0;

  // A tf.data stage's buffer is the one store that holds the user's data.
  bool is_pipelines() const { return scope == kStore && may_be_loaded; }
};

// The first row that matches; the last, "unknown", matches everything.
const Cause& CauseOf(const Signs& signs, const Facts& facts);

bool IsShown(const Cause& cause, const Keeper* keeper);

// Whether the user's own code made this container and fills it. Then it is to blame for all that
// it keeps, wherever that was made.
bool IsUsersContainer(const Keeper& keeper);

// Whether it is such a container, and has tf.data iterators for items.
bool KeepsIterators(const Keeper& keeper);

// Whether a name or a type on the way to the keeper, itself included, has one of these parts, which
// stand between bars.
bool IsReachedThrough(const Keeper& keeper, std::string_view parts);

// Whether it is known, and the blocks are those of TensorFlow's variables.
bool KeepsVariables(const Keeper* keeper);

// Causes that a verdict gives, and no context.
extern const Cause kReferenceCycles;
extern const Cause kPreallocated;
extern const Cause kFreedMemoryKept;
extern const Cause kPoolReserve;
extern const Cause kArrowReserve;

}  // namespace tfleak

#endif  // TFLEAK_REPORT_ANALYSIS_CAUSES_H_
