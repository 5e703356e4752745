// Holds where the latest samples were made, until a point needs to know. Most die before that, and
// so never cost a lookup or a place in the catalog. Does not call malloc. Not thread safe.

#ifndef TFLEAK_INTERPOSE_RECORDING_NEWBORNS_H_
#define TFLEAK_INTERPOSE_RECORDING_NEWBORNS_H_

#include <cstdint>

#include "capture/records.h"
#include "interpose/recording/contexts.h"

namespace tfleak {

class Newborns {
 public:
  // A newborn's sample has a ticket in place of a context.
  static bool IsTicket(uint32_t context) { return (context & kTicket) != 0; }
  static Domain DomainOf(uint32_t ticket) {
    return static_cast<Domain>((ticket - kTicket) / kMost);
  }

  bool full() const { return in_use_ == UINT64_MAX; }

  // Unless it is full, fill this in and then call Add.
  Origin& Next() { return entries_[FreePlace()].origin; }
  uint32_t Add(uintptr_t key) {
    const uint32_t place = FreePlace();
    in_use_ |= uint64_t{1} << place;
    entries_[place].hidden_key = ~key;
    return kTicket + static_cast<uint32_t>(entries_[place].origin.context.domain) * kMost + place;
  }

  void Remove(uint32_t ticket) { in_use_ &= ~(uint64_t{1} << ticket % kMost); }

  // Calls `visit(key, origin)` for each, and removes it.
  template <typename Visit>
  void Drain(Visit visit) {
    for (; in_use_ != 0; in_use_ &= in_use_ - 1) {
      const Entry& entry = entries_[__builtin_ctzll(in_use_)];
      visit(~entry.hidden_key, entry.origin);
    }
  }

 private:
  static constexpr uint32_t kMost = 64;
  static constexpr uint32_t kTicket = 1U << 31;

  struct Entry {
    uintptr_t hidden_key;  // So that a search for keepers does not take it for a pointer.
    Origin origin;
  };

  // The lowest, which is the likeliest to be in the cache.
  uint32_t FreePlace() const { return __builtin_ctzll(~in_use_); }

  uint64_t in_use_ = 0;
  Entry entries_[kMost] = {};
};

}  // namespace tfleak

#endif  // TFLEAK_INTERPOSE_RECORDING_NEWBORNS_H_
