// Checks every way to fail, unless given an argument. Then, in a loop, keeps one block of each form
// and frees another, and prints how many bytes an iteration keeps.

#include <malloc.h>

#include <cerrno>
#include <cstdint>
#include <cstring>
#include <new>

#include "check.h"

namespace {

constexpr size_t kSize = 8192;
constexpr std::align_val_t kAligned{256};
constexpr auto& kQuiet = std::nothrow;

struct Form {
  size_t alignment;
  void* (*allocate)(size_t size);
  void (*release)(void* block);
};

void* PosixMemalign(size_t size) {
  void* block = nullptr;
  return posix_memalign(&block, 256, size) == 0 ? block : nullptr;
}

// clang-format off
constexpr Form kNullForms[] = {
    {16, malloc, free},
    {16, [](size_t n) { return calloc(n / 8, 8); }, free},
    {16, [](size_t n) { return realloc(nullptr, n); }, free},
    {16, [](size_t n) { return reallocarray(nullptr, n / 8, 8); }, free},
    {256, [](size_t n) { return memalign(256, n); }, free},
    {256, [](size_t n) { return aligned_alloc(256, n); }, free},
    {256, PosixMemalign, free},
    {4096, valloc, free},
    {4096, pvalloc, free},
    {16, [](size_t n) { return operator new(n, kQuiet); }, [](void* p) { operator delete(p, kQuiet); }},
    {16, [](size_t n) { return operator new[](n, kQuiet); }, [](void* p) { operator delete[](p, kQuiet); }},
    {256, [](size_t n) { return operator new(n, kAligned, kQuiet); }, [](void* p) { operator delete(p, kAligned, kQuiet); }},
    {256, [](size_t n) { return operator new[](n, kAligned, kQuiet); }, [](void* p) { operator delete[](p, kAligned, kQuiet); }},
};

constexpr Form kThrowingForms[] = {
    {16, operator new, operator delete},
    {16, operator new[], operator delete[]},
    {16, operator new, [](void* p) { operator delete(p, kSize); }},
    {16, operator new[], [](void* p) { operator delete[](p, kSize); }},
    {16, operator new, free},  // As between two libraries, one with a static C++ runtime.
    {16, malloc, operator delete},
    {256, [](size_t n) { return operator new(n, kAligned); }, [](void* p) { operator delete(p, kAligned); }},
    {256, [](size_t n) { return operator new[](n, kAligned); }, [](void* p) { operator delete[](p, kAligned); }},
    {256, [](size_t n) { return operator new(n, kAligned); }, [](void* p) { operator delete(p, kSize, kAligned); }},
    {256, [](size_t n) { return operator new[](n, kAligned); }, [](void* p) { operator delete[](p, kSize, kAligned); }},
};
// clang-format on

volatile size_t too_much = size_t{1} << 60;
int handler_calls;

bool Throws(const Form& form) {
  try {
    return form.allocate(too_much) == nullptr && form.allocate == malloc;
  } catch (const std::bad_alloc&) {
    return true;
  }
}

void CheckFailures() {
  for (const Form& form : kNullForms) CHECK(form.allocate(too_much) == nullptr);
  for (const Form& form : kThrowingForms) CHECK(Throws(form));
  CHECK(calloc(too_much, 16) == nullptr);
  CHECK(reallocarray(nullptr, too_much, 16) == nullptr);
  void* block = nullptr;
  CHECK(posix_memalign(&block, 24, 8) == EINVAL);
}

void CheckNewHandler() {
  for (const Form& form : kThrowingForms) {
    if (form.allocate == malloc) continue;
    handler_calls = 0;
    std::set_new_handler([] {
      if (++handler_calls == 3) std::set_new_handler(nullptr);
    });
    CHECK(Throws(form) && handler_calls == 3);
  }
}

size_t Use(const Form& form) {
  void* kept = form.allocate(kSize);
  CHECK(kept != nullptr && reinterpret_cast<uintptr_t>(kept) % form.alignment == 0);
  CHECK(malloc_usable_size(kept) >= kSize);
  std::memset(kept, 1, kSize);
  form.release(form.allocate(kSize));
  return kSize;
}

size_t UseRealloc() {
  char* block = static_cast<char*>(realloc(strdup("kept"), kSize));
  CHECK(block != nullptr && realloc(block, too_much) == nullptr);
  CHECK(std::strcmp(block, "kept") == 0);  // NOLINT: it has not moved.
  free(realpath("/", nullptr));
  return kSize;
}

}  // namespace

int main(int argc, char**) {
  if (argc == 1) {
    CheckFailures();
    CheckNewHandler();
  }
  size_t kept = 0;
  for (int i = 0; i < 40; ++i) {
    Step();
    kept = UseRealloc();
    for (const Form& form : kNullForms) kept += Use(form);
    for (const Form& form : kThrowingForms) kept += Use(form);
  }
  std::printf("%zu\n", kept);
}
