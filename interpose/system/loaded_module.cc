#include "interpose/system/loaded_module.h"

#include <sched.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstring>

#include "capture/mapped.h"
#include "interpose/system/raw_memory.h"

namespace tfleak {
namespace {

std::string_view Bytes(uintptr_t address, size_t size) {
  return {reinterpret_cast<const char*>(address), size};
}

std::string_view BuildIdIn(uintptr_t notes, size_t size) {
  const auto padded = [](size_t length) { return (length + 3) & ~size_t{3}; };
  for (uintptr_t at = notes; at + sizeof(Elf64_Nhdr) <= notes + size;) {
    const auto note = Load<Elf64_Nhdr>(at);
    const uintptr_t name = at + sizeof note;
    const uintptr_t value = name + padded(note.n_namesz);
    at = value + padded(note.n_descsz);
    if (at <= notes + size && note.n_type == NT_GNU_BUILD_ID && note.n_namesz == 4 &&
        Bytes(name, 3) == "GNU") {
      return Bytes(value, note.n_descsz);
    }
  }
  return {};
}

// The table of libraries linked without --hash-style=gnu. It lists imports as well.
template <typename IsNamed>
uint32_t FindInSysvTable(const uint32_t* table, std::string_view name, IsNamed is_named) {
  if (table == nullptr || table[0] == 0) return 0;
  uint32_t hash = 0;
  for (const char letter : name) {
    hash = (hash << 4) + static_cast<uint8_t>(letter);
    hash = (hash ^ (hash >> 24 & 0xf0)) & 0x0fffffff;
  }
  uint32_t i = table[2 + hash % table[0]];
  while (i != 0 && !is_named(i)) i = table[2 + table[0] + i];
  return i;
}

uint32_t GnuHash(std::string_view name) {
  uint32_t hash = 5381;
  for (const char letter : name) hash = hash * 33 + static_cast<uint8_t>(letter);
  return hash;
}

}  // namespace

const link_map* FirstModule() { return _r_debug.r_map; }

const link_map* NextModule(const link_map* module) {
  const link_map* next = __atomic_load_n(&module->l_next, __ATOMIC_RELAXED);
  return IsReadable(AddressOf(next), sizeof *next) && next->l_prev == module ? next : nullptr;
}

uint64_t KeyOfModule(const link_map* module) {
  return Mix(AddressOf(module), TryLoad(AddressOf(&module->l_addr)),
             TryLoad(AddressOf(&module->l_ld)));
}

void* FindDefinition(const char* name) {
  for (const link_map* map = FirstModule(); map != nullptr; map = NextModule(map)) {
    const std::optional<LoadedModule> module = LoadedModule::Of(map);
    if (void* address = module ? module->FindAddress(name) : nullptr) return address;
  }
  return nullptr;
}

std::optional<LoadedModule> LoadedModule::Of(const link_map* module) {
  LoadedModule loaded;
  dl_phdr_info& info = loaded.info_;
  info.dlpi_addr = module->l_addr;
  info.dlpi_name = module->l_name;
  if (module == FirstModule()) {
    info.dlpi_phdr = reinterpret_cast<const Elf64_Phdr*>(getauxval(AT_PHDR));
    info.dlpi_phnum = getauxval(AT_PHNUM);
  } else {
    const uintptr_t base = module->l_addr;
    if (!IsReadable(base, sizeof(Elf64_Ehdr)) || Bytes(base, SELFMAG) != ELFMAG) return {};
    const auto header = Load<Elf64_Ehdr>(base);
    if (!IsReadable(base + header.e_phoff, header.e_phnum * sizeof(Elf64_Phdr))) return {};
    info.dlpi_phdr = reinterpret_cast<const Elf64_Phdr*>(base + header.e_phoff);
    info.dlpi_phnum = header.e_phnum;
  }
  for (int i = 0; i < info.dlpi_phnum; ++i) {
    const Elf64_Phdr& segment = info.dlpi_phdr[i];
    const uintptr_t start = info.dlpi_addr + segment.p_vaddr;
    if (segment.p_type == PT_DYNAMIC) loaded.dynamic_ = reinterpret_cast<const Elf64_Dyn*>(start);
    if (segment.p_type != PT_LOAD) continue;
    loaded.begin_ = std::min(loaded.begin_, start);
    loaded.end_ = std::max(loaded.end_, start + segment.p_memsz);
  }
  if (loaded.dynamic_ != module->l_ld) return {};
  return loaded;
}

std::optional<LoadedModule> LoadedModule::Containing(uintptr_t address) {
  // Only the nearest library is read, as any other might be unmapped meanwhile.
  const link_map* nearest = FirstModule();
  if (nearest == nullptr) return {};
  if (auto executable = Of(nearest); executable && executable->Contains(address)) return executable;
  uintptr_t nearest_base = 0;
  for (const link_map* module = nearest; (module = NextModule(module)) != nullptr;) {
    if (module->l_addr > address || module->l_addr <= nearest_base) continue;
    nearest = module;
    nearest_base = module->l_addr;
  }
  auto library = Of(nearest);
  return library && library->Contains(address) ? library : std::nullopt;
}

Module LoadedModule::Identity() const {
  Module module{info_.dlpi_name};
  for (int i = 0; i < info_.dlpi_phnum; ++i) {
    const Elf64_Phdr& segment = info_.dlpi_phdr[i];
    const uintptr_t start = info_.dlpi_addr + segment.p_vaddr;
    if (segment.p_type == PT_NOTE && module.build_id.empty() &&
        IsReadable(start, segment.p_memsz)) {
      module.build_id = BuildIdIn(start, segment.p_memsz);
    } else if (segment.p_type == PT_LOAD && segment.p_offset == 0) {
      // The loader changes writable segments, but not the ELF header.
      const size_t stable = (segment.p_flags & PF_W) != 0 ? sizeof(Elf64_Ehdr) : kPageBytes;
      module.head_size = std::min<size_t>(segment.p_filesz, stable);
      module.head_hash = Fingerprint(Bytes(start, module.head_size));
    }
  }
  return module;
}

uintptr_t LoadedModule::DynamicValue(int64_t tag) const {
  for (const Elf64_Dyn* entry = dynamic_; entry != nullptr && entry->d_tag != DT_NULL; ++entry) {
    if (entry->d_tag == tag) return entry->d_un.d_val;
  }
  return 0;
}

uintptr_t LoadedModule::DynamicAddress(int64_t tag) const {
  const uintptr_t value = DynamicValue(tag);
  return value != 0 && value < info_.dlpi_addr ? value + info_.dlpi_addr : value;
}

uint32_t LoadedModule::SymbolIndex(const char* name, bool imports_too) const {
  const auto* table = reinterpret_cast<const uint32_t*>(DynamicAddress(DT_GNU_HASH));
  const auto* symbols = reinterpret_cast<const Elf64_Sym*>(DynamicAddress(DT_SYMTAB));
  const auto* names = reinterpret_cast<const char*>(DynamicAddress(DT_STRTAB));
  if (symbols == nullptr || names == nullptr) return 0;
  const auto is_named = [&](uint32_t i) {
    return std::strcmp(names + symbols[i].st_name, name) == 0;
  };
  if (table == nullptr || table[0] == 0) {
    return FindInSysvTable(reinterpret_cast<const uint32_t*>(DynamicAddress(DT_HASH)), name,
                           is_named);
  }
  const uint32_t first_hashed = table[1];
  const uint32_t* buckets = table + 4 + size_t{2} * table[2];
  const uint32_t* chain = buckets + table[0];
  const uint32_t hash = GnuHash(name);
  for (uint32_t i = buckets[hash % table[0]]; i >= first_hashed && i != 0; ++i) {
    if ((chain[i - first_hashed] | 1) == (hash | 1) && is_named(i)) return i;
    if ((chain[i - first_hashed] & 1) != 0) break;
  }
  for (uint32_t i = 1; imports_too && i < first_hashed; ++i) {
    if (is_named(i)) return i;
  }
  return 0;
}

const Elf64_Sym* LoadedModule::FindExport(const char* name) const {
  const uint32_t index = SymbolIndex(name, false);
  const auto* symbols = reinterpret_cast<const Elf64_Sym*>(DynamicAddress(DT_SYMTAB));
  return index != 0 && symbols[index].st_shndx != SHN_UNDEF ? &symbols[index] : nullptr;
}

void* LoadedModule::FindAddress(const char* name) const {
  const Elf64_Sym* symbol = FindExport(name);
  return symbol == nullptr ? nullptr : reinterpret_cast<void*>(info_.dlpi_addr + symbol->st_value);
}

uint64_t LoadedModule::Redirect(const Redirection* redirections, size_t count,
                                Direction direction) const {
  // A relocation names its function by a symbol or, if bound at link time, by an offset. One bit
  // test dismisses nearly all of TensorFlow's million.
  constexpr uint64_t kBits = 4096;
  uint64_t wanted[kBits / 64] = {};
  uint32_t symbols[kMostRedirections];
  const auto want = [&](uint64_t key) { wanted[key % kBits / 64] |= uint64_t{1} << key % 64; };
  for (size_t i = 0; i < count; ++i) {
    const void* own = FindAddress(redirections[i].symbol);
    const bool own_copy =
        own != nullptr && !redirections[i].takes_all() && own != redirections[i].target;
    symbols[i] = own_copy ? 0 : SymbolIndex(redirections[i].symbol, true);
    if (symbols[i] != 0) want(symbols[i]);
    if (own != nullptr) want((AddressOf(own) - info_.dlpi_addr) / 2);
  }
  uint64_t applied = 0;
  for (const auto& [table, size] :
       {std::pair(DT_RELA, DT_RELASZ), std::pair(DT_JMPREL, DT_PLTRELSZ)}) {
    const auto* entry = reinterpret_cast<const Elf64_Rela*>(DynamicAddress(table));
    for (size_t left = DynamicValue(size) / sizeof *entry; left > 0; --left, ++entry) {
      const uint32_t symbol = ELF64_R_SYM(entry->r_info);
      const uint64_t key = symbol != 0 ? symbol : entry->r_addend / 2;
      if ((wanted[key % kBits / 64] >> key % 64 & 1) == 0) continue;
      const uint32_t type = ELF64_R_TYPE(entry->r_info);
      const uintptr_t slot = info_.dlpi_addr + entry->r_offset;
      if (type != R_X86_64_64 && type != R_X86_64_GLOB_DAT && type != R_X86_64_JUMP_SLOT &&
          type != R_X86_64_RELATIVE) {
        continue;
      }
      for (size_t i = 0; i < count; ++i) {
        const Redirection& row = redirections[i];
        const bool named = symbol != 0 && symbol == symbols[i];
        // The bit may be a chance hit, on a variable that has been set to the function since.
        const bool placed =
            symbol == 0 && info_.dlpi_addr + entry->r_addend == AddressOf(row.target);
        if (!named && !placed) continue;
        if (direction == Direction::kBack) {
          if (Load(slot) == AddressOf(row.wrapper)) Store(slot, row.target);
          continue;
        }
        const bool not_bound_yet = named && type == R_X86_64_JUMP_SLOT && Contains(Load(slot));
        const bool matches =
            row.takes_all() ? named : Load(slot) == AddressOf(row.target) || not_bound_yet;
        if (matches && Store(slot, row.wrapper)) applied |= uint64_t{1} << i;
      }
    }
  }
  return applied;
}

void* const* LoadedModule::FindPrivateCopy(void* const* table) const {
  // A virtual table begins with 0 and its type, which holds its kind, its name and its base.
  constexpr uintptr_t kWord = sizeof(uintptr_t);
  const auto name_of = [](uintptr_t type) { return Load<const char*>(type + kWord); };
  const auto same = [&](uintptr_t a, uintptr_t b) {
    return std::strcmp(name_of(a), name_of(b)) == 0;
  };
  const uintptr_t model = AddressOf(table[1]);
  uintptr_t data_begin = end_;
  for (int i = 0; i < info_.dlpi_phnum; ++i) {
    if (info_.dlpi_phdr[i].p_type == PT_GNU_RELRO)
      data_begin = info_.dlpi_addr + info_.dlpi_phdr[i].p_vaddr;
  }
  const auto* entry = reinterpret_cast<const Elf64_Rela*>(DynamicAddress(DT_RELA));
  for (size_t left = DynamicValue(DT_RELASZ) / sizeof *entry; left > 0; --left, ++entry) {
    const uintptr_t start = info_.dlpi_addr + entry->r_offset - kWord;
    const uintptr_t type = info_.dlpi_addr + entry->r_addend;
    // Types lie among the sealed data, before the dynamic section.
    if (ELF64_R_TYPE(entry->r_info) != R_X86_64_RELATIVE || type == model ||
        std::min(start, type) < data_begin || std::max(start, type) >= AddressOf(dynamic_)) {
      continue;
    }
    if (Load(start) == 0 && Load(type) == Load(model) &&
        same(Load(type + 2 * kWord), Load(model + 2 * kWord)) && same(type, model)) {
      return reinterpret_cast<void* const*>(start);
    }
  }
  return nullptr;
}

bool LoadedModule::Store(uintptr_t slot, const void* value) const {
  const uintptr_t page = slot & ~(kPageBytes - 1);
  bool writable = false;
  bool sealed = false;
  for (int i = 0; i < info_.dlpi_phnum; ++i) {
    const Elf64_Phdr& segment = info_.dlpi_phdr[i];
    const uintptr_t start = info_.dlpi_addr + segment.p_vaddr;
    const uintptr_t end = start + segment.p_memsz;
    if (segment.p_type == PT_LOAD && slot >= start && slot < end) {
      writable = (segment.p_flags & PF_W) != 0;
    } else if (segment.p_type == PT_GNU_RELRO) {
      sealed = page + kPageBytes > start && page + kPageBytes <= end;  // As the loader rounds.
    }
  }
  void* pages = reinterpret_cast<void*>(page);
  if (!writable || slot % sizeof value != 0) return false;
  // One thread must not seal a page that another has just opened. A child of a fork finds its
  // parent's number here, and need not wait.
  static std::atomic<pid_t> storing;
  const pid_t self = getpid();
  while (storing.exchange(self) == self) sched_yield();
  const bool open = !sealed || mprotect(pages, kPageBytes, PROT_READ | PROT_WRITE) == 0;
  if (open) __atomic_store_n(reinterpret_cast<const void**>(slot), value, __ATOMIC_RELEASE);
  if (open && sealed) mprotect(pages, kPageBytes, PROT_READ);
  storing = 0;
  return open;
}

}  // namespace tfleak
