#include "interpose/probes/tensorflow/op_log.h"

#include <cstring>

namespace tfleak {
namespace {

constexpr uintptr_t kSlots = 61;
LoggedOp slots[kSlots];

}  // namespace

void LogOp(uintptr_t op, const char* name) {
  LoggedOp& slot = slots[op % kSlots];
  slot.op = op;
  slot.first_input = 0;
  // The last byte stays 0.
  std::strncpy(slot.name, name == nullptr ? "" : name, sizeof slot.name - 1);
}

void LogInput(uintptr_t op, uintptr_t input) {
  LoggedOp& slot = slots[op % kSlots];
  if (slot.op == op && slot.first_input == 0) slot.first_input = input;
}

LoggedOp FindOp(uintptr_t op) {
  const LoggedOp copy = slots[op % kSlots];
  return copy.op == op ? copy : LoggedOp{};
}

}  // namespace tfleak
