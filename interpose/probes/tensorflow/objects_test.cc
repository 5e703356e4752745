#include "interpose/probes/tensorflow/objects.h"

#include "gtest/gtest.h"

namespace tfleak {
namespace {

TEST(OpMayUpdateVariable, TellsWritersFromReaders) {
  for (const char* op : {"AssignSubVariableOp", "ApplyAdam", "ResourceScatterAdd", "_XlaRun"})
    EXPECT_TRUE(OpMayUpdateVariable(op)) << op;
  for (const char* op :
       {"", "Add", "AssignVariableOp", "ReadVariableOp", "ResourceGather", "ScatterNd"})
    EXPECT_FALSE(OpMayUpdateVariable(op)) << op;
}

}  // namespace
}  // namespace tfleak
