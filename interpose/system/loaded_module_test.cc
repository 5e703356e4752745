#include "interpose/system/loaded_module.h"

#include <dlfcn.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <optional>

#include "gtest/gtest.h"

namespace tfleak {
namespace {

// The loader fills each pointer in, and together they have every hash that a relocation can have.
constexpr size_t kPointers = 8192;
char bytes[kPointers];
std::array<const void*, kPointers> pointers = []() noexcept {
  std::array<const void*, kPointers> all{};
  for (size_t i = 0; i < kPointers; ++i) all[i] = &bytes[i];
  return all;
}();

pid_t NoParent() { return -1; }

TEST(LoadedModule, RedirectsCallsButNoVariableThatWasSetToTheFunction) {
  const void* const real = dlsym(RTLD_DEFAULT, "getppid");
  pointers.fill(real);
  const Redirection row{"getppid", real, reinterpret_cast<const void*>(NoParent)};
  const std::optional<LoadedModule> self = LoadedModule::Of(FirstModule());
  if (!self) FAIL() << "the test's own program could not be read";
  EXPECT_EQ(self->Redirect(&row, 1), 1U);
  EXPECT_EQ(getppid(), -1);
  EXPECT_EQ(std::count(pointers.begin(), pointers.end(), real), kPointers);
  self->Redirect(&row, 1, Direction::kBack);
  EXPECT_GE(getppid(), 0);
}

}  // namespace
}  // namespace tfleak
