// What the native test programs share.

#ifndef TFLEAK_TESTS_PROGRAMS_CHECK_H_
#define TFLEAK_TESTS_PROGRAMS_CHECK_H_

#include <dlfcn.h>

#include <cstdio>
#include <cstdlib>

#define CHECK(condition)                                                             \
  do {                                                                               \
    if (!(condition)) {                                                              \
      std::fprintf(stderr, "%s:%d: not true: %s\n", __FILE__, __LINE__, #condition); \
      std::_Exit(1);                                                                 \
    }                                                                                \
  } while (false)

// Begins an iteration, if the recorder is there.
inline void Step() {
  static const auto step =
      reinterpret_cast<void (*)(const char*)>(dlsym(RTLD_DEFAULT, "tfleak_step"));
  if (step != nullptr) step(nullptr);
}

#endif  // TFLEAK_TESTS_PROGRAMS_CHECK_H_
