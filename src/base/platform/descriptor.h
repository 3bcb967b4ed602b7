#pragma once

#include <cstdint>
#include <string_view>
#include <utility>

namespace heddle::platform {

/// Owns an open file or socket.
class Descriptor {
 public:
  Descriptor() = default;
  /// Takes over the result of a system call, which may be -1. It moves clear of the low numbers: a host that has
  /// closed its standard streams would otherwise print into it.
  explicit Descriptor(int number);
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor();

  /// The lowest number that one can have.
  static constexpr int kLowest = 4;

  /// Appends to a file that holds `size` bytes. On failure it sets errno, and never raises SIGXFSZ.
  bool write(std::string_view bytes, uint64_t size = 0) const;

  int number() const { return number_; }
  explicit operator bool() const { return number_ >= 0; }

 private:
  int number_ = -1;
};

}  // namespace heddle::platform
