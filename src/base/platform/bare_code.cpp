#include "base/platform/bare_code.h"

#include <elf.h>
#include <sys/mman.h>

#include <cstring>
#include <optional>
#include <vector>

namespace heddle::platform {
namespace {

/// Empty unless all of them are inside `object`.
template <typename Record>
std::vector<Record> records(std::string_view object, uint64_t offset, uint64_t count) {
  if (count == 0 || offset > object.size() || count > (object.size() - offset) / sizeof(Record)) return {};
  std::vector<Record> result(count);
  std::memcpy(result.data(), &object[offset], count * sizeof(Record));
  return result;
}

/// The address of `symbol`, if the object works when its file is mapped as it is, read-only.
std::optional<uint64_t> plain_address(std::string_view object, std::string_view symbol) {
  const auto header = records<Elf64_Ehdr>(object, 0, 1);
  if (header.empty() || !object.starts_with(ELFMAG)) return std::nullopt;
  const auto sections = records<Elf64_Shdr>(object, header[0].e_shoff, header[0].e_shnum);
  std::optional<uint64_t> address;
  for (const Elf64_Shdr& section : sections) {
    if ((section.sh_flags & SHF_ALLOC) == 0 || section.sh_type == SHT_DYNAMIC) continue;
    if ((section.sh_flags & SHF_WRITE) != 0 || section.sh_addr != section.sh_offset || section.sh_type == SHT_RELA ||
        section.sh_addralign > kPageBytes) {
      return std::nullopt;
    }
    if (section.sh_type != SHT_DYNSYM || section.sh_link >= sections.size()) continue;
    for (const Elf64_Sym& entry : records<Elf64_Sym>(object, section.sh_offset, section.sh_size / sizeof(Elf64_Sym))) {
      const uint64_t start = sections[section.sh_link].sh_offset + entry.st_name;
      if (start >= object.size() || entry.st_shndx == SHN_UNDEF) continue;
      if (object.substr(start, object.find('\0', start) - start) == symbol) address = entry.st_value;
    }
  }
  return address;
}

}  // namespace

std::unique_ptr<BareCode> BareCode::map(std::string_view object, std::string_view symbol) {
  const std::optional<uint64_t> address = plain_address(object, symbol);
  if (!address) return nullptr;
  auto code = std::make_unique<BareCode>();
  code->pages_ = Reservation(round_up(object.size(), kPageBytes));
  if (code->pages_.bytes() == 0 || !open_pages(code->pages_.begin(), code->pages_.bytes())) return nullptr;
  auto* const start = reinterpret_cast<char*>(code->pages_.begin());
  object.copy(start, object.size());
  if (mprotect(start, code->pages_.bytes(), PROT_READ | PROT_EXEC) != 0) return nullptr;
  code->entry_ = start + *address;
  return code;
}

}  // namespace heddle::platform
