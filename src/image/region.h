#pragma once

#include <cstdint>
#include <string_view>

namespace heddle::image {

/// The most that an image of unknown size may span.
inline constexpr uint64_t kMostImageBytes = uint64_t{16} << 30;

/// Untrusted bytes. Every read is checked, and throws InvalidImage with `what` if the bytes are not there.
class Region {
 public:
  explicit Region(std::string_view bytes) : data_(bytes.data()), size_(bytes.size()), sized_(true) {}
  /// From an address alone. Each read first asks the system whether the memory is there.
  static Region at(const void* address);

  bool sized() const { return sized_; }
  bool starts_with(std::string_view magic) const;
  std::string_view bytes(uint64_t offset, uint64_t size, std::string_view what) const;
  /// Up to the first NUL, or the end of a sized region.
  std::string_view text() const;

  template <typename T>
  T read(uint64_t offset, std::string_view what) const {
    T value;
    bytes(offset, sizeof value, what).copy(reinterpret_cast<char*>(&value), sizeof value);
    return value;
  }

 private:
  bool has(uint64_t offset, uint64_t size) const;

  const char* data_;
  uint64_t size_;
  bool sized_;
};

}  // namespace heddle::image
