// Leaks below a frame that realigns the stack, reached by two paths of different depth.

#include <dlfcn.h>

#include <cstdlib>

#include "check.h"

void* volatile kept;

__attribute__((noinline)) void Realigned(int size) {
  alignas(64) volatile char aligned[64] = {};
  auto* const sized = static_cast<volatile char*>(__builtin_alloca(size));
  sized[0] = aligned[0];
  kept = malloc(100000);
}

__attribute__((noinline)) void Detour(int size) {
  volatile char padding[24] = {};
  Realigned(size + padding[0]);
  padding[0] = 1;
}

int main() {
  const auto step = reinterpret_cast<void (*)(const char*)>(dlsym(RTLD_DEFAULT, "tfleak_step"));
  CHECK(step != nullptr);
  for (int i = 1; i <= 100; ++i) {
    step(nullptr);
    Realigned(i);
    Detour(i);
  }
}
