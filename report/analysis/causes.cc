#include "report/analysis/causes.h"

#include <algorithm>
#include <iterator>

#include "capture/strings.h"
#include "report/keeper_paths.h"

namespace tfleak {
namespace {

using S = const Signs&;
using F = const Facts&;

constexpr char kKernelCaches[] = "EagerContext|KernelAndDevice";
constexpr char kGraphGrowth[] = "Ops are added to the graph on every pass.";
constexpr char kGraphGrowthAdvice[] =
    "Build them once before the loop and feed a placeholder; graph.finalize() will catch any "
    "others.";
constexpr char kGraphsKept[] =
    "Each pass builds a new graph, and the old ones are still referred to.";
constexpr char kGraphsKeptAdvice[] =
    "Call tf.keras.backend.clear_session() after each pass and keep no tensor, model or session of "
    "the old graph; or build the graph once.";

// Causes that the keeper's path shows.
constexpr Cause kKeeperCauses[] = {
    {"notebook-outputs", Cause::kData,
     [](S s, F) { return Above(s, "=Out|=_oh|=['Out']|=['_oh']|=.output_hist"); }, "*",
     "IPython keeps the value of each cell's last line in Out, and in _4 and the like.",
     "End the cell with a semicolon, or set InteractiveShell.cache_size = 0; `%reset -f out` frees "
     "what is there."},
    {"figures-open", Cause::kData, [](S s, F) { return Above(s, "Gcf"); }, "*",
     "pyplot keeps every figure until it is closed.",
     "Call pyplot.close(figure) once it is saved, or draw into one figure again."},
    {"function-cache", Cause::kData, [](S s, F) { return Above(s, "lru_cache_wrapper"); }, "*",
     "The lru_cache on {} keeps the arguments and the result of every call; on a method, that "
     "includes each `self`.",
     "Give the lru_cache a maxsize, or take it off the method and cache in the instance, as "
     "functools.cached_property does."},
    {"tape-kept", Cause::kData, [](S s, F) { return Above(s, "GradientTape|tfe.Tape"); }, "*",
     "The gradient tape {} keeps the inputs and outputs of every op that it has recorded.",
     "Make a new tape for each step, inside the loop, or call reset() on the tape after each "
     "gradient."},
    {"tensors-kept", Cause::kData,
     [](S s, F) {
       return s.keeper != nullptr && !s.keeper->is_users && s.keeper->name == "predict.outputs";
     },
     "*", "Keras's predict() keeps the output of every batch where it was made, until the last.",
     "Call predict_on_batch() on slices of the input, and reduce or save each result.", true},
    {"losses-added", Cause::kData,
     [](S s, F) {
       return OnPath(s, "keras") && OnPath(s, "=._losses|=._eager_losses|=._callable_losses");
     },
     "*", "add_loss is called on every pass, and {} keeps each loss.",
     "Call add_loss inside the layer's call() and run that as layer(x), which clears the last "
     "ones; or add the term to your loss yourself."},
    {"py-function-registry", Cause::kStructure, [](S s, F) { return Above(s, ".tape_cache"); }, "*",
     "In this version, each eager call of tf.py_function leaves its inputs and outputs in a table. "
     "That is a leak inside TensorFlow.",
     "Call the function directly, or through tf.numpy_function; or use a newer TensorFlow."},
    {"log-records-kept", Cause::kData, [](S s, F) { return Below(s, "LogRecord"); }, "*",
     "{} keeps log records, and each keeps the arguments of its message.",
     "Keep record.getMessage() and not the record, log numbers and not tensors, or flush the "
     "handler."},
    {"callbacks-registered", Cause::kData,
     [](S s, F) {
       return s.keeper != nullptr && s.keeper->nameless == Keeper::Nameless::kCallbacks;
     },
     "*",
     "Each pass registers a function, as with atexit.register, os.register_at_fork or "
     "signal.signal, and Python keeps it with its object and its arguments.",
     "Register one function, once; or take each back, as atexit.unregister does, when its object "
     "is done with."},
    {"work-backlog", Cause::kData,
     [](S s, F) {
       return InItems(s, "thread._WorkItem|process._WorkItem") ||
              (InItems(s, "_asyncio.Task") && InItems(s, ".<locals>."));
     },
     "*",
     "Tasks are submitted faster than they end, and {} keeps those that wait, with their "
     "arguments.",
     "Wait for the oldest task before you submit another, once a few are pending."},
    {"exceptions-kept", Cause::kData, [](S s, F) { return UserKeeps(s, "=traceback"); }, "*",
     "{} keeps exceptions. Each keeps its traceback, and so the local variables of every frame in "
     "it.",
     "Keep str(error) or traceback.format_exc(), and not the exception."},
    {"models-kept", Cause::kData,
     [](S s, F) { return UserKeeps(s, "callbacks.History|callbacks.history.History"); }, "*",
     "{} keeps each History, and a History keeps its model, with the weights and the optimizer's "
     "state.",
     "Keep history.history, which is only the numbers.", true},
    {"dataset-buffer", Cause::kData,
     [](S s, F) { return s.keeper != nullptr && KeepsIterators(*s.keeper); }, "*",
     "{} keeps tf.data iterators, and each keeps its threads and the elements in its buffers.",
     "Make one iterator and go on reading from it, or let the old one go."},
    {"files-in-memory", Cause::kData, [](S s, F) { return Above(s, "RamFileSystem"); }, "*",
     "Files under ram:// stay in memory until they are deleted.",
     "Remove each with tf.io.gfile.remove or rmtree, or write them to disk."},
    {"interpreters-kept", Cause::kData,
     [](S s, F) {
       return s.Has(kLiteInterpreter) &&
              (s.keeper == nullptr || HasNativeKeeper(s) || Below(s, "interpreter.Interpreter"));
     },
     "Interpreter",
     "Each pass makes a TFLite interpreter, and the old ones are kept, with their tensors.",
     "Make one interpreter, call allocate_tensors() once, and reuse it."},
    {"model-reloading", Cause::kStructure,
     [](S s, F f) { return s.Has(kModelLoading) && (!f.traces || UserKeeps(s, "")); }, "*",
     "A saved model is loaded again and again, and some or all of each copy stays in memory.",
     "Load it once, outside the loop, and restore new weights into it.", true},
    {"models-kept", Cause::kData,
     [](S s, F) {
       return UserKeeps(s, "keras.src.models|keras.src.engine|keras.engine|=._layers");
     },
     "*",
     "{} keeps whole models, with their weights, their optimizers' state and their traced graphs.",
     "Keep each model's score, or save its weights to disk, and let the model go.", true},
    {"retracing", Cause::kStore,
     [](S s, F f) { return f.traces && IsOfTrace(s) && UserKeeps(s, "Function"); }, "*",
     "Each pass traces a new tf.function, and {} keeps them all, with their graphs.",
     "Make the function once, outside the loop, and pass what changes as tensors."},
    {"sessions-kept", Cause::kStructure,
     [](S s, F f) { return f.keeps_sessions && s.Has(kSession) && UserKeeps(s, ""); }, "*",
     "Each pass opens a session, and {} keeps the old ones, with their variables and executors.",
     "Use one session, or close each and keep no reference to it."},
    {"graph-growth", Cause::kStructure,
     [](S s, F f) {
       return GraphGrows(f) && !f.keeps_graphs && s.Has(kGraphBuilding | kSessionExtension) &&
              !s.Has(kTracing);
     },
     "", kGraphGrowth, kGraphGrowthAdvice, false, kGraphBuilding},
};

// Causes that lie in a library. They give way to a container of the user's.
constexpr Cause kLibraryCauses[] = {
    {"profiler-running", Cause::kStructure, [](S s, F) { return s.Has(kProfiler); }, "",
     "TensorFlow's profiler is running, and keeps an event for every op.",
     "Profile a few steps only, and then call tf.profiler.experimental.stop()."},
    {"collective-records", Cause::kStructure,
     [](S s, F) {
       return (s.Has(kCollective) || Above(s, "CollectiveParamResolver")) && !IsTensor(s);
     },
     "Collective",
     "TensorFlow keeps a record of each all-reduce that a tf.distribute strategy runs. That is a "
     "leak inside TensorFlow.",
     "Give MirroredStrategy cross_device_ops=tf.distribute.ReductionToOneDevice(), which may be "
     "slower; or restart from a checkpoint now and then."},
    {"summary-writers", Cause::kStructure, [](S s, F) { return s.Has(kSummaryWriter); },
     "Writer|Thread",
     "Each pass opens a summary writer, and its thread and buffers stay until it is closed.",
     "Call close() on each writer when it is done, or open one and use it for the whole job."},
    {"checkpoint-restores", Cause::kStructure,
     [](S s, F) { return s.Has(kRestore) && !s.Has(kModelLoading | kInstantiation | kSession); },
     "heckpoint|deferred",
     "Each restore leaves the values that it could not place waiting on the Checkpoint, in case "
     "their variables are made later.",
     "Make a new tf.train.Checkpoint for each restore, or save a checkpoint that holds only what "
     "is restored."},
    {"dataset-saving", Cause::kStructure, [](S s, F) { return s.Has(kDatasetSaving); },
     "Graph|EagerContext",
     "Each Dataset.save traces a function, which TensorFlow keeps in its default graph. That is a "
     "leak inside TensorFlow.",
     "Save once, with a shard_func to split the data; or write TFRecord files, or save in a child "
     "process."},
    {"retracing", Cause::kStore,
     [](S s, F f) { return f.traces && s.Has(kDatasetReduction) && !IsResult(s); },
     "Graph|EagerContext",
     "Each eager Dataset.reduce traces its function anew, and TensorFlow keeps that in its default "
     "graph.",
     "Call reduce inside one tf.function that takes the dataset, or loop over the dataset in "
     "Python."},
    {"onednn-cache", Cause::kStore, [](S s, F) { return s.Has(kOneDnn) && !IsTensor(s); }, "*",
     "oneDNN keeps a compiled primitive for each new input shape, until its caches are full.",
     "Pad or bucket the inputs to a few shapes, or set TF_ENABLE_ONEDNN_OPTS=0."},
    {"xla-recompilation", Cause::kStore, [](S s, F f) { return s.Has(kXla) && f.traces; },
     "Compil|Executable",
     "Each pass traces a function anew and XLA compiles it, as Keras does by default on a GPU. "
     "Every executable is kept, even after clear_session().",
     "Make the model or function once and give it a few shapes, or pass jit_compile=False."},
    {"xla-recompilation", Cause::kStore,
     [](S s, F f) {
       return s.Has(kXla) || (f.compiles && !f.traces && s.Has(kFunctionCall) && !IsResult(s));
     },
     "Compil|Executable",
     "XLA compiles, and keeps, another executable for each new input shape or constant.",
     "Pad or bucket the inputs to a few shapes, or call this function without jit_compile."},
    {"autotune-cache", Cause::kStore, [](S s, F) { return s.Has(kAutotuning) && !IsTensor(s); },
     "*", "On a GPU, TensorFlow tunes this op for each new input shape, and keeps every plan.",
     "Pad or bucket the inputs to a few shapes."},
    {"dataset-buffer", Cause::kStore, [](S s, F) { return s.has_holder || IsFoundInStage(s); }, "",
     "A tf.data stage keeps the elements that pass through it.",
     "Make that stage's buffer smaller, or put it before the stage that enlarges the elements.",
     true},
    {"generator-registry", Cause::kStructure,
     [](S s, F f) {
       return (f.registers_generators && (s.Has(kGenerator) || MayBeInRegistry(s))) ||
              (IsInGrowingRegistry(s) && OnPath(s, "GeneratorState"));
     },
     kRegistries,
     "Dataset.from_generator is called on every pass, and each call registers its generator for "
     "good, with the arrays that it refers to.",
     "Call from_generator once, with a function that reads the current data from a variable."},
    {"py-function-registry", Cause::kStructure,
     [](S s, F f) {
       return (f.registers_functions && (s.Has(kPyFunction) || MayBeInRegistry(s))) ||
              IsInGrowingRegistry(s);
     },
     kRegistries,
     "py_function or numpy_function wraps a new Python function on every pass, and each stays "
     "registered, with the arrays that it refers to.",
     "Wrap one function once, and pass what changes as its arguments."},
    {"kernel-cache", Cause::kStore,
     [](S s, F f) { return IsKernelOfVariable(s, f) && s.Has(kKerasSaving); }, kKernelCaches,
     "Each time that Keras saves or loads weights, it makes a spare optimizer, and TensorFlow "
     "keeps kernels for that one's variables. That is a leak inside Keras.",
     "Save less often, as with ModelCheckpoint(save_best_only=True), or use tf.train.Checkpoint."},
    {"kernel-cache", Cause::kStore, IsKernelOfVariable, kKernelCaches,
     "Each new layer, metric or optimizer gives its variables new names, and TensorFlow keeps a "
     "kernel for each name.",
     "Make them once, outside the loop; or call tf.keras.backend.clear_session() in each pass, "
     "which begins the names anew."},
    {"kernel-cache", Cause::kStore,
     [](S s, F f) { return IsCachedKernel(s, f) && Contains(s.op, "HashTable"); }, kKernelCaches,
     "Each new lookup table, as adapt() and set_vocabulary() make, has a new name, and TensorFlow "
     "keeps a kernel for each name.",
     "Make the table, or adapt the layer, once."},
    {"recompiling", Cause::kStructure,
     [](S s, F f) { return f.compiles_one_model && f.traces && IsOfTrace(s); }, "*",
     "Each compile() throws the model's traced steps away, and TensorFlow keeps their graphs.",
     "Call compile() once. To change the learning rate, assign to model.optimizer.learning_rate."},
    {"gradient-registry", Cause::kStructure,
     [](S s, F f) {
       return Above(s, "gradient_registry") || (f.registers_gradients && f.traces && IsOfTrace(s));
     },
     "gradient_registry",
     "Each trace registers a tf.custom_gradient (Keras optimizers have one), and TensorFlow's "
     "global registry keeps the whole graph, even after clear_session(). Your code cannot free it.",
     "Trace once: compile one model or function, pass it tensors of a few shapes, and reset its "
     "weights between trials; or give each trial a process."},
    {"retracing", Cause::kStore,
     [](S s, F f) {
       return IsOfTrace(s) &&
              (f.traces || (f.traced_in_warm_up && s.Has(kTracing | kInstantiation)));
     },
     "Function|FuncGraph|EagerContext",
     "A tf.function is traced again and again, and every trace is kept.",
     "Pass changing numbers as tensors (tf.constant), give varying shapes an input_signature, and "
     "create functions and models outside the loop."},
    {"graphs-kept", Cause::kStructure, KeepsGraphs, "", kGraphsKept, kGraphsKeptAdvice},
    {"graph-growth", Cause::kStructure, [](S s, F f) { return GraphGrows(f) && IsOfGraph(s); }, "",
     kGraphGrowth, kGraphGrowthAdvice, false, kGraphBuilding},
    {"sessions-kept", Cause::kStructure,
     [](S s, F f) { return f.keeps_sessions && s.Has(kSession); }, "Session",
     "Each pass opens a session, and the old ones stay, with their variables and executors.",
     "Use one session, or close each and keep no reference to it."},
    {"resources-kept", Cause::kStructure,
     [](S s, F) {
       return s.Has(kResource) && s.keeper != nullptr && Contains(s.keeper->type, "::lookup::");
     },
     "*", "The lookup table {} gets new keys on every pass, and keeps them all.",
     "Call its remove() for keys that are no longer needed, or hash the keys into a fixed number "
     "of buckets."},
    {"resources-kept", Cause::kStructure,
     [](S s, F) { return s.Has(kResource) && !s.Has(kInstantiation); }, "Resource|Table|Queue|Var",
     "Tables, queues or variables are created or filled on every pass and never released.",
     "Create them once and reuse them; a named one stays in the resource manager until the end."},
    {"session-cache", Cause::kStore,
     [](S s, F f) {
       return !f.adds_ops && s.keeper != nullptr && s.keeper->type == "tensorflow::DirectSession";
     },
     "*",
     "A session keeps an executor for each new set of feeds and fetches, each partial run that is "
     "not finished, and each tensor that it gave a handle for.",
     "Run a few fixed sets of fetches; fetch every output of a partial run; delete() each handle."},
    {"scalar-cache", Cause::kStore,
     [](S s, F f) {
       return s.Has(kScalarCache) ||
              (s.Has(kConversion) && (f.caches_scalars || IsInTableOfHandles(s)));
     },
     "TensorHandle",
     "Eager mode keeps a tensor for every distinct Python number that is passed to an op.",
     "Pass a NumPy array, np.array(x, np.float32), or compute the value with TensorFlow ops."},
    {"kernel-cache", Cause::kStore,
     [](S s, F f) { return IsCachedKernel(s, f) && TakesAnyNumberOfTensors(s.op); }, kKernelCaches,
     "This eager op gets another number of tensors each time, and a kernel is cached for each "
     "number.",
     "Pad the list to a few lengths, or do this step in NumPy."},
    {"kernel-cache", Cause::kStore, [](S s, F f) { return IsCachedKernel(s, f) && IsRandom(s.op); },
     kKernelCaches,
     "After tf.random.set_seed, a random op gets a new seed each time, and a kernel is cached for "
     "each seed.",
     "Draw from a tf.random.Generator or a stateless op."},
    {"kernel-cache", Cause::kStore, IsCachedKernel, kKernelCaches,
     "This eager op runs with new attributes each time, such as a message, a pattern or a new "
     "variable's name, and a kernel is cached for each set.",
     "Keep the op's Python arguments the same, and pass what changes as a tensor; create variables "
     "once, and reuse them."},
    {"message-reused", Cause::kData,
     [](S s, F) { return s.Has(kProtobufArena) && !s.Has(kFramework); }, "*",
     "A protobuf message frees nothing that was ever put into it until it dies; Clear() does not "
     "help.",
     "Make a new message for each record, inside the loop."},
};

// What the memory is, for when nothing above says why it stays.
constexpr Cause kDataCauses[] = {
    {"graphs-kept", Cause::kStructure, KeepsGraphs, "", kGraphsKept, kGraphsKeptAdvice},
    {"native-missing-free", Cause::kData,
     [](S s, F) { return IsUnreferenced(s) && (!IsPython(s) || IsTensor(s)); }, "*",
     "Nothing refers to these blocks, so native code has lost them: a free or delete is missing.",
     "The top of the native stack shows where they were made. If that is not your code, report it, "
     "and run the work in a child process that you restart."},
    {"arrays-kept", Cause::kData, [](S s, F) { return s.pool == kArrowPool; }, "*",
     "{} keeps the Arrow arrays made here, or the pandas strings that they are.",
     "Keep a summary or a bounded deque, or write them to disk.", true},
    {"mappings-kept", Cause::kData,
     [](S s, F) { return s.domain >= Domain::kMapping && !IsTensor(s) && !s.Has(kNumPy); }, "mmap",
     "Memory that is mapped directly keeps growing: mappings that are never closed, or the arena "
     "of a library with an allocator of its own.",
     "Close each mapping. If a library mapped it, look for the objects of that library which your "
     "loop keeps.",
     true},
    {"tensors-kept", Cause::kData, [](S s, F) { return IsTensor(s); }, "*",
     "{} keeps the tensors made here, or arrays that share their memory.",
     "Keep only what you need, such as float(x) or a running sum, and let the tensor go.", true},
    {"arrays-kept", Cause::kData, [](S s, F) { return IsArray(s) && !IsPython(s); }, "*",
     "{} keeps the NumPy arrays made here.",
     "Keep a summary or a bounded deque, or write them to disk.", true},
    {"python-objects", Cause::kData, [](S s, F) { return IsPython(s) && IsUnreferenced(s); }, "*",
     "Nothing refers to these Python objects, so native code has lost them: a Py_DECREF is "
     "missing.",
     "Your Python code cannot free them. Try a newer version of the library that this line calls, "
     "or run the work in a child process that you restart."},
    {"python-objects", Cause::kData, [](S s, F) { return IsPython(s) || UserKeeps(s, ""); }, "*",
     "{} keeps the Python objects made here.",
     "Remove what is no longer needed, bound it as with collections.deque(maxlen=...), or write "
     "the items out.",
     true},
    {"native-missing-free", Cause::kData,
     [](S s, F) { return s.from_other_library && s.keeper == nullptr; }, "*",
     "Native code outside TensorFlow allocates here, and the blocks are not freed.",
     "Look for objects of that library that you keep or never close, such as open files; and then, "
     "at the top of the native stack, for a missing free or delete."},
    {"library-tables", Cause::kData,
     [](S s, F) { return s.from_other_library && HasNativeKeeper(s); }, "*",
     "A native library allocates here, and {} keeps the blocks.",
     "If the loop opens files, connections or handles with that library, close each, or open one "
     "and use it again.",
     true},
    {"unknown", Cause::kData, [](S, F) { return true; }, "", "No known pattern fits these blocks.",
     "The stacks in the full report show where they were made.", true},
};

}  // namespace

const Cause kReferenceCycles = {"reference-cycles",
                                Cause::kStructure,
                                nullptr,
                                "",
                                "What is made here becomes garbage in reference cycles, and waits "
                                "for a full collection, which Python rarely runs.",
                                "Call gc.collect() at the end of each pass, or of every few."};

const Cause kPreallocated = {"preallocated",
                             Cause::kStore,
                             nullptr,
                             "",
                             "An array that is allocated whole here, as by np.zeros or np.empty, "
                             "takes memory only as it is written.",
                             "None is needed if all of it fits. To save memory, make it smaller, "
                             "use a smaller type such as uint8, or put it on disk with np.memmap."};

const Cause kFreedMemoryKept = {"freed-memory-kept",
                                Cause::kStructure,
                                nullptr,
                                "",
                                "The memory was freed, but the allocator keeps it, in per-thread "
                                "arenas or between live blocks.",
                                "Preload tcmalloc or set MALLOC_ARENA_MAX=1; `tfleak ab --try "
                                "arena-max,trim` shows which works."};

const Cause kPoolReserve = {
    "pool-reserve",
    Cause::kStructure,
    nullptr,
    "",
    "TensorFlow's BFC pool grew for the largest tensors so far, and never gives memory back.",
    "Pad the inputs to a few sizes, or set TF_ENABLE_ONEDNN_OPTS=0, which turns the host pool "
    "off."};

const Cause kArrowReserve = {
    "pool-reserve",
    Cause::kStructure,
    nullptr,
    "",
    "The memory was freed, but Arrow's pool, which pandas' strings use too, keeps it.",
    "Call pyarrow.default_memory_pool().release_unused(), or set "
    "ARROW_DEFAULT_MEMORY_POOL=system."};

const Cause& CauseOf(const Signs& signs, const Facts& facts) {
  const bool by_user = signs.keeper != nullptr && IsUsersContainer(*signs.keeper);
  const auto matches = [&](const Cause& cause) { return cause.matches(signs, facts); };
  if (const Cause* cause =
          std::find_if(std::begin(kKeeperCauses), std::end(kKeeperCauses), matches);
      cause != std::end(kKeeperCauses))
    return *cause;
  if (const Cause* cause =
          std::find_if(std::begin(kLibraryCauses), std::end(kLibraryCauses), matches);
      cause != std::end(kLibraryCauses) && !by_user)
    return *cause;
  return *std::find_if(std::begin(kDataCauses), std::end(kDataCauses), matches);
}

bool IsShown(const Cause& cause, const Keeper* keeper) {
  const std::string_view parts = cause.shown_by;
  return parts.empty() ||
         (keeper != nullptr && (parts == "*" || PathHas(*keeper, 0, keeper->path.size(), parts)));
}

}  // namespace tfleak
