#include "image/elf_file.h"

#include <elf.h>

#include "base/error.h"

namespace heddle::image {

ElfFile::ElfFile(const Region& file) : file_(file) {
  const auto header = file.read<Elf64_Ehdr>(0, "the ELF header");
  machine_ = header.e_machine;
  file.bytes(header.e_phoff, uint64_t{header.e_phnum} * header.e_phentsize, "the ELF segment table");
  if (header.e_shoff == 0) return;
  if (header.e_shentsize != sizeof(Elf64_Shdr)) {
    fail(Status::InvalidImage, "an ELF section header must have {} bytes, but has {}", sizeof(Elf64_Shdr),
         header.e_shentsize);
  }

  // Counts that do not fit in the file's header are kept in the first section's.
  const auto first = file.read<Elf64_Shdr>(header.e_shoff, "the ELF section table");
  const uint64_t count = header.e_shnum != 0 ? header.e_shnum : static_cast<uint32_t>(first.sh_size);
  const uint64_t names_index = header.e_shstrndx != SHN_XINDEX ? header.e_shstrndx : first.sh_link;
  const Region table(file.bytes(header.e_shoff, count * sizeof first, "the ELF section table"));
  const auto names_header = table.read<Elf64_Shdr>(names_index * sizeof first, "the header of the section names");
  const std::string_view names = file.bytes(names_header.sh_offset, names_header.sh_size, "the section names");

  for (uint64_t i = 0; i < count; ++i) {
    constexpr size_t kLongestName = 64;  // Longer ones hold a function's name, and are never looked for.
    const auto section = table.read<Elf64_Shdr>(i * sizeof first, "a section header");
    const std::string_view name = section.sh_name < names.size() ? names.substr(section.sh_name, kLongestName) : "";
    sections_.push_back({.name = Region(name).text(),
                         .address = section.sh_addr,
                         .offset = section.sh_offset,
                         .size = section.sh_type == SHT_NOBITS ? 0 : section.sh_size});
  }
}

bool ElfFile::is_cubin() const { return machine_ == EM_CUDA; }

std::string_view ElfFile::contents(const Section& section) const {
  return section.size == 0 ? std::string_view() : file_.bytes(section.offset, section.size, "a section");
}

std::string_view ElfFile::contents(std::string_view name) const {
  for (const Section& section : sections_) {
    if (section.name == name) return contents(section);
  }
  return {};
}

}  // namespace heddle::image
