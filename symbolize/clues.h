// What a frame of TensorFlow's, or of a library that it runs with, means for the cause of a block.

#ifndef TFLEAK_SYMBOLIZE_CLUES_H_
#define TFLEAK_SYMBOLIZE_CLUES_H_

#include <cstdint>
#include <string_view>

namespace tfleak {

using Clues = uint64_t;

enum Clue : Clues {
  kTracing = 1 << 0,        // A Python function is being turned into a graph.
  kGraphBuilding = 1 << 1,  // An op is being added to a graph.
  kFramework = 1 << 2,      // Any Python code of TensorFlow's or Keras's.
  kSession = 1 << 3,        // A session is made, or readies a graph to run.
  kInstantiation = 1 << 4,  // A kernel or a function is readied to run.
  kFunctionCall = 1 << 5,   // A traced function is called.
  kXla = 1 << 6,            // XLA compiles.
  kOneDnn = 1 << 7,         // oneDNN makes a primitive.
  kConversion = 1 << 8,     // A Python value becomes a tensor.
  kScalarCache = 1 << 9,    // The table of such tensors grows.
  kCustomGradient = 1 << 10,
  kGenerator = 1 << 11,   // Dataset.from_generator.
  kPyFunction = 1 << 12,  // tf.py_function and tf.numpy_function.
  kResource = 1 << 13,    // A table, queue or variable is made or filled.
  kTensor = 1 << 14,      // A tensor's buffer or handle.
  kNumPy = 1 << 15,
  kPipelineCopy = 1 << 16,  // A one-shot iterator copies the dataset ops that the user built.
  kPoolGrowth = 1 << 17,    // A BFC pool takes a new region.
  kModelLoading = 1 << 18,
  kNewSession = 1 << 19,
  kPipeline = 1 << 20,  // Any code of a tf.data stage.
  kNewVariable = 1 << 21,
  kOptimizer = 1 << 22,  // Any code of an optimizer.
  kFit = 1 << 23,        // Keras's Model.fit.
  kRestore = 1 << 24,    // A checkpoint is restored.
  kDatasetSaving = 1 << 25,
  kSummaryWriter = 1 << 26,
  kProfiler = 1 << 27,
  kLiteInterpreter = 1 << 28,
  kProtobufArena = 1 << 29,
  kNewLayer = 1 << 30,  // A Keras layer is made, makes or adapts its weights, or joins a model.
  kWholeDataset = 1U << 31,       // Arrays become tensors, for a dataset to slice.
  kAutotuning = Clues{1} << 32,   // A GPU kernel tries out algorithms, and plans the best.
  kKerasSaving = Clues{1} << 33,  // Keras saves or loads a model's state.
  kDatasetReduction = Clues{1} << 34,
  kKerasVariable = Clues{1} << 35,     // Keras names it after its layer, metric or optimizer.
  kSessionExtension = Clues{1} << 36,  // A session that has run takes in new ops.
  kCollective = Clues{1} << 37,        // The devices agree on one run of an all-reduce or the like.
};

inline constexpr Clues kNewPart = kNewLayer | kNewVariable;  // Of a model.

Clues PythonClues(std::string_view function, std::string_view file);
Clues NativeClues(std::string_view function, std::string_view module);

// Whether a library is TensorFlow's, Python's, or one that they are built on.
bool IsFrameworkModule(std::string_view module);

// "Shuffle" for a frame in `ShuffleDatasetOp::Dataset::Iterator`; otherwise empty.
std::string_view StageOfFrame(std::string_view function);

}  // namespace tfleak

#endif  // TFLEAK_SYMBOLIZE_CLUES_H_
