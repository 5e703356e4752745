// A kernel that takes a block from a real BFCAllocator and never gives it back. The pool is named
// as a GPU's is, but its regions are inaccessible pages: like device memory, they are not resident.

#include <sys/mman.h>

#include <memory>

#include "tensorflow/core/common_runtime/bfc_allocator.h"
#include "tensorflow/core/framework/op.h"
#include "tensorflow/core/framework/op_kernel.h"

namespace {

class Regions : public tensorflow::SubAllocator {
 public:
  Regions() : SubAllocator({}, {}) {}

  void* Alloc(size_t, size_t size, size_t* received) override {
    *received = size;
    return mmap(nullptr, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  }
  void Free(void* region, size_t size) override { munmap(region, size); }
  bool SupportsCoalescing() const override { return false; }
};

class TakeFromPoolOp : public tensorflow::OpKernel {
 public:
  explicit TakeFromPoolOp(tensorflow::OpKernelConstruction* context) : OpKernel(context) {
    std::string name;
    OP_REQUIRES_OK(context, context->GetAttr("pool", &name));
    OP_REQUIRES_OK(context, context->GetAttr("keep", &keep_));
    pool_ = new tensorflow::BFCAllocator(std::make_unique<Regions>(), size_t{1} << 30, name, {});
  }

  void Compute(tensorflow::OpKernelContext*) override {
    void* block = pool_->AllocateRaw(64, 1 << 20);
    if (!keep_) pool_->DeallocateRaw(block);
  }

 private:
  tensorflow::Allocator* pool_ = nullptr;
  bool keep_ = false;
};

REGISTER_OP("TakeFromPool").Attr("pool: string").Attr("keep: bool").SetIsStateful();
REGISTER_KERNEL_BUILDER(Name("TakeFromPool").Device(tensorflow::DEVICE_CPU), TakeFromPoolOp);

}  // namespace
