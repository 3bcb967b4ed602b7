#include "image/region.h"

#include <algorithm>

#include "base/error.h"
#include "base/platform/host_memory.h"

namespace heddle::image {

Region Region::at(const void* address) {
  Region region{std::string_view()};
  region.data_ = static_cast<const char*>(address);
  region.size_ = std::min<uint64_t>(kMostImageBytes, UINTPTR_MAX - reinterpret_cast<uintptr_t>(address));
  region.sized_ = false;
  return region;
}

bool Region::has(uint64_t offset, uint64_t size) const {
  return offset <= size_ && size <= size_ - offset && (sized_ || platform::can_read(data_ + offset, size));
}

bool Region::starts_with(std::string_view magic) const {
  // Byte by byte, so as never to read past the NUL of a short text.
  return has(0, magic.size()) && std::mismatch(magic.begin(), magic.end(), data_).first == magic.end();
}

std::string_view Region::bytes(uint64_t offset, uint64_t size, std::string_view what) const {
  if (!has(offset, size)) {
    fail(Status::InvalidImage, "the image is damaged or cut short: it lacks {}, {} bytes at offset {}", what, size,
         offset);
  }
  return {data_ + offset, size};
}

std::string_view Region::text() const {
  if (sized_) {
    const std::string_view all(data_, size_);
    return all.substr(0, all.find('\0'));
  }
  constexpr uint64_t kSmallestPage = 4096;
  for (uint64_t offset = 0;;) {
    const uint64_t step = kSmallestPage - reinterpret_cast<uintptr_t>(data_ + offset) % kSmallestPage;
    const size_t nul = bytes(offset, step, "the NUL that ends its text").find('\0');
    if (nul != std::string_view::npos) return {data_, offset + nul};
    offset += step;
  }
}

}  // namespace heddle::image
