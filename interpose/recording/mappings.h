// Anonymous mappings, new files in memory and pool regions. They count by what is resident, as
// programs map far more than they touch; the kernel is asked about a few at each point, within a
// budget of time. Does not call malloc. Not thread safe.

#ifndef TFLEAK_INTERPOSE_RECORDING_MAPPINGS_H_
#define TFLEAK_INTERPOSE_RECORDING_MAPPINGS_H_

#include <cstddef>
#include <cstdint>

#include "capture/history.h"
#include "capture/mapped.h"
#include "interpose/system/residency.h"

namespace tfleak {

class Mappings {
 public:
  static constexpr size_t kMost = 1 << 16;  // The kernel's own default limit.

  explicit Mappings(History& history) : history_(history) {}

  // Replaces whatever was in the range. A file counts by what it gets while its mapping is new:
  // one that fills later has a size, and so a limit.
  void Add(uintptr_t begin, size_t size, uint32_t context, bool is_file = false);
  // Returns the context of a mapping that was in the range, or 0.
  uint32_t Remove(uintptr_t begin, size_t size);
  // Removes the whole mapping that holds the address.
  void RemoveAt(uintptr_t address);

  // Gives the whole mapping that holds the address another context.
  void Relabel(uintptr_t address, uint32_t context);
  // 0 if no mapping holds it.
  uint32_t ContextAt(uintptr_t address) const;

  // Each goes on where it left off, and stops at `deadline`. Call each once for a reading.
  // Those that have not yet been measured twice.
  void MeasureNew(uint64_t deadline);
  // The large ones, which may be an allocator's arenas. One that does not change is skipped ever
  // more often.
  void MeasureLarge(uint64_t deadline);
  // All of them, once round after each call of Unsettle.
  void MeasureInTurn(uint64_t deadline);
  void Unsettle() { turns_owed_ = mappings_.size(); }

  bool has_new() const { return !new_.empty(); }
  uint64_t resident_bytes() const { return resident_bytes_; }
  uint64_t file_bytes() const { return file_bytes_; }  // A part of those.

  // Calls `visit(begin, end, context, birth, resident)` for each mapping.
  template <typename Visit>
  void ForEach(Visit visit) const {
    for (const Mapping& one : mappings_) {
      if (one.context != 0) visit(one.begin, one.end, one.context, one.birth, one.resident);
    }
  }

 private:
  // One that is removed stays as a gap, with no context and no length, so that the rest need not
  // move.
  struct Mapping {
    uintptr_t begin;
    uintptr_t end;
    uint64_t resident;
    uint32_t context;
    uint32_t birth;  // Of `resident`: a change counts as a death and a birth.
    bool is_file;
    uint8_t looks;   // While it is new.
    uint8_t pause;   // A large one is skipped for so many readings,
    uint8_t paused;  // of which so many have passed.
  };

  size_t FirstBelow(uintptr_t end) const;
  Mapping* Find(uintptr_t address) const;
  void Place(const Mapping& mapping);
  bool Update(Mapping& mapping);
  void SetResident(Mapping& mapping, uint64_t resident);

  History& history_;
  MappedVector<Mapping> mappings_;  // From high addresses to low, as the kernel hands them out.
  size_t gaps_ = 0;
  // These two hold beginnings, of which some may be out of date.
  MappedVector<uintptr_t> new_;
  MappedVector<uintptr_t> large_;
  size_t next_large_ = 0;
  size_t next_ = 0;
  size_t turns_owed_ = 0;
  uint64_t resident_bytes_ = 0;
  uint64_t file_bytes_ = 0;
  Residency residency_;
};

}  // namespace tfleak

#endif  // TFLEAK_INTERPOSE_RECORDING_MAPPINGS_H_
