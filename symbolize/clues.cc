#include "symbolize/clues.h"

#include <algorithm>

#include "capture/strings.h"

namespace tfleak {
namespace {

// A frame gives the clue if its function and its file or module contain these.
struct Sign {
  Clue clue;
  std::string_view function;
  std::string_view place;
};

constexpr Sign kPythonSigns[] = {
    {kTracing, "func_graph_from_py_func", "/python/"},
    {kTracing, "_maybe_define_function", "/python/"},
    {kTracing, "trace_function", "/python/"},
    {kTracing, "get_concrete_function", "/python/"},
    {kGraphBuilding, "create_op", "/python/framework/"},
    {kGraphBuilding, "_apply_op_helper", "/python/framework/"},
    {kGraphBuilding, "import_graph_def", "/python/framework/"},
    {kFramework, "", "/tensorflow/"},
    {kFramework, "", "/tensorflow_core/"},
    {kFramework, "", "keras/"},
    {kSession, "", "/python/client/session.py"},
    {kFunctionCall, "_call_flat", "/python/eager/"},
    {kCustomGradient, "_graph_mode_decorator", "/python/ops/custom_gradient.py"},
    {kGenerator, "from_generator", "/python/data/"},
    {kPyFunction, "_internal_py_func", "/python/ops/script_ops.py"},
    {kPipelineCopy, "_make_one_shot_iterator", "/python/data/"},
    {kModelLoading, "load", "/python/saved_model/load.py"},
    {kModelLoading, "load_model", "keras/"},
    {kModelLoading, "from_pretrained", "/transformers/modeling_"},
    {kNumPy, "", "/numpy/"},
    {kNewVariable, "_init_from_args", "/python/ops/"},
    {kNewVariable, "add_weight", "keras/"},
    {kNewVariable, "add_variable", "keras/"},
    {kNewLayer, "build", "/layers/"},
    {kNewLayer, "__init__", "/layers/"},
    {kNewLayer, "adapt", "/layers/"},
    {kNewLayer, "adapt", "/engine/base_preprocessing_layer.py"},
    {kNewLayer, "symbolic_call", "keras/"},
    {kNewLayer, "_functional_construction_call", "keras/"},
    {kOptimizer, "", "/optimizers/"},
    {kOptimizer, "", "/optimizer_v2/"},
    {kOptimizer, "", "/python/training/optimizer.py"},
    {kFit, "fit", "keras/"},
    {kWholeDataset, "from_tensor_slices", "/python/data/"},
    {kWholeDataset, "get_tf_dataset", "/array_data_adapter.py"},
    {kWholeDataset, "_process_tensorlike", "/engine/data_adapter.py"},
    {kKerasSaving, "_walk_saveable", "keras/"},
    {kRestore, "restore", "/python/checkpoint/"},
    {kRestore, "restore", "/python/training/"},
    {kDatasetSaving, "_save", "/python/data/ops/save_op.py"},
    {kDatasetReduction, "reduce", "/python/data/ops/dataset_ops.py"},
    {kKerasVariable, "", "keras/src/backend/common/variables.py"},
    {kSummaryWriter, "", "/python/summary/writer/"},
    {kSummaryWriter, "create_file_writer", "/python/ops/"},
    {kLiteInterpreter, "", "/lite/python/interpreter.py"},
    {kLiteInterpreter, "", "litert/interpreter.py"},
};

constexpr Sign kNativeSigns[] = {
    {kInstantiation, "GetOrCreateKernelAndDevice", ""},
    {kInstantiation, "KernelAndDeviceFunc::In", ""},
    {kInstantiation, "KernelAndDeviceOp::Init", ""},
    {kInstantiation, "FunctionLibraryRuntime::Instantiate", ""},
    {kInstantiation, "FunctionLibraryRuntimeImpl::CreateItem", ""},
    {kInstantiation, "FunctionLibraryRuntimeImpl::Instantiate", ""},
    {kInstantiation, "tensorflow::CreateOpKernel", ""},
    {kInstantiation, "EagerContext::AddFunc", ""},
    {kXla, "xla::cpu::CpuCompiler", ""},
    {kXla, "llvm::", "tensorflow"},
    {kXla, "llvm::", "jax"},
    {kXla, "DeviceCompiler", ""},
    {kXla, "XlaCompil", ""},
    {kXla, "xla::LocalClient::Compile", ""},
    {kXla, "CompileToLocalExecutable", ""},
    {kAutotuning, "tensorflow::Autotune", ""},
    {kOneDnn, "dnnl", ""},
    {kOneDnn, "mkldnn", ""},
    {kOneDnn, "Xbyak", ""},
    {kOneDnn, "PrimitiveFactory", ""},
    {kConversion, "ConvertToEagerTensor", ""},
    {kScalarCache, "TFE_TensorHandleCache", ""},
    {kResource, "ResourceMgr::", ""},
    {kResource, "LookupOrCreateResource", ""},
    {kResource, "tensorflow::lookup::", ""},
    {kResource, "tensorflow::LookupTableOp", ""},
    {kResource, "tensorflow::FIFOQueue", ""},
    {kResource, "tensorflow::AssignVariableOp", ""},
    {kTensor, "tensorflow::Tensor::", ""},
    {kTensor, "OpKernelContext::allocate_", ""},
    {kTensor, "AllocateRaw", ""},
    {kTensor, "tensorflow::TensorHandle::Create", ""},
    {kTensor, "EagerTensorFromHandle", ""},
    {kTensor, "tensorflow::allocate_tensor", ""},
    {kNewSession, "DirectSessionFactory::NewSession", ""},
    {kSessionExtension, "GraphExecutionState::Extend", ""},
    {kCollective, "CollectiveParamResolver", ""},
    {kCollective, "BaseCollectiveExecutor::", ""},
    {kPipeline, "DatasetOp::", ""},
    {kPoolGrowth, "BFCAllocator::Extend", ""},
    {kProfiler, "TraceMeRecorder", ""},
    {kProfiler, "profiler::TraceMe", ""},
    {kProtobufArena, "upb_Arena", ""},
    {kProtobufArena, "", "_message."},
    {kNumPy, "", "_multiarray_umath"},
    {kNumPy, "", "mtrand."},
};

constexpr std::string_view kFrameworkModules[] = {
    "tensorflow", "pywrap",   "python3", "libpython",   "protobuf", "absl",
    "grpc",       "_message", "_upb",    "_multiarray", "libgomp",  "libiomp",
    "mkl",        "dnnl",     "blas",    "libcu",       "libnv",
};

template <size_t kCount>
Clues Match(const Sign (&signs)[kCount], std::string_view function, std::string_view place) {
  Clues clues = 0;
  for (const Sign& sign : signs) {
    if (Contains(function, sign.function) && Contains(place, sign.place)) clues |= sign.clue;
  }
  return clues;
}

}  // namespace

Clues PythonClues(std::string_view function, std::string_view file) {
  // The user's own folders may be called anything.
  const size_t packages = file.rfind("-packages/");
  return packages == std::string_view::npos ? 0
                                            : Match(kPythonSigns, function, file.substr(packages));
}

Clues NativeClues(std::string_view function, std::string_view module) {
  return Match(kNativeSigns, function, module);
}

bool IsFrameworkModule(std::string_view module) {
  return module == "python" ||
         std::any_of(std::begin(kFrameworkModules), std::end(kFrameworkModules),
                     [&](std::string_view part) { return Contains(module, part); });
}

std::string_view StageOfFrame(std::string_view function) {
  const size_t end = function.find("DatasetOp");
  if (end == std::string_view::npos || !Contains(function.substr(end), "Iterator")) return {};
  const size_t begin = function.rfind(':', end) + 1;
  return function.substr(begin, end - begin);
}

}  // namespace tfleak
