#include "symbolize/elf_file.h"

#include <elfutils/libdwelf.h>

#include <algorithm>
#include <cstring>
#include <filesystem>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "symbolize/names.h"

namespace tfleak {
namespace {

constexpr uint64_t kLargestHead = 64 << 20;
constexpr size_t kLongestName = 64 << 10;

const Elf64_Shdr* FindSection(Elf* elf, Elf64_Word type) {
  for (Elf_Scn* section = nullptr; (section = elf_nextscn(elf, section)) != nullptr;) {
    const Elf64_Shdr* header = elf64_getshdr(section);
    if (header != nullptr && header->sh_type == type) return header;
  }
  return nullptr;
}

// Of two symbols around one address the narrower wins, and of two aliases the public one.
bool IsBetter(const Elf64_Sym& symbol, const Elf64_Sym& best) {
  if (symbol.st_size != best.st_size) return best.st_size == 0 || symbol.st_size < best.st_size;
  return ELF64_ST_BIND(best.st_info) == STB_LOCAL && ELF64_ST_BIND(symbol.st_info) != STB_LOCAL;
}

// The tables are read, not mapped: the pages around 10,000 scattered names would count as 170 MB.
std::vector<Elf64_Sym> CoveringSymbols(const RegularFile& file, const Elf64_Shdr& table,
                                       absl::Span<const uint64_t> sorted) {
  constexpr uint64_t kChunk = 4096 * sizeof(Elf64_Sym);
  std::vector<Elf64_Sym> best(sorted.size());
  for (uint64_t done = 0; done < std::min(table.sh_size, file.size()); done += kChunk) {
    const std::string chunk =
        file.Read(table.sh_offset + done, std::min(kChunk, table.sh_size - done));
    for (size_t at = 0; at + sizeof(Elf64_Sym) <= chunk.size(); at += sizeof(Elf64_Sym)) {
      Elf64_Sym symbol;
      std::memcpy(&symbol, &chunk[at], sizeof symbol);
      if (ELF64_ST_TYPE(symbol.st_info) != STT_FUNC || symbol.st_shndx == SHN_UNDEF) continue;
      size_t i = std::lower_bound(sorted.begin(), sorted.end(), symbol.st_value) - sorted.begin();
      for (; i < sorted.size() && sorted[i] - symbol.st_value < symbol.st_size; ++i) {
        if (IsBetter(symbol, best[i])) best[i] = symbol;
      }
    }
  }
  return best;
}

std::string ReadName(const RegularFile& file, const Elf64_Shdr& strings, uint64_t offset) {
  if (offset >= strings.sh_size) return "";
  for (const size_t size : {size_t{1024}, kLongestName}) {
    const std::string bytes = file.Read(strings.sh_offset + offset, size);
    if (const size_t end = bytes.find('\0'); end != std::string::npos) return bytes.substr(0, end);
  }
  return "";
}

}  // namespace

ElfFile::ElfFile(const std::string& path) : path_(path), file_(path) {
  if (!file_.is_open()) return;
  elf_version(EV_CURRENT);
  elf_.reset(elf_begin(file_.descriptor(), ELF_C_READ_MMAP, nullptr));
  if (elf64_getehdr(elf()) == nullptr) elf_.reset();
}

std::string_view ElfFile::BuildId() const {
  const void* bytes = nullptr;
  const ssize_t size = elf_ ? dwelf_elf_gnu_build_id(elf(), &bytes) : 0;
  return size > 0 ? std::string_view(static_cast<const char*>(bytes), size) : "";
}

bool ElfFile::Matches(const Module& module) const {
  if (!elf_) return false;
  if (!module.build_id.empty()) return BuildId() == module.build_id;
  return module.head_size > 0 && module.head_size <= kLargestHead &&
         Fingerprint(file_.Read(0, module.head_size)) == module.head_hash;
}

std::unique_ptr<ElfFile> ElfFile::OpenDebugFile() const {
  const std::string id = absl::BytesToHexString(std::string(BuildId()));
  if (id.empty()) return nullptr;
  std::vector<std::string> paths = {
      absl::StrCat("/usr/lib/debug/.build-id/", id.substr(0, 2), "/", id.substr(2), ".debug")};
  GElf_Word checksum = 0;
  if (const char* link = dwelf_elf_gnu_debuglink(elf(), &checksum)) {
    const std::filesystem::path folder = std::filesystem::path(path_).parent_path();
    paths.push_back(folder / link);
    paths.push_back(folder / ".debug" / link);
  }
  for (const std::string& path : paths) {
    auto debug = std::make_unique<ElfFile>(path);
    if (debug->BuildId() == BuildId()) return debug;
  }
  return nullptr;
}

std::vector<std::string> ElfFile::FunctionNames(absl::Span<const uint64_t> sorted) const {
  std::vector<std::string> names(sorted.size());
  const Elf64_Shdr* table = FindSection(elf(), SHT_SYMTAB);
  if (table == nullptr) table = FindSection(elf(), SHT_DYNSYM);
  const Elf64_Shdr* strings = table ? elf64_getshdr(elf_getscn(elf(), table->sh_link)) : nullptr;
  if (strings == nullptr) return names;

  const std::vector<Elf64_Sym> symbols = CoveringSymbols(file_, *table, sorted);
  for (size_t i = 0; i < symbols.size(); ++i) {
    if (symbols[i].st_name == 0) continue;
    const bool repeated = i > 0 && symbols[i].st_name == symbols[i - 1].st_name;
    names[i] = repeated ? names[i - 1] : ShortName(ReadName(file_, *strings, symbols[i].st_name));
  }
  return names;
}

}  // namespace tfleak
