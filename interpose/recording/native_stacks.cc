#include "interpose/recording/native_stacks.h"

#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>

#include "interpose/system/raw_memory.h"

namespace tfleak {
namespace {

constexpr size_t kInterpreterFramesKept = 2;
constexpr size_t kMostSteps = 128;
constexpr size_t kMostSites = 1 << 18;
constexpr uint32_t kOutsideModules = UINT32_MAX;  // Generated code.

}  // namespace

__attribute__((noinline)) uint32_t NativeStacks::Current(bool in_python) {
  Registers registers{};
  asm volatile("mov %%rbp, %2\n mov %%rsp, %1\n lea 0(%%rip), %0"
               : "=a"(registers.ip), "=c"(registers.sp), "=d"(registers.bp));
  const StackBounds stack = ThreadStack();
  if (!stack.Contains(registers.sp)) return 0;
  if (unloading_ > 0) ForgetUnloaded();
  size_t count = 0;
  for (size_t step = 0; step < kMostSteps && count < kMostFrames; ++step) {
    Site* site = FindSite(registers.ip);
    if (site == nullptr || (site->role == Role::kInterpreterLoop && in_python)) break;
    if (site->role == Role::kOrdinary ||
        (site->role == Role::kInterpreter && count < kInterpreterFramesKept)) {
      const KnownModule& module = modules_[site->module];
      frames_[count++] = {module.id, 0, 0, registers.ip - 1 - module.loaded.info().dlpi_addr};
    }
    if (!StepOut(*site, stack.high, registers)) break;
  }
  uint64_t hash = 0;
  for (size_t i = 0; i < count; ++i) {
    const FrameRecord& frame = frames_[count - 1 - i];
    hashes_[i] = hash = Mix(hash, uint64_t{frame.module} << 40 ^ frame.position);
  }
  return index_.Intern(hashes_, count,
                       [&](size_t i) { return catalog_.Intern(frames_[count - 1 - i]); });
}

bool NativeStacks::StepOut(Site& site, uintptr_t stack_top, Registers& registers) {
  const FrameRule rule = site.rule;
  if (rule.kind == FrameRule::kLast) return false;
  if (rule.kind == FrameRule::kUnknown || rule.kind == FrameRule::kAskAlways) {
    const FrameRule learnt = StepWithLibunwind(modules_[site.module].loaded, registers);
    if (rule.kind == FrameRule::kUnknown || learnt.kind == FrameRule::kRealigned)
      site.rule = learnt;
    return learnt.kind != FrameRule::kUnknown && learnt.kind != FrameRule::kLast;
  }
  if (rule.kind == FrameRule::kRealigned) {
    const uintptr_t slot = registers.bp - uintptr_t{8} * rule.words;
    if (slot < registers.sp || slot > registers.bp || registers.bp > stack_top - 16) return false;
    const uintptr_t top = Load(slot);
    if (top < registers.bp + 16 || top > stack_top) return false;
    registers = {Load(top - 8), top, Load(registers.bp)};
    return true;
  }
  const uintptr_t top = rule.kind == FrameRule::kAboveBp ? registers.bp + 16
                                                         : registers.sp + uintptr_t{8} * rule.words;
  const uintptr_t lowest_read = top - uintptr_t{8} * std::max<uint32_t>(rule.bp_words, 1);
  if (top > stack_top || lowest_read < registers.sp || lowest_read > top) return false;
  registers = {Load(top - 8), top, rule.bp_words == 0 ? registers.bp : Load(lowest_read)};
  return true;
}

NativeStacks::Site* NativeStacks::FindSite(uintptr_t ip) {
  if (ip == 0) return nullptr;
  if (const uint32_t number = site_numbers_.Find(ip)) {
    return number == kOutsideModules ? nullptr : &sites_[number - 1];
  }
  if (site_numbers_.size() >= kMostSites) {
    site_numbers_.Clear();
    sites_.Resize(0);
  }
  const KnownModule* module = FindModule(ip);
  if (module == nullptr) {
    site_numbers_.Set(ip, kOutsideModules);
    return nullptr;
  }
  const bool in_loop = ip >= module->loop_begin && ip < module->loop_end;
  if (!sites_.Push({{},
                    static_cast<uint16_t>(module - modules_.begin()),
                    in_loop ? Role::kInterpreterLoop : module->role})) {
    return nullptr;
  }
  site_numbers_.Set(ip, sites_.size());
  return &sites_.back();
}

const NativeStacks::KnownModule* NativeStacks::FindModule(uintptr_t ip) {
  for (const KnownModule& module : modules_) {
    if (module.loaded.Contains(ip)) return &module;
  }
  const std::optional<LoadedModule> loaded = LoadedModule::Containing(ip);
  if (!loaded || modules_.size() > UINT16_MAX) return nullptr;
  Module identity = loaded->Identity();
  if (identity.path.empty()) {
    const ssize_t size = readlink("/proc/self/exe", path_, sizeof path_);
    identity.path = {path_, static_cast<size_t>(std::max<ssize_t>(size, 0))};
  } else if (identity.path[0] != '/' && syscall(SYS_getcwd, path_, sizeof path_) > 0) {
    identity.path = absolute_path_.Set(path_, "/", identity.path).view();
  }
  const uint32_t id = catalog_.Intern(ModuleRecord{catalog_.Intern(identity.path),
                                                   catalog_.Intern(identity.build_id),
                                                   identity.head_size, identity.head_hash});
  KnownModule module{*loaded, id, Role::kOrdinary, 0, 0};
  if (loaded->FindExport("tfleak_flush") != nullptr) module.role = Role::kRecorder;
  if (const Elf64_Sym* loop = loaded->FindExport("_PyEval_EvalFrameDefault")) {
    module.role = Role::kInterpreter;
    module.loop_begin = loaded->info().dlpi_addr + loop->st_value;
    module.loop_end = module.loop_begin + loop->st_size;
  }
  return modules_.Push(module) ? &modules_.back() : nullptr;
}

void NativeStacks::EndUnloading() {
  unloading_ = std::max(unloading_ - 1, 0);
  ForgetUnloaded();
}

void NativeStacks::ForgetUnloaded() {
  size_t present = 0;
  for (const link_map* map = FirstModule(); map != nullptr; map = NextModule(map)) {
    present += std::count_if(modules_.begin(), modules_.end(),
                             [&](const KnownModule& module) { return module.loaded.Is(map); });
  }
  if (present == modules_.size()) return;
  site_numbers_.Clear();
  sites_.Resize(0);
  modules_.Resize(0);
}

}  // namespace tfleak
