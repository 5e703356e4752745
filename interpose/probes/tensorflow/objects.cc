#include "interpose/probes/tensorflow/objects.h"

#include <algorithm>
#include <atomic>
#include <iterator>

#include "capture/hot_path.h"
#include "interpose/system/raw_memory.h"
#include "interpose/system/system.h"

namespace tfleak {
namespace {

constexpr uintptr_t kWord = 8;
constexpr uintptr_t kLargestIterator = 128 * kWord;

// The offset of a field, once a search has found it.
class Field {
 public:
  // 0 if no offset below `limit` passes the test. Gives up for good after a few objects.
  template <typename Test>
  uintptr_t Offset(uintptr_t limit, Test test) {
    const uintptr_t known = offset_.load(std::memory_order_relaxed);
    return known != 0 ? known : Search(limit, test);
  }

 private:
  template <typename Test>
  TFLEAK_RARE uintptr_t Search(uintptr_t limit, Test test) {
    constexpr int kMostSearches = 16;
    if (searches_.load() >= kMostSearches) return 0;
    ++searches_;
    for (uintptr_t offset = kWord; offset < limit; offset += kWord) {
      if (test(offset)) return offset_ = offset;
    }
    return 0;
  }

  std::atomic<uintptr_t> offset_{0};
  std::atomic<int> searches_{0};
};

Field params_kernel;
Field kernel_names;
Field iterator_path;
KernelAccessor op_accessor;
KernelAccessor node_accessor;
// Virtual tables of kernels, with 1 added for those that may update a variable.
std::atomic<uintptr_t> kernel_classes[251];

std::string_view TypeName(uintptr_t type) { return TryLoadText(TryLoad(type + kWord)); }

// absl's string_view has the pointer first, and the standard library's the size.
std::string_view ViewAt(uintptr_t address) {
  const uintptr_t first = TryLoad(address);
  const uintptr_t second = TryLoad(address + kWord);
  const std::string_view text = TryLoadText(std::max(first, second));
  return text.size() == std::min(first, second) ? text : std::string_view();
}

// A std::string begins with its pointer. The size follows, or in the old ABI precedes the text.
std::string_view StringAt(uintptr_t address) {
  const uintptr_t data = TryLoad(address);
  const std::string_view text = TryLoadText(data);
  const bool sized = !text.empty() && (TryLoad(address + kWord) == text.size() ||
                                       TryLoad(data - 3 * kWord) == text.size());
  return sized ? text : std::string_view();
}

// The six bytes of an address can pass for a string, but hardly for a name.
bool IsName(std::string_view text) {
  constexpr std::string_view kLetters =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-.:/ ";
  return text.size() >= 3 && text.find_first_not_of(kLetters) == std::string_view::npos;
}

// Unused room in an object keeps what the block held before, such as a pointer to some text and
// its size. A std::string also has short text inside itself, and the capacity of any other.
bool OwnsText(uintptr_t address, std::string_view text) {
  constexpr size_t kLongestInside = 15;
  const uintptr_t data = AddressOf(text.data());
  if (text.size() <= kLongestInside ? data == address + 2 * kWord
                                    : TryLoad(address + 2 * kWord) - text.size() <= text.size())
    return true;
  // The old ABI has both before the text.
  return TryLoad(data - 3 * kWord) == text.size() && TryLoad(data - 2 * kWord) >= text.size();
}

// Whether an iterator points to a small object, other than an iterator, that has this field.
bool HasHelperWith(uintptr_t iterator, uintptr_t field) {
  constexpr uintptr_t kLargestHelper = 4 * kWord;
  for (uintptr_t at = iterator + kWord; at < iterator + kLargestIterator && !IsIterator(at);
       at += kWord) {
    const uintptr_t helper = TryLoad(at);
    if (helper < field && field < helper + kLargestHelper) return !IsIterator(helper);
  }
  return false;
}

uintptr_t KernelOffset(const void* params) {
  // An empty optional before the field keeps whatever was on the stack, which may be a kernel too.
  // Only the true one is followed by its device.
  return params_kernel.Offset(16 * kWord, [params](uintptr_t at) {
    return IsInstanceOf(TryLoad(AddressOf(params) + at), "N10tensorflow8OpKernelE") &&
           IsInstanceOf(TryLoad(AddressOf(params) + at + kWord), "N10tensorflow10DeviceBaseE");
  });
}

TFLEAK_RARE bool ClassifyKernel(uintptr_t kernel, std::atomic<uintptr_t>& known) {
  // In either ABI a std::string begins with the address of its text.
  const std::string_view op = op_accessor != nullptr
                                  ? Load<const char*>(AddressOf(op_accessor(kernel)))
                                  : NamesOf(kernel).op;
  const bool updates = OpMayUpdateVariable(op);
  // One class runs all functions, each under its own name.
  if (!op.empty() && !StartsWith(op, "__"))
    known.store(Load(kernel) + (updates ? 1 : 0), std::memory_order_relaxed);
  return updates;
}

bool MayUpdateVariable(uintptr_t kernel) {
  if (kernel == 0) return false;
  // The answer is kept for the kernel's class, since its op's name is seldom in the cache.
  const uintptr_t table = Load(kernel);
  std::atomic<uintptr_t>& known = kernel_classes[table / kWord % std::size(kernel_classes)];
  const uintptr_t entry = known.load(std::memory_order_relaxed);
  return entry - table <= 1 ? entry != table : ClassifyKernel(kernel, known);
}

}  // namespace

bool IsInstanceOf(uintptr_t object, std::string_view mangled_class) {
  constexpr int kDeepestHierarchy = 12;
  uintptr_t type = TryLoad(TryLoad(object) - kWord);
  for (int depth = 0; type != 0 && depth < kDeepestHierarchy; ++depth) {
    if (TypeName(type) == mangled_class) return true;
    // With several bases, flags come before the first; with one, it comes at once.
    const bool several = Contains(TypeName(TryLoad(TryLoad(type) - kWord)), "__vmi_");
    type = TryLoad(type + (several ? 3 : 2) * kWord);
  }
  return false;
}

TFLEAK_HOT uintptr_t KernelOf(const void* params) {
  const uintptr_t offset = KernelOffset(params);
  return offset == 0 ? 0 : Load(AddressOf(params) + offset);
}

TFLEAK_HOT KernelRun DescribeRun(const void* params) {
  const uintptr_t offset = KernelOffset(params);
  if (TFLEAK_RARELY(offset == 0)) return {};
  const uintptr_t field = AddressOf(params) + offset;
  return {Load(field + kWord), MayUpdateVariable(Load(field))};
}

void UseKernelAccessors(KernelAccessor op, KernelAccessor node) {
  op_accessor = op;
  node_accessor = node;
}

KernelNames NamesOf(uintptr_t kernel) {
  if (kernel == 0) return {};
  if (op_accessor != nullptr && node_accessor != nullptr) {
    return {StringAt(AddressOf(op_accessor(kernel))), StringAt(AddressOf(node_accessor(kernel)))};
  }
  const uintptr_t offset = kernel_names.Offset(64 * kWord, [kernel](uintptr_t at) {
    return !ViewAt(kernel + at).empty() && !ViewAt(kernel + at + 2 * kWord).empty();
  });
  if (offset == 0) return {};
  const auto view = [](uintptr_t at) {
    const uintptr_t first = Load(at);
    const uintptr_t second = Load(at + kWord);
    return std::string_view(reinterpret_cast<const char*>(std::max(first, second)),
                            std::min(first, second));
  };
  return {view(kernel + offset + 2 * kWord), view(kernel + offset)};
}

bool OpMayUpdateVariable(std::string_view op) {
  // A plain assignment is left out, because it also initialises each new variable.
  // What XLA's programs do cannot be seen. A compiled tf.function's kernel has the function's name.
  constexpr std::string_view kPrefixes[] = {
      "Apply",
      "AssignAdd",
      "AssignSub",
      "ResourceApply",
      "ResourceScatter",
      "ResourceSparseApply",
      "ResourceStridedSliceAssign",
      "Scatter",
      "SparseApply",
      "StridedSliceAssign",
      "XlaLaunch",
      "_XlaRun",
      "__inference_",
  };
  for (const std::string_view prefix : kPrefixes) {
    if (op.size() >= prefix.size() && op[0] == prefix[0] &&
        op.compare(0, prefix.size(), prefix) == 0)
      return op != "ScatterNd" && op != "ScatterNdNonAliasingAdd";
  }
  return false;
}

bool IsIterator(uintptr_t object) {
  return IsInstanceOf(object, "N10tensorflow4data19DatasetBaseIteratorE");
}

uintptr_t IteratorThatOwns(uintptr_t field) {
  // A parallel map keeps the field in a helper. Its iterator is at work in a caller, and so is on
  // the stack once the registers have been saved there.
  constexpr uintptr_t kNearestFrames = 192 * kWord;
  __builtin_unwind_init();
  const uintptr_t bottom = AddressOf(&field);
  for (uintptr_t slot = bottom; slot < bottom + kNearestFrames; slot += kWord) {
    const uintptr_t candidate = TryLoad(slot);
    if (IsIterator(candidate) && HasHelperWith(candidate, field)) return candidate;
  }
  for (uintptr_t offset = kWord; offset < kLargestIterator; offset += kWord) {
    if (IsIterator(field - offset)) return field - offset;
  }
  return 0;
}

std::string_view PathOf(uintptr_t iterator) {
  const char* const path = PathAddressOf(iterator);
  return path == nullptr ? std::string_view() : path;
}

TFLEAK_HOT const char* PathAddressOf(uintptr_t iterator) {
  const uintptr_t offset = iterator_path.Offset(
      48 * kWord, [iterator](uintptr_t at) { return Contains(StringAt(iterator + at), "::"); });
  return offset == 0 ? nullptr : Load<const char*>(iterator + offset);
}

NameField FindNameField(uintptr_t object) {
  for (uintptr_t field = object + kWord; field < object + 512 * kWord; field += kWord) {
    if (const std::string_view text = StringAt(field); IsName(text) && OwnsText(field, text))
      return {field, text};
  }
  return {};
}

}  // namespace tfleak
