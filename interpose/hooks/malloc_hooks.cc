// The C allocation functions.

#include <cerrno>
#include <cstddef>

#include "interpose/probes/allocator.h"
#include "interpose/recording/blocks.h"
#include "interpose/system/system.h"

using tfleak::Allocate;
using tfleak::kPageBytes;
using tfleak::next_allocator;

namespace {

// An overflow gives a size that no allocator grants.
size_t Product(size_t count, size_t size) {
  size_t product = 0;
  return __builtin_mul_overflow(count, size, &product) ? SIZE_MAX : product;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
extern "C" {

TFLEAK_EXPORT void* malloc(size_t size) noexcept {
  return Allocate(size, next_allocator.malloc, size);
}

TFLEAK_EXPORT void free(void* block) noexcept { tfleak::Free(block, next_allocator.free, block); }

TFLEAK_EXPORT void* calloc(size_t count, size_t size) noexcept {
  return Allocate(Product(count, size), next_allocator.calloc, count, size);
}

TFLEAK_EXPORT void* realloc(void* block, size_t size) noexcept {
  return tfleak::Reallocate(block, size, tfleak::Domain::kHeap,
                            [&] { return next_allocator.realloc(block, size); });
}

TFLEAK_EXPORT void* reallocarray(void* block, size_t count, size_t size) noexcept {
  return realloc(block, Product(count, size));
}

TFLEAK_EXPORT void* memalign(size_t alignment, size_t size) noexcept {
  return Allocate(size, next_allocator.memalign, alignment, size);
}

TFLEAK_EXPORT void* aligned_alloc(size_t alignment, size_t size) noexcept {
  return Allocate(size, next_allocator.aligned_alloc, alignment, size);
}

TFLEAK_EXPORT int posix_memalign(void** block, size_t alignment, size_t size) noexcept {
  const int error = next_allocator.posix_memalign(block, alignment, size);
  if (error == 0 && !tfleak::PassesUnsampled(size)) tfleak::Track(*block, size);
  if (error == ENOMEM) tfleak::Track(nullptr, size);
  return error;
}

TFLEAK_EXPORT void* valloc(size_t size) noexcept { return memalign(kPageBytes, size); }

TFLEAK_EXPORT void* pvalloc(size_t size) noexcept {
  const size_t pages = size / kPageBytes + (size % kPageBytes != 0 || size == 0 ? 1 : 0);
  return valloc(Product(pages, kPageBytes));
}

TFLEAK_EXPORT size_t malloc_usable_size(void* block) noexcept {
  return next_allocator.usable_size(block);
}

TFLEAK_EXPORT void cfree(void* block) noexcept { free(block); }

TFLEAK_EXPORT void free_sized(void* block, size_t) noexcept { free(block); }

TFLEAK_EXPORT void free_aligned_sized(void* block, size_t, size_t) noexcept { free(block); }

// AddressSanitizer refuses to start behind another malloc, though this one forwards to it.
// NOLINTNEXTLINE(bugprone-reserved-identifier)
TFLEAK_EXPORT const char* __asan_default_options() { return "verify_asan_link_order=0"; }
}
// NOLINTEND(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
