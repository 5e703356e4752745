#include "interpose/recording/native_stacks.h"

#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <iterator>
#include <utility>

#include "capture/hot_path.h"
#include "interpose/system/raw_memory.h"

namespace tfleak {
namespace {

constexpr size_t kInterpreterFramesKept = 2;
constexpr size_t kMostSteps = 128;
constexpr size_t kMostSites = 1 << 18;
constexpr uint32_t kOutsideModules = UINT32_MAX;  // Generated code.

// Loads the caller's registers from the frame that ends at `top`. Whether bp was saved is chosen
// by a mask, since a branch on it is often mispredicted.
inline void Pop(FrameRule rule, uintptr_t top, Registers& registers) {
  const uintptr_t unchanged = rule.bp_words == 0 ? ~uintptr_t{0} : 0;
  const uintptr_t saved = Load(top - uintptr_t{8} * (rule.bp_words - unchanged));
  registers = {Load(top - 8), top, saved ^ ((saved ^ registers.bp) & unchanged)};
}

// Moves to the caller by a rule that needs no libunwind. Returns false at the end of the stack.
inline bool StepOut(FrameRule rule, uintptr_t stack_top, Registers& registers) {
  if (TFLEAK_USUALLY(rule.kind == FrameRule::kAboveSp)) {
    const uintptr_t top = registers.sp + uintptr_t{8} * rule.words;
    if (top > stack_top) return false;
    Pop(rule, top, registers);
    return true;
  }
  if (registers.bp < registers.sp || registers.bp > stack_top - 16) return false;
  if (TFLEAK_USUALLY(rule.kind == FrameRule::kAboveBp)) {
    registers = {Load(registers.bp + 8), registers.bp + 16, Load(registers.bp)};
    return true;
  }
  const uintptr_t slot = registers.bp - uintptr_t{8} * rule.words;
  if (slot < registers.sp || slot > registers.bp) return false;
  const uintptr_t top = Load(slot);
  if (top < registers.bp + 16 || top > stack_top) return false;
  registers = {Load(top - 8), top, Load(registers.bp)};
  return true;
}

}  // namespace

TFLEAK_HOT void NativeStacks::Walk(Registers registers, bool in_python, NativeStack& stack) {
  stack.hash = stack.depth = 0;
  const StackBounds bounds = ThreadStack();
  if (!bounds.Contains(registers.sp)) return;
  if (unloading_ > 0) ForgetUnloaded();
  size_t count = 0;
  uint64_t hash = 0;
  uint16_t behind[kLookAhead] = {};
  for (size_t step = 0; step < kMostSteps && count < NativeStack::kMostFrames; ++step) {
    const uint16_t place = registers.ip * 0x9e3779b97f4a7c15 >> (64 - kRecentBits);
    RecentSite& site = recent_[place];
    // Each site leads to the next, so their cache misses would otherwise come one after another.
    __builtin_prefetch(&recent_[site.ahead]);
    recent_[std::exchange(behind[step % kLookAhead], place)].ahead = place;
    if (TFLEAK_RARELY(site.ip != registers.ip) && !Learn(registers.ip, site)) break;
    if (site.role == kInterpreterLoop && in_python) break;
    const FrameRule rule = site.rule;
    const unsigned interpreter = count < kInterpreterFramesKept ? 1U << kInterpreter : 0;
    const unsigned kept = (1U << kOrdinary | interpreter) >> site.role & 1;
    stack.frames[count] = site.frame;  // Overwritten unless it is kept, which saves a branch.
    count += kept;
    hash ^= (hash ^ StackIndex::Extend(hash, site.frame)) & -uint64_t{kept};
    if (rule.kind >= FrameRule::kAboveSp && rule.kind <= FrameRule::kRealigned) {
      if (!StepOut(rule, bounds.high, registers) || registers.ip == 0) break;
      continue;
    }
    // A copy, so that the compiler can keep the registers out of memory on the way above.
    Registers caller = registers;
    if (rule.kind == FrameRule::kLast || !StepOutSlowly(site, caller) || caller.ip == 0) break;
    registers = caller;
  }
  stack.hash = hash;
  stack.depth = count;
}

uint32_t NativeStacks::NodeOf(const NativeStack& stack) {
  const auto frame_at = [&](size_t i) { return stack.frames[stack.depth - 1 - i]; };
  uint64_t hash = 0;
  for (size_t i = 0; i < stack.depth; ++i)
    hashes_[i] = hash = StackIndex::Extend(hash, frame_at(i));
  return index_.Intern(hashes_, stack.depth, frame_at);
}

bool NativeStacks::Learn(uintptr_t ip, RecentSite& recent) {
  const Site* site = FindSite(ip);
  if (site != nullptr) recent = {ip, 0, site->rule, site->frame, site->role};
  return site != nullptr;
}

bool NativeStacks::StepOutSlowly(RecentSite& recent, Registers& registers) {
  Site* site = FindSite(registers.ip);
  if (site == nullptr) return false;
  const FrameRule learnt = StepWithLibunwind(modules_[site->module].loaded, registers);
  if (site->rule.kind == FrameRule::kUnknown || learnt.kind == FrameRule::kRealigned)
    recent.rule = site->rule = learnt;
  return learnt.kind != FrameRule::kUnknown && learnt.kind != FrameRule::kLast;
}

void NativeStacks::ForgetSites() {
  site_numbers_.Clear();
  sites_.Resize(0);
  std::fill(std::begin(recent_), std::end(recent_), RecentSite{});
}

NativeStacks::Site* NativeStacks::FindSite(uintptr_t ip) {
  if (const uint32_t number = site_numbers_.Find(ip)) {
    return number == kOutsideModules ? nullptr : &sites_[number - 1];
  }
  if (site_numbers_.size() >= kMostSites) ForgetSites();
  const KnownModule* module = FindModule(ip);
  if (module == nullptr) {
    site_numbers_.Set(ip, kOutsideModules);
    return nullptr;
  }
  const bool in_loop = ip >= module->loop_begin && ip < module->loop_end;
  const uint32_t frame =
      catalog_.Intern(FrameRecord{module->id, 0, 0, ip - 1 - module->loaded.info().dlpi_addr});
  if (!sites_.Push({{},
                    frame,
                    static_cast<uint16_t>(module - modules_.begin()),
                    in_loop ? kInterpreterLoop : module->role})) {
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
  KnownModule module{*loaded, id, kOrdinary, 0, 0};
  if (loaded->FindExport("tfleak_flush") != nullptr) module.role = kRecorder;
  if (const Elf64_Sym* loop = loaded->FindExport("_PyEval_EvalFrameDefault")) {
    module.role = kInterpreter;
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
  ForgetSites();
  modules_.Resize(0);
}

}  // namespace tfleak
