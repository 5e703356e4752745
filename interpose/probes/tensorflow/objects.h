// Reads names out of TensorFlow's objects without its headers. Each field is found once, by looking
// for what only it can be, with reads that cannot fault. What is not found stays empty.
// Does not allocate. Safe on any thread.

#ifndef TFLEAK_INTERPOSE_PROBES_TENSORFLOW_OBJECTS_H_
#define TFLEAK_INTERPOSE_PROBES_TENSORFLOW_OBJECTS_H_

#include <cstdint>
#include <string_view>

namespace tfleak {

// Whether the object's run-time type is, or derives from, the class with this mangled name.
bool IsInstanceOf(uintptr_t object, std::string_view mangled_class);

// The OpKernel in an OpKernelContext::Params, or 0.
uintptr_t KernelOf(const void* params);

// What else the same Params say. Takes a few loads.
struct KernelRun {
  uintptr_t device;  // A DeviceBase, or 0.
  bool may_update_variable;
};
KernelRun DescribeRun(const void* params);

struct KernelNames {
  std::string_view op;
  std::string_view node;
};
KernelNames NamesOf(uintptr_t kernel);

// Whether a kernel of this op may change a variable.
bool OpMayUpdateVariable(std::string_view op);

// Up to TensorFlow 2.1 these two are exported, and the fields are not there to find.
using KernelAccessor = const void* (*)(uintptr_t kernel);
void UseKernelAccessors(KernelAccessor op, KernelAccessor node);

// Whether the object is a DatasetBaseIterator.
bool IsIterator(uintptr_t object);
// The iterator, called further up this stack, that has a field at this address; or 0.
uintptr_t IteratorThatOwns(uintptr_t field);

// A DatasetBaseIterator's path, such as "Iterator::Root::Prefetch".
std::string_view PathOf(uintptr_t iterator);
// Where its text is, which is seldom in the cache; or null.
const char* PathAddressOf(uintptr_t iterator);

// The first std::string in an object that could be a name. Both are empty if there is none.
struct NameField {
  uintptr_t address;
  std::string_view text;
};
NameField FindNameField(uintptr_t object);

}  // namespace tfleak

#endif  // TFLEAK_INTERPOSE_PROBES_TENSORFLOW_OBJECTS_H_
