#include "interpose/probes/tensorflow/objects.h"

#include <string>

#include "gtest/gtest.h"

namespace tfleak {
namespace {

TEST(PoolName, IsNotAnAddressThatHappensToLookLikeAString) {
  // The six bytes of an address, and then a field that happens to be 6.
  const uintptr_t address = 0x7ff99d2268a0;
  const struct {
    const void* vtable;
    const uintptr_t* helper;
    size_t count;
    std::string name;
  } pool = {nullptr, &address, 6, "GPU_0_bfc"};
  EXPECT_EQ(PoolNameOf(&pool), "GPU_0_bfc");
}

TEST(OpMayUpdateVariable, TellsWritersFromReaders) {
  for (const char* op : {"AssignSubVariableOp", "ApplyAdam", "ResourceScatterAdd", "_XlaRun"})
    EXPECT_TRUE(OpMayUpdateVariable(op)) << op;
  for (const char* op :
       {"", "Add", "AssignVariableOp", "ReadVariableOp", "ResourceGather", "ScatterNd"})
    EXPECT_FALSE(OpMayUpdateVariable(op)) << op;
}

}  // namespace
}  // namespace tfleak
