#include "tools/attach/remote_module.h"

#include <algorithm>
#include <cstring>
#include <string>
#include <utility>

namespace tfleak {
namespace {

constexpr uint64_t kPageBytes = 4096;
constexpr int kMostSegments = 64;
constexpr uint64_t kMostEntries = 512;  // Of the dynamic section, and of one chain of symbols.

struct GnuHashHeader {
  uint32_t bucket_count;
  uint32_t first_symbol;
  uint32_t filter_words;
  uint32_t filter_shift;
};

}  // namespace

std::optional<RemoteModule> RemoteModule::At(MemoryReader read, uint64_t start) {
  RemoteModule module;
  module.read_ = std::move(read);
  const auto header = module.Get<Elf64_Ehdr>(start);
  if (std::memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_ident[EI_CLASS] != ELFCLASS64 ||
      header.e_machine != EM_X86_64 || header.e_phnum > kMostSegments) {
    return std::nullopt;
  }
  uint64_t dynamic = 0;
  for (int i = 0; i < header.e_phnum; ++i) {
    auto segment = module.Get<Elf64_Phdr>(start + header.e_phoff + i * sizeof(Elf64_Phdr));
    if (segment.p_type == PT_DYNAMIC) dynamic = segment.p_vaddr;
    if (segment.p_type != PT_LOAD) continue;
    if (module.segments_.empty()) module.bias_ = start - (segment.p_vaddr - segment.p_offset);
    segment.p_vaddr += module.bias_;
    module.segments_.push_back(segment);
  }
  for (uint64_t i = 0; dynamic != 0 && i < kMostEntries; ++i) {
    const auto entry = module.Get<Elf64_Dyn>(module.bias_ + dynamic + i * sizeof(Elf64_Dyn));
    // The loader has usually added the bias already.
    const uint64_t address =
        entry.d_un.d_ptr + (entry.d_un.d_ptr < module.bias_ ? module.bias_ : 0);
    if (entry.d_tag == DT_NULL) break;
    if (entry.d_tag == DT_GNU_HASH) module.hash_table_ = address;
    if (entry.d_tag == DT_SYMTAB) module.symbols_ = address;
    if (entry.d_tag == DT_STRTAB) module.names_ = address;
  }
  return module;
}

uint64_t RemoteModule::Find(std::string_view name) const {
  const auto header = Get<GnuHashHeader>(hash_table_);
  if (header.bucket_count == 0) return 0;
  uint32_t hash = 5381;
  for (const char letter : name) hash = hash * 33 + static_cast<uint8_t>(letter);
  const uint64_t buckets = hash_table_ + sizeof header + uint64_t{8} * header.filter_words;
  const uint64_t chains = buckets + uint64_t{4} * header.bucket_count;
  const uint64_t first = Get<uint32_t>(buckets + uint64_t{4} * (hash % header.bucket_count));
  for (uint64_t i = first; first != 0 && i < first + kMostEntries; ++i) {
    const auto link = Get<uint32_t>(chains + 4 * (i - header.first_symbol));
    const auto symbol = Get<Elf64_Sym>(symbols_ + i * sizeof(Elf64_Sym));
    std::string text(name.size() + 1, ' ');
    if ((link | 1) == (hash | 1) && symbol.st_shndx != SHN_UNDEF &&
        read_(names_ + symbol.st_name, text.data(), text.size()) &&
        text == std::string(name) + '\0') {
      return bias_ + symbol.st_value;
    }
    if ((link & 1) != 0) break;
  }
  return 0;
}

bool RemoteModule::HasCodeAt(uint64_t address) const {
  return std::any_of(segments_.begin(), segments_.end(), [&](const Elf64_Phdr& segment) {
    return (segment.p_flags & PF_X) != 0 && address - segment.p_vaddr < segment.p_memsz;
  });
}

uint64_t RemoteModule::FindPadding(size_t size) const {
  for (const Elf64_Phdr& code : segments_) {
    const uint64_t end = code.p_vaddr + code.p_memsz;
    const uint64_t page = (end - 1) & ~(kPageBytes - 1);
    const bool shared =
        std::any_of(segments_.begin(), segments_.end(), [&](const Elf64_Phdr& other) {
          return other.p_vaddr >= end && other.p_vaddr < page + kPageBytes;
        });
    if ((code.p_flags & PF_X) != 0 && !shared && end + size <= page + kPageBytes)
      return page + kPageBytes - size;
  }
  return 0;
}

}  // namespace tfleak
