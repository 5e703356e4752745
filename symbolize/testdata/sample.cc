// A library for symbolizer_test. Each exported function yields an address within known code.

namespace sample {
namespace {

[[gnu::noipa]] const void* Caller() {
  return static_cast<const char*>(__builtin_return_address(0)) - 1;
}

[[gnu::always_inline]] inline void Inlined(const void** address) { *address = Caller(); }

template <typename T>
[[gnu::noipa]] T Hidden(const void** address) {
  Inlined(address);
  return __LINE__ - 1;
}

}  // namespace
}  // namespace sample

extern "C" int InExported(const void** address) {
  *address = sample::Caller();
  return __LINE__ - 1;
}

extern "C" int InHidden(const void** address) { return sample::Hidden<int>(address); }
