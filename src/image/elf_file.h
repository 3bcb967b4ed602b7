#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "image/region.h"

namespace heddle::image {

/// The sections of a 64-bit little-endian ELF file. Errors are InvalidImage.
class ElfFile {
 public:
  struct Section {
    std::string_view name;
    uint64_t address = 0;  ///< 0 if it is not loaded.
    uint64_t offset = 0;
    uint64_t size = 0;  ///< In the file.
  };

  static bool matches(const Region& file) { return file.starts_with("\177ELF\2\1"); }
  explicit ElfFile(const Region& file);

  bool is_cubin() const;
  const std::vector<Section>& sections() const { return sections_; }
  std::string_view contents(const Section& section) const;
  /// Empty if there is no such section.
  std::string_view contents(std::string_view name) const;

 private:
  Region file_;
  uint16_t machine_;
  std::vector<Section> sections_;
};

}  // namespace heddle::image
