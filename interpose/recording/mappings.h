// Anonymous mappings and pool regions. They count by what is resident, as programs map far more
// than they touch; the kernel is asked about a few at each point, within a budget of time.
// Does not call malloc. Not thread safe.

#ifndef TFLEAK_INTERPOSE_RECORDING_MAPPINGS_H_
#define TFLEAK_INTERPOSE_RECORDING_MAPPINGS_H_

#include <cstddef>
#include <cstdint>

#include "capture/history.h"
#include "capture/mapped.h"

namespace tfleak {

class Mappings {
 public:
  static constexpr size_t kMost = 1 << 16;  // The kernel's own default limit.

  explicit Mappings(History& history) : history_(history) {}

  // Replaces whatever was in the range.
  void Add(uintptr_t begin, size_t size, uint32_t context);
  // Returns the context of a mapping that was in the range, or 0.
  uint32_t Remove(uintptr_t begin, size_t size);
  // Removes the whole mapping that holds the address.
  void RemoveAt(uintptr_t address);

  // Both stop at `deadline`. A mapping is new for its first two measurements.
  void MeasureNew(uint64_t deadline);
  void MeasureInTurn(uint64_t deadline);

  // Calls `visit(begin, end, context, birth, resident)` for each mapping.
  template <typename Visit>
  void ForEach(Visit visit) const {
    for (const Mapping& one : mappings_)
      visit(one.begin, one.end, one.context, one.birth, one.resident);
  }

 private:
  struct Mapping {
    uintptr_t begin;
    uintptr_t end;
    uint64_t resident;
    uint32_t context;
    uint32_t birth;  // Of `resident`: a change counts as a death and a birth.
    int looks;
  };

  size_t FirstBelow(uintptr_t end) const;
  void Update(Mapping& mapping);
  void SetResident(Mapping& mapping, uint64_t resident);

  History& history_;
  MappedVector<Mapping> mappings_;  // From high addresses to low, as the kernel hands them out.
  size_t next_ = 0;
  bool any_new_ = false;
  unsigned char pages_[4096] = {};
};

}  // namespace tfleak

#endif  // TFLEAK_INTERPOSE_RECORDING_MAPPINGS_H_
