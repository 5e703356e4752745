#include "tools/attach/bootstrap.h"

#include <algorithm>
#include <cstddef>
#include <iterator>

// NOLINTNEXTLINE(readability-identifier-naming): the assembler's labels.
extern "C" const char tfleak_bootstrap_begin[], tfleak_bootstrap_end[];

namespace tfleak {

static_assert(offsetof(Mailbox, signals_to_block) == 56 && offsetof(Mailbox, thread_error) == 80 &&
                  offsetof(Mailbox, thread_name) == 88 && offsetof(Mailbox, message) == 128 &&
                  offsetof(Mailbox, library) == 640 && sizeof(Mailbox) == 3800 &&
                  static_cast<int>(AgentState::kCannotLoad) == 1,
              "the code below has these offsets");

// On entry rsp is the room for vector registers, rbx the mailbox on the stack, r12 the address for
// its lasting copy, and rbp the saved registers.
asm(R"(
  .pushsection .rodata
  .set ERRNO_LOCATION, 0
  .set PTHREAD_CREATE, 8
  .set PTHREAD_DETACH, 16
  .set DLOPEN, 24
  .set DLSYM, 32
  .set DLERROR, 40
  .set DLOPEN_FLAGS, 48
  .set SIGNALS_TO_BLOCK, 56
  .set OLD_SIGNAL_MASK, 64
  .set THREAD, 72
  .set THREAD_ERROR, 80
  .set STATE, 84
  .set THREAD_NAME, 88
  .set FUNCTION, 104
  .set MESSAGE, 128
  .set LIBRARY, 640
  .set MAILBOX_SIZE, 3800
  .set X87_SSE_AVX_AVX512, 0xe7

tfleak_bootstrap_begin:
  mov $X87_SSE_AVX_AVX512, %eax
  xor %edx, %edx
  xsave64 (%rsp)

  # The agent inherits this mask, and so takes none of the job's signals.
  mov $14, %eax                       # rt_sigprocmask
  xor %edi, %edi                      # SIG_BLOCK
  lea SIGNALS_TO_BLOCK(%rbx), %rsi
  lea OLD_SIGNAL_MASK(%rbx), %rdx
  mov $8, %r10d
  syscall
  call *ERRNO_LOCATION(%rbx)
  mov %rax, %r13
  mov (%rax), %r14d

  mov $9, %eax                        # mmap
  mov %r12, %rdi
  mov $MAILBOX_SIZE, %esi
  mov $3, %edx                        # PROT_READ | PROT_WRITE
  mov $0x100022, %r10d                # MAP_FIXED_NOREPLACE | MAP_ANONYMOUS | MAP_PRIVATE
  mov $-1, %r8
  xor %r9d, %r9d
  syscall
  cmp %r12, %rax
  jne .Lresume
  mov %rbx, %rsi
  mov $MAILBOX_SIZE, %ecx
  rep movsb

  lea THREAD(%r12), %rdi
  xor %esi, %esi
  lea .Lagent(%rip), %rdx
  mov %r12, %rcx
  call *PTHREAD_CREATE(%rbx)
  mov %eax, THREAD_ERROR(%r12)
  test %eax, %eax
  jnz .Lresume
  mov THREAD(%r12), %rdi
  call *PTHREAD_DETACH(%rbx)

.Lresume:
  mov %r14d, (%r13)
  mov $14, %eax                       # rt_sigprocmask
  mov $2, %edi                        # SIG_SETMASK
  lea OLD_SIGNAL_MASK(%rbx), %rsi
  xor %edx, %edx
  mov $8, %r10d
  syscall
  mov $X87_SSE_AVX_AVX512, %eax
  xor %edx, %edx
  xrstor64 (%rsp)
  mov %rbp, %rsp
  .irp name, rax, rbx, rcx, rdx, rsi, rdi, rbp, r8, r9, r10, r11, r12, r13, r14, r15
  pop %\name
  .endr
  popfq
  ret $128                            # Steps over the red zone.

  # The new thread may wait for the loader's lock as long as it likes.
.Lagent:
  push %rbx
  mov %rdi, %rbx
  mov $157, %eax                      # prctl
  mov $15, %edi                       # PR_SET_NAME
  lea THREAD_NAME(%rbx), %rsi
  syscall
  lea LIBRARY(%rbx), %rdi
  mov DLOPEN_FLAGS(%rbx), %rsi
  call *DLOPEN(%rbx)
  test %rax, %rax
  jz .Lfailed
  mov %rax, %rdi
  lea FUNCTION(%rbx), %rsi
  call *DLSYM(%rbx)
  test %rax, %rax
  jz .Lfailed
  mov %rbx, %rdi
  pop %rbx
  jmp *%rax

.Lfailed:
  call *DLERROR(%rbx)
  xor %ecx, %ecx
  test %rax, %rax
  jz .Lcopied
.Lcopy:
  mov (%rax, %rcx), %dl
  mov %dl, MESSAGE(%rbx, %rcx)
  inc %ecx
  test %dl, %dl
  jz .Lcopied
  cmp $LIBRARY - MESSAGE - 1, %ecx
  jb .Lcopy
.Lcopied:
  movl $1, STATE(%rbx)                # kCannotLoad
  pop %rbx
  ret
tfleak_bootstrap_end:
  .popsection
)");

std::string_view BootstrapCode() {
  return {tfleak_bootstrap_begin, reinterpret_cast<uintptr_t>(tfleak_bootstrap_end) -
                                      reinterpret_cast<uintptr_t>(tfleak_bootstrap_begin)};
}

BootstrapCall PlanBootstrap(const user_regs_struct& resume, uint64_t code, const Mailbox& mailbox,
                            uint64_t mailbox_address) {
  constexpr uint64_t kRedZone = 128;
  constexpr uint64_t kDirectionFlag = 1 << 10;
  const uint64_t saved[] = {resume.rax,    resume.rbx, resume.rcx, resume.rdx, resume.rsi,
                            resume.rdi,    resume.rbp, resume.r8,  resume.r9,  resume.r10,
                            resume.r11,    resume.r12, resume.r13, resume.r14, resume.r15,
                            resume.eflags, resume.rip};
  BootstrapCall call{resume.rsp - kRedZone - sizeof(BootstrapFrame), {{}, mailbox, {}}, resume};
  std::copy(std::begin(saved), std::end(saved), call.frame.registers);
  user_regs_struct& entry = call.registers;
  entry.rip = code;
  entry.rsp = (call.frame_address + 63) & ~uint64_t{63};
  entry.rbx = call.frame_address + offsetof(BootstrapFrame, mailbox);
  entry.rbp = call.frame_address + offsetof(BootstrapFrame, registers);
  entry.r12 = mailbox_address;
  entry.eflags &= ~kDirectionFlag;
  entry.orig_rax = ~uint64_t{0};  // Or the kernel would restart a system call at the new address.
  return call;
}

}  // namespace tfleak
