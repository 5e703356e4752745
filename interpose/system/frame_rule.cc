#include "interpose/system/frame_rule.h"

#define UNW_LOCAL_ONLY
#include <libunwind.h>

#include <iterator>

#include "interpose/system/raw_memory.h"
#include "interpose/system/system.h"

#define TFLEAK_QUOTE(name) #name
#define TFLEAK_SYMBOL_OF(macro) TFLEAK_QUOTE(macro)

namespace tfleak {
namespace {

constexpr size_t kStackNeeded = 24 << 10;

struct {
  decltype(&unw_init_local) init_local;
  decltype(&unw_step) step;
  decltype(&unw_get_reg) get_reg;
  decltype(&unw_get_save_loc) get_save_loc;
} libunwind;

const LoadedModule* current_module;
unw_context_t context;
unw_cursor_t cursor;

int IterateCurrentModule(int (*visit)(dl_phdr_info*, size_t, void*), void* data) {
  dl_phdr_info info = current_module->info();
  return visit(&info, sizeof info, data);
}

int ReadWord(unw_addr_space_t, unw_word_t address, unw_word_t* value, int write, void*) {
  const bool ours = address - AddressOf(&context) < sizeof context;
  // The stack is in use from here up. StepWithLibunwind has made sure that it is the thread's own.
  const bool on_stack =
      address >= AddressOf(&ours) && address <= ThreadStack().high - sizeof *value;
  if (write != 0 || (!ours && !on_stack && !IsReadable(address))) return -UNW_EINVAL;
  *value = Load(address);
  return 0;
}

int Succeed() { return 0; }
int Fail() { return -1; }

template <typename Function>
Redirection Replace(const char* symbol, Function* replacement) {
  return {symbol, nullptr, reinterpret_cast<const void*>(replacement)};
}

// GCC keeps the top of a frame that realigns the stack among the registers that it saves.
FrameRule InferRealigned(const Registers& frame, const Registers& caller) {
  constexpr uint32_t kMostSaved = 8;
  FrameRule rule = {FrameRule::kAskAlways, 0, 0};
  for (uint32_t words = 1; words <= kMostSaved; ++words) {
    const uintptr_t slot = frame.bp - uintptr_t{8} * words;
    if (slot < frame.sp || Load(slot) != caller.sp) continue;
    if (rule.kind == FrameRule::kRealigned) return {FrameRule::kAskAlways, 0, 0};  // Ambiguous.
    rule = {FrameRule::kRealigned, 0, words};
  }
  return rule;
}

FrameRule Infer(const Registers& frame, const Registers& caller, uintptr_t saved_bp) {
  const uintptr_t words = (caller.sp - frame.sp) / 8;
  const uintptr_t bp_words = saved_bp == 0 ? 0 : (caller.sp - saved_bp) / 8;
  const bool bp_is_frame_pointer = saved_bp != 0 && saved_bp == frame.bp;
  if (Load(caller.sp - 8) != caller.ip) return {FrameRule::kAskAlways, 0, 0};
  if (bp_is_frame_pointer && bp_words != 2) return InferRealigned(frame, caller);
  if (bp_words > std::min<uintptr_t>(words, UINT8_MAX) || words >= 1 << 21) {
    return {FrameRule::kAskAlways, 0, 0};
  }
  return {bp_is_frame_pointer ? FrameRule::kAboveBp : FrameRule::kAboveSp,
          static_cast<uint32_t>(bp_words), static_cast<uint32_t>(words)};
}

}  // namespace

bool LoadLibunwind(const char* path) {
  // DEEPBIND keeps its calls to itself away from any libunwind that the job has loaded. A
  // sanitizer's dlopen aborts on that flag, lest blocks of two mallocs mix; libunwind shares none.
  void* library = dlmopen(LM_ID_BASE, path, RTLD_NOW | RTLD_LOCAL | RTLD_DEEPBIND);
  if (library == nullptr) {
    dlerror();
    return false;
  }
  decltype(&unw_get_accessors) get_accessors = nullptr;
  decltype(&unw_set_caching_policy) set_caching_policy = nullptr;
  unw_addr_space_t* space = nullptr;
  if (!Bind(get_accessors, library, TFLEAK_SYMBOL_OF(unw_get_accessors)) ||
      !Bind(set_caching_policy, library, TFLEAK_SYMBOL_OF(unw_set_caching_policy)) ||
      !Bind(space, library, TFLEAK_SYMBOL_OF(unw_local_addr_space)) ||
      !Bind(libunwind.init_local, library, TFLEAK_SYMBOL_OF(unw_init_local)) ||
      !Bind(libunwind.get_reg, library, TFLEAK_SYMBOL_OF(unw_get_reg)) ||
      !Bind(libunwind.get_save_loc, library, TFLEAK_SYMBOL_OF(unw_get_save_loc))) {
    return false;
  }
  const Redirection redirections[] = {
      Replace("dl_iterate_phdr", IterateCurrentModule),
      Replace("pipe", Fail),
      Replace("pipe2", Fail),
      Replace("pthread_mutex_lock", Succeed),
      Replace("pthread_mutex_unlock", Succeed),
      Replace("sigprocmask", Succeed),
  };
  const auto module = LoadedModule::Containing(reinterpret_cast<uintptr_t>(space));
  if (!module || (module->Redirect(redirections, std::size(redirections)) & 1) == 0) return false;
  // This call initialises the library, which would undo a change to the accessors.
  set_caching_policy(*space, UNW_CACHE_NONE);
  get_accessors(*space)->access_mem = ReadWord;
  return Bind(libunwind.step, library, TFLEAK_SYMBOL_OF(unw_step));
}

FrameRule StepWithLibunwind(const LoadedModule& module, Registers& registers) {
  constexpr FrameRule kLast = {FrameRule::kLast, 0, 0};
  if (libunwind.step == nullptr) return kLast;
  if (StackRoom() < kStackNeeded) return {};
  current_module = &module;
  context.uc_mcontext.gregs[REG_RIP] = static_cast<greg_t>(registers.ip);
  context.uc_mcontext.gregs[REG_RSP] = static_cast<greg_t>(registers.sp);
  context.uc_mcontext.gregs[REG_RBP] = static_cast<greg_t>(registers.bp);
  Registers caller{};
  if (libunwind.init_local(&cursor, &context) != 0 || libunwind.step(&cursor) <= 0 ||
      libunwind.get_reg(&cursor, UNW_REG_IP, &caller.ip) != 0 ||
      libunwind.get_reg(&cursor, UNW_REG_SP, &caller.sp) != 0 || caller.sp < registers.sp + 8 ||
      !ThreadStack().Contains(caller.sp)) {
    return kLast;
  }
  libunwind.get_reg(&cursor, UNW_X86_64_RBP, &caller.bp);
  unw_save_loc_t place{};
  libunwind.get_save_loc(&cursor, UNW_X86_64_RBP, &place);
  const bool on_stack = place.type == UNW_SLT_MEMORY && ThreadStack().Contains(place.u.addr);
  const FrameRule rule = Infer(registers, caller, on_stack ? place.u.addr : 0);
  registers = caller;
  return rule;
}

}  // namespace tfleak
