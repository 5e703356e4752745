// Small services that the recorder cannot take from the C++ library. None calls malloc or is a
// cancellation point.

#ifndef TFLEAK_INTERPOSE_SYSTEM_SYSTEM_H_
#define TFLEAK_INTERPOSE_SYSTEM_SYSTEM_H_

#include <dlfcn.h>

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <type_traits>

#include "capture/strings.h"

#define TFLEAK_EXPORT __attribute__((visibility("default")))

namespace tfleak {

inline constexpr uint64_t kMillisecond = 1000000;
inline constexpr uint64_t kSecond = 1000 * kMillisecond;

uint64_t MonotonicNanos();
uint64_t ThreadCpuNanos();
uint64_t UnixNanos();
uint64_t RandomSeed();
bool OnMainThread();

// A futex. WaitWhile may return early, and returns false only if the time ran out.
bool WaitWhile(const std::atomic<int>& word, int value, uint64_t nanos);
void Wake(const std::atomic<int>& word, int threads);

// A variable's value; empty if it is not set.
std::string_view Variable(const char* name);

// The beginning of a file, in `buffer`; empty if it cannot be read.
std::string_view ReadFile(const char* path, char* buffer, size_t size);

// The number after `field` in /proc/self/status; 0 if it cannot be read.
uint64_t ReadStatus(std::string_view field);

// Removes the next run of digits, and all before it, and gives its value.
uint64_t TakeNumber(std::string_view& text);

// What follows the first `marker`; empty if there is none.
inline std::string_view After(std::string_view text, std::string_view marker) {
  const size_t at = text.find(marker);
  text.remove_prefix(at == std::string_view::npos ? text.size() : at + marker.size());
  return text;
}
inline std::string_view Before(std::string_view text, char end) {
  text.remove_suffix(text.size() - std::min(text.find(end), text.size()));
  return text;
}

struct Hex {
  uint32_t value;
};

// A zero-terminated string in place. What does not fit is dropped.
template <size_t kCapacity>
class Text {
 public:
  template <typename... Pieces>
  Text& Set(const Pieces&... pieces) {
    bytes_[size_ = 0] = '\0';
    return Add(pieces...);
  }

  template <typename... Pieces>
  Text& Add(const Pieces&... pieces) {
    (Append(pieces), ...);
    return *this;
  }

  const char* c_str() const { return bytes_; }
  std::string_view view() const { return {bytes_, size_}; }

 private:
  void Append(std::string_view piece) {
    const size_t count = std::min(piece.size(), kCapacity - 1 - size_);
    std::copy_n(piece.begin(), count, bytes_ + size_);
    bytes_[size_ += count] = '\0';
  }
  void Append(uint64_t number) { AppendDigits(number, 10, 1); }
  void Append(Hex number) { AppendDigits(number.value, 16, 8); }

  void AppendDigits(uint64_t number, unsigned base, size_t least) {
    char digits[20];
    size_t count = 0;
    for (; number != 0 || count < least; number /= base) {
      digits[sizeof digits - ++count] = "0123456789abcdef"[number % base];
    }
    Append({digits + sizeof digits - count, count});
  }

  char bytes_[kCapacity] = {};
  size_t size_ = 0;
};

// strerror may allocate, to translate.
const char* DescribeError(int error);

// False once the job has closed it. A descriptor 2 that is closed on exec is some file that has got
// the number since, and not a redirection.
bool HasStandardError();

void WriteToStandardError(std::string_view line);

// One line on standard error, with control characters made harmless.
template <typename... Pieces>
void Warn(const Pieces&... pieces) {
  Text<600> line;
  WriteToStandardError(line.Set("tfleak: ", pieces...).view());
}

// dlsym into a pointer of the right type. May allocate and takes the loader's lock.
template <typename Pointer>
bool Bind(Pointer& pointer, void* library, const char* name) {
  pointer = reinterpret_cast<Pointer>(dlsym(library, name));
  if (pointer == nullptr) dlerror();  // The program must not find our error.
  return pointer != nullptr;
}

}  // namespace tfleak

#endif  // TFLEAK_INTERPOSE_SYSTEM_SYSTEM_H_
