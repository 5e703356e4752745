#include "interpose/hooks/tensorflow/unseen_memory.h"

#include <algorithm>
#include <atomic>
#include <iterator>

#include "capture/hot_path.h"
#include "interpose/probes/tensorflow/objects.h"
#include "interpose/probes/tensorflow/pools.h"
#include "interpose/recording/recorder.h"
#include "interpose/system/loaded_module.h"
#include "interpose/system/raw_memory.h"

namespace tfleak {
namespace {

constexpr std::string_view kAccelerators[] = {
    "N10tensorflow13BaseGPUDeviceE",
    "N10tensorflow15PluggableDeviceE",
    "N10tensorflow19NextPluggableDeviceE",
};

struct CudaLibrary {
  std::string_view path_part;
  std::string_view name;
};

constexpr CudaLibrary kCudaLibraries[] = {
    {"/libtorch_cuda.", "PyTorch"}, {"/cupy_backends/cuda/", "CuPy"},
    {"/xla_cuda_plugin.", "JAX"},   {"/libonnxruntime_providers_cuda.", "ONNX Runtime"},
    {"/libdali.", "DALI"},          {"/librmm.", "RAPIDS"},
};

// The virtual tables of the device classes met so far, with 1 added for an accelerator's.
std::atomic<uintptr_t> device_classes[8];
std::atomic<uint64_t> kernels_without_pool;
// A device's first kernel makes its scratch buffer. A few more allow for kernels on other threads.
std::atomic<uint64_t> kernels_to_allow{4};
std::atomic<uint64_t> steps;
// The end of the list of modules at the last look.
std::atomic<const link_map*> last_module;
std::atomic<uint64_t> last_module_key;

bool IsAccelerator(uintptr_t device) {
  const uintptr_t table = Load(device);
  for (std::atomic<uintptr_t>& known : device_classes) {
    uintptr_t entry = known.load(std::memory_order_relaxed);
    if (TFLEAK_RARELY(entry == 0)) {
      const auto is = [&](std::string_view name) { return IsInstanceOf(device, name); };
      known = entry =
          table + (std::any_of(std::begin(kAccelerators), std::end(kAccelerators), is) ? 1 : 0);
    }
    if (entry - table <= 1) return entry != table;
  }
  return false;
}

TFLEAK_RARE void NoteUnseen(NoteKind kind, std::string_view text) {
  if (const RecorderLock recorder; recorder) recorder->Note(kind, text);
}

// The loader appends. Reading the whole list takes two system calls for each module.
bool MayHaveNewModules() {
  const link_map* const last = last_module;
  return last == nullptr || KeyOfModule(last) != last_module_key || NextModule(last) != nullptr;
}

TFLEAK_RARE void LookForCudaLibraries() {
  if (!MayHaveNewModules()) return;
  bool has_driver = false;
  uint32_t found = 0;
  const link_map* last = nullptr;
  for (const link_map* map = FirstModule(); map != nullptr; map = NextModule(map)) {
    last = map;
    const std::string_view path = TryLoadText(AddressOf(map->l_name));
    has_driver |= Contains(path, "/libcuda.so");
    for (size_t i = 0; i < std::size(kCudaLibraries); ++i)
      found |= Contains(path, kCudaLibraries[i].path_part) ? 1U << i : 0;
  }
  last_module = last;
  last_module_key = KeyOfModule(last);
  for (size_t i = 0; has_driver && i < std::size(kCudaLibraries); ++i) {
    if ((found >> i & 1) == 0) continue;
    Text<128> text;
    text.Set(kCudaLibraries[i].name,
             " is loaded with CUDA. The device memory that it takes is not seen.");
    NoteUnseen(NoteKind::kWarning, text.view());
  }
}

}  // namespace

TFLEAK_HOT void CheckForUnknownAllocator(uintptr_t device) {
  if (TFLEAK_USUALLY(device == 0 || !IsAccelerator(device)) || HasDevicePool()) return;
  if (++kernels_without_pool != kernels_to_allow) return;
  NoteUnseen(NoteKind::kBlindSpot,
             "The device's memory comes from an allocator that tfleak cannot see. It sees "
             "TensorFlow's default pool and TF_GPU_ALLOCATOR=cuda_malloc_async.");
}

TFLEAK_HOT void CheckForOtherCudaLibraries() {
  // A count that is lost between two threads does no harm.
  const uint64_t step = steps.load(std::memory_order_relaxed) + 1;
  steps.store(step, std::memory_order_relaxed);
  if ((step & (step - 1)) == 0 && step >= 8) LookForCudaLibraries();
}

void RestartChecksForUnseenMemory() {
  kernels_to_allow = 256;
  kernels_without_pool = 0;
  steps = 0;
  last_module = nullptr;
}

}  // namespace tfleak
