// A custom op with a missing free.

#include <cstdlib>
#include <cstring>

#include "tensorflow/c/kernels.h"
#include "tensorflow/c/ops.h"

namespace demo {

__attribute__((noinline)) void* FillScratchBuffer() {
  constexpr size_t kBytes = 50000;
  void* volatile buffer = std::malloc(kBytes);
  return std::memset(buffer, 1, kBytes);
}

void Compute(void*, TF_OpKernelContext*) { FillScratchBuffer(); }

__attribute__((constructor)) void Register() {
  TF_Status* status = TF_NewStatus();
  TF_OpDefinitionBuilder* op = TF_NewOpDefinitionBuilder("Scratch");
  TF_OpDefinitionBuilderAddInput(op, "x: float");
  TF_OpDefinitionBuilderSetIsStateful(op, true);
  TF_RegisterOpDefinition(op, status);
  TF_RegisterKernelBuilder(
      "Scratch", TF_NewKernelBuilder("Scratch", "CPU", nullptr, Compute, nullptr), status);
  TF_DeleteStatus(status);
}

}  // namespace demo
