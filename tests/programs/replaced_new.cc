// Replaces only the plain forms of new and delete, with a header before each block. Any other form
// that does not lead to them hands free a pointer that malloc never gave.

#include <new>

#include "check.h"

namespace {

constexpr size_t kHeader = 16;

void* Allocate(size_t size, char tag) {
  char* block = static_cast<char*>(malloc(size + kHeader));
  block[0] = tag;
  return block + kHeader;
}

void Release(void* object, char tag) {
  char* block = static_cast<char*>(object) - kHeader;
  CHECK(block[0] == tag);
  free(block);
}

}  // namespace

void* operator new(size_t size) { return Allocate(size, 'o'); }
void* operator new[](size_t size) { return Allocate(size, 'a'); }
void operator delete(void* object) noexcept { Release(object, 'o'); }
void operator delete[](void* object) noexcept { Release(object, 'a'); }

int main() {
  operator delete(operator new(8, std::nothrow), 8);
  operator delete(operator new(8), std::nothrow);
  operator delete[](operator new[](8, std::nothrow), 8);
  operator delete[](operator new[](8), std::nothrow);
}
