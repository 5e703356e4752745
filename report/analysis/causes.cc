#include "report/analysis/causes.h"

#include <algorithm>
#include <iterator>

#include "capture/strings.h"

namespace tfleak {
namespace {

using E = const Evidence&;
using F = const Facts&;

bool IsPython(E e) { return e.domain == Domain::kPythonSmall || e.domain == Domain::kPythonLarge; }

// The text of a string tensor is a block of its own, which the kernel takes from malloc.
bool IsText(E e) {
  constexpr std::string_view kMakers[] = {
      "ReadFile", "Encode",     "Serialize",    "String",           "Substr",
      "Regex",    "ReduceJoin", "DecodeBase64", "DecodeCompressed", "ParseExample"};
  return e.in_kernel && !e.Has(kInstantiation) &&
         std::any_of(std::begin(kMakers), std::end(kMakers),
                     [&](std::string_view part) { return Contains(e.op, part); });
}

bool IsTensor(E e) {
  return e.domain == Domain::kPool || e.domain == Domain::kDevice || e.Has(kTensor) || IsText(e);
}

bool IsResult(E e) { return e.in_kernel && IsTensor(e); }

// The trace itself, and all that TensorFlow builds to run it.
bool IsOfTrace(E e) {
  return e.Has(kTracing) ||
         (e.Has(kFunctionCall | kInstantiation) && !(IsResult(e) && !e.Has(kInstantiation)));
}

// A graph's ops, and all that sessions build from them. Fetched arrays are the user's.
bool IsOfGraph(E e) {
  return e.Has(kFramework) && !e.Has(kTracing) && !(e.Has(kSession) && e.Has(kNumPy));
}

// Traces add ops too, but to graphs of their own, which no session runs.
bool GraphGrows(F f) { return f.adds_ops && (!f.traces || (f.sessions_grow && !f.keeps_graphs)); }

constexpr Cause kCauses[] = {
    {"onednn-cache", true, true, [](E e, F) { return e.Has(kOneDnn) && !IsTensor(e); },
     "oneDNN keeps a compiled primitive for each new input shape, until its caches are full.",
     "Pad or bucket the inputs to a few shapes, or set TF_ENABLE_ONEDNN_OPTS=0."},
    {"xla-recompilation", true, true,
     [](E e, F f) {
       return e.Has(kXla) || (f.compiles && !f.traces && e.Has(kFunctionCall) && !IsResult(e));
     },
     "XLA compiles, and keeps, another executable for each new input shape or constant.",
     "Pad or bucket the inputs to a few shapes, or call this function without jit_compile."},
    {"dataset-buffer", true, true, [](E e, F) { return e.has_holder; },
     "A tf.data stage keeps the elements that pass through it.",
     "Make that stage's buffer smaller, or put it before the stage that enlarges the elements."},
    {"generator-registry", true, false,
     [](E e, F f) {
       return f.registers_generators &&
              (e.Has(kGenerator) || (e.Has(kNumPy) && !e.Has(kFramework)));
     },
     "Dataset.from_generator is called on every pass, and each call registers its generator for "
     "good, "
     "with the arrays that it refers to.",
     "Call from_generator once, with a function that reads the current data from a variable."},
    {"py-function-registry", true, false,
     [](E e, F f) {
       return f.registers_functions &&
              (e.Has(kPyFunction) || (e.Has(kNumPy) && !e.Has(kFramework)));
     },
     "py_function or numpy_function wraps a new Python function on every pass, and each stays "
     "registered, with the arrays that it refers to.",
     "Wrap one function once, and pass what changes as its arguments."},
    {"gradient-registry", true, false,
     [](E e, F f) { return f.registers_gradients && f.traces && IsOfTrace(e); },
     "Each trace registers a tf.custom_gradient (Keras optimizers have one), and the global "
     "registry "
     "keeps the whole graph, even after clear_session().",
     "Trace once: reuse one model or function and reset its weights, or give each trial a "
     "process."},
    {"retracing", true, true, [](E e, F f) { return f.traces && IsOfTrace(e); },
     "A tf.function is traced again and again, and every trace is kept.",
     "Pass changing numbers as tensors (tf.constant), give varying shapes an input_signature, and "
     "create functions and models outside the loop."},
    {"graphs-kept", true, false,
     [](E e, F f) { return f.keeps_graphs && !f.traces && IsOfGraph(e); },
     "Each pass builds a new graph, and the old ones are still referred to.",
     "Call tf.keras.backend.clear_session() after each pass and keep no tensor, model or session "
     "of the old graph; or build the graph once."},
    {"graph-growth", true, false, [](E e, F f) { return GraphGrows(f) && IsOfGraph(e); },
     "Ops are added to the graph on every pass.",
     "Build them once before the loop and feed a placeholder; graph.finalize() will catch any "
     "others.",
     kGraphBuilding},
    {"sessions-kept", true, false, [](E e, F f) { return f.keeps_sessions && e.Has(kSession); },
     "Each pass opens a session, and the old ones stay, with their variables and executors.",
     "Use one session, or close each and keep no reference to it."},
    {"model-reloading", true, false, [](E e, F) { return e.Has(kModelLoading); },
     "A saved model is loaded again and again, and some or all of each copy stays in memory.",
     "Load it once, outside the loop, and restore new weights into it."},
    {"resources-kept", true, false,
     [](E e, F) { return e.Has(kResource) && !e.Has(kInstantiation); },
     "Tables, queues or variables are created or filled on every pass and never released.",
     "Create them once and reuse them; a named one stays in the resource manager until the end."},
    {"scalar-cache", true, true,
     [](E e, F f) { return e.Has(kScalarCache) || (f.caches_scalars && e.Has(kConversion)); },
     "Eager mode keeps a tensor for every distinct Python number that is passed to an op.",
     "Pass a NumPy array, np.array(x, np.float32), or compute the value with TensorFlow ops."},
    {"kernel-cache", true, true,
     [](E e, F f) {
       return f.caches_kernels && !e.op.empty() && !e.Has(kFunctionCall) &&
              (e.Has(kInstantiation) || !IsTensor(e));
     },
     "This eager op runs with new attributes each time, and a kernel is cached for each set: a "
     "random op's seed after tf.random.set_seed, or a new variable's name.",
     "Draw from a tf.random.Generator or a stateless op; create variables once and assign to "
     "them."},
    {"tensors-kept", false, false, [](E e, F) { return IsTensor(e); },
     "The tensors made here are kept: by a list or dict, a gradient tape, or arrays from .numpy().",
     "Keep only what you need, such as float(x) or a running sum, and let the tensor go."},
    {"arrays-kept", false, false, [](E e, F) { return e.Has(kNumPy) && !IsPython(e); },
     "The NumPy arrays made here are kept, perhaps through a view or a closure.",
     "Keep a summary or a bounded deque, or write them to disk; copy() a slice to free its base."},
    {"python-objects", false, false, [](E e, F) { return IsPython(e); },
     "The Python objects made here are kept.",
     "Bound the container that holds them, as with collections.deque(maxlen=...), or write them "
     "out."},
    {"native-missing-free", false, false, [](E e, F) { return e.from_other_library; },
     "Native code outside TensorFlow allocates here and does not free it.",
     "Look at the top of the native stack for a missing free or delete, or a handle that the "
     "caller must close."},
    {"unknown", false, false, [](E, F) { return true; }, "No known pattern fits these blocks.",
     "The stacks in the full report show where they were made."},
};

}  // namespace

const Cause kReferenceCycles = {
    "reference-cycles",
    true,
    false,
    nullptr,
    "What is made here becomes garbage in reference cycles, and waits for a full collection, which "
    "Python rarely runs.",
    "Call gc.collect() at the end of each pass, or of every few."};

const Cause kFreedMemoryKept = {"freed-memory-kept",
                                true,
                                false,
                                nullptr,
                                "The memory was freed, but the allocator keeps it, in per-thread "
                                "arenas or between live blocks.",
                                "Preload tcmalloc or set MALLOC_ARENA_MAX=1; `tfleak ab --try "
                                "arena-max,trim` shows which works."};

const Cause kPoolReserve = {
    "pool-reserve",
    true,
    false,
    nullptr,
    "TensorFlow's BFC pool grew for the largest tensors so far, and never gives memory back.",
    "Pad the inputs to a few sizes, or set TF_ENABLE_ONEDNN_OPTS=0, which turns the host pool "
    "off."};

const Cause& CauseOf(const Evidence& evidence, const Facts& facts) {
  return *std::find_if(std::begin(kCauses), std::end(kCauses),
                       [&](const Cause& cause) { return cause.matches(evidence, facts); });
}

}  // namespace tfleak
