#include "image/host_file.h"

#include <elf.h>

#include <algorithm>
#include <cstddef>
#include <unordered_map>

#include "base/error.h"
#include "image/elf_file.h"
#include "image/fatbin.h"

namespace heddle::image {
namespace {

std::string_view first_container(std::string_view bytes) { return bytes.substr(0, container_bytes(Region(bytes))); }

/// A linked file as it would lie in memory, if loaded at address 0.
class LoadedView {
 public:
  explicit LoadedView(const ElfFile& elf) : elf_(elf) {
    const auto table = std::ranges::find(elf.sections(), ".rela.dyn", &ElfFile::Section::name);
    if (table == elf.sections().end() || table->link >= elf.sections().size()) return;
    const Region relocations(elf.contents(*table));
    const Region symbols(elf.contents(elf.sections()[table->link]));
    for (uint64_t offset = 0; offset < table->size; offset += sizeof(Elf64_Rela)) {
      const auto relocation = relocations.read<Elf64_Rela>(offset, "a relocation");
      const uint64_t symbol = ELF64_R_SYM(relocation.r_info);
      const uint64_t base = symbol == 0 ? 0 : symbols.read<Elf64_Sym>(symbol * sizeof(Elf64_Sym), "a symbol").st_value;
      pointers_[relocation.r_offset] = base + relocation.r_addend;
    }
  }

  /// To the end of the section.
  std::string_view from(uint64_t address) const {
    for (const ElfFile::Section& section : elf_.sections()) {
      if (section.address != 0 && address - section.address < section.size) {
        return elf_.contents(section).substr(address - section.address);
      }
    }
    fail(Status::InvalidImage, "a fatbin wrapper points at {:#x}, which is in no section", address);
  }

  uint64_t pointer_at(uint64_t address) const {
    const auto found = pointers_.find(address);
    return found != pointers_.end() ? found->second : Region(from(address)).read<uint64_t>(0, "a pointer");
  }

 private:
  const ElfFile& elf_;
  std::unordered_map<uint64_t, uint64_t> pointers_;
};

/// With `-rdc`, a container in .nv_fatbin holds only machine code, and its wrapper lists those that hold the PTX.
void add_linked_containers(const ElfFile& elf, std::vector<HostModule>& modules) {
  const auto wrappers = std::ranges::find(elf.sections(), ".nvFatBinSegment", &ElfFile::Section::name);
  if (wrappers == elf.sections().end() || wrappers->address == 0) return;
  const Region bytes(elf.contents(*wrappers));
  const LoadedView view(elf);
  for (uint64_t offset = 0; offset < wrappers->size; offset += sizeof(Wrapper)) {
    if (bytes.read<Wrapper>(offset, "a fatbin wrapper").version != kLinkedWrapperVersion) continue;
    const char* const own =
        view.from(view.pointer_at(wrappers->address + offset + offsetof(Wrapper, container))).data();
    const auto module = std::ranges::find(modules, own, [](const HostModule& one) { return one[0].data(); });
    const uint64_t list = view.pointer_at(wrappers->address + offset + offsetof(Wrapper, linked));
    if (module == modules.end() || list == 0) continue;
    HostModule linked;
    while (const uint64_t address = view.pointer_at(list + linked.size() * sizeof(uint64_t))) {
      linked.push_back(first_container(view.from(address)));
    }
    if (!linked.empty()) *module = std::move(linked);
  }
}

}  // namespace

std::vector<HostModule> find_modules(std::string_view file) {
  if (!ElfFile::matches(Region(file))) return {};
  const ElfFile elf{Region(file)};
  std::vector<HostModule> modules;
  const std::string_view section = elf.contents(".nv_fatbin");
  for (size_t offset = 0; (offset = section.find_first_not_of('\0', offset)) != std::string_view::npos;) {
    modules.push_back({first_container(section.substr(offset))});
    offset += modules.back()[0].size();
  }
  add_linked_containers(elf, modules);
  return modules;
}

}  // namespace heddle::image
