// The machine code that a borrowed thread of the job runs. It maps the mailbox, starts the agent's
// thread, restores every register and carries on where it was. It needs no help from the tracer, so
// the job comes to no harm whenever that is killed.

#ifndef TFLEAK_TOOLS_ATTACH_BOOTSTRAP_H_
#define TFLEAK_TOOLS_ATTACH_BOOTSTRAP_H_

#include <sys/user.h>

#include <cstdint>
#include <string_view>

#include "interpose/attach/mailbox.h"

namespace tfleak {

// It runs at any address, from its first byte.
std::string_view BootstrapCode();

// What goes on the thread's stack, below the red zone.
struct BootstrapFrame {
  uint8_t vector_registers[3072 + 64];  // Zeros, with room to align them.
  Mailbox mailbox;
  uint64_t registers[17];  // In the order in which they are popped.
};

struct BootstrapCall {
  uint64_t frame_address;
  BootstrapFrame frame;
  user_regs_struct registers;
};

// Makes a thread run the code at `code` and then go on with the registers `resume`. The mailbox is
// mapped at `mailbox_address`, if that is free.
BootstrapCall PlanBootstrap(const user_regs_struct& resume, uint64_t code, const Mailbox& mailbox,
                            uint64_t mailbox_address);

}  // namespace tfleak

#endif  // TFLEAK_TOOLS_ATTACH_BOOTSTRAP_H_
