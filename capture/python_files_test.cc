#include "capture/python_files.h"

#include <utility>

#include "gtest/gtest.h"

namespace tfleak {
namespace {

TEST(OwnerOf, JudgesByThePath) {
  constexpr std::pair<std::string_view, FileOwner> kCases[] = {
      {"train.py", FileOwner::kUser},
      {"/home/me/tensorflow/train.py", FileOwner::kUser},
      {"<stdin>", FileOwner::kUser},
      {"<ipython-input-3-abc>", FileOwner::kUser},
      {"/tmp/ipykernel_12/345.py", FileOwner::kUser},
      {"/env/lib/python3.11/site-packages/mine/model.py", FileOwner::kPackage},
      {"/env/lib/python3.11/site-packages/tensorflow/python/ops.py", FileOwner::kFramework},
      {"/usr/lib/python3/dist-packages/numpy/core.py", FileOwner::kFramework},
      {"/usr/lib/python3.11/threading.py", FileOwner::kFramework},
      {"/tmp/__autograph_generated_fileab12.py", FileOwner::kFramework},
      {"<frozen importlib._bootstrap>", FileOwner::kImporter},
      {"/env/lib/python3.11/site-packages/_pytest/main.py", FileOwner::kHost},
      {"/usr/lib/python3.11/unittest/case.py", FileOwner::kHost},
  };
  for (const auto& [file, owner] : kCases) EXPECT_EQ(OwnerOf(file), owner) << file;
}

}  // namespace
}  // namespace tfleak
