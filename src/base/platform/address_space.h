#pragma once

#include <cstdint>
#include <utility>

namespace heddle::platform {

inline constexpr uint64_t kPageBytes = 4096;
inline constexpr uint64_t kHugePageBytes = 2 << 20;

constexpr uint64_t round_up(uint64_t value, uint64_t step) { return (value + step - 1) / step * step; }
constexpr uint64_t round_down(uint64_t value, uint64_t step) { return value / step * step; }

/// A range of addresses that nothing else will take. Any access faults until its pages are opened.
class Reservation {
 public:
  Reservation() = default;
  /// Empty if the OS refuses. It starts at `wanted` if that is free.
  explicit Reservation(uint64_t bytes, uint64_t wanted = 0);
  Reservation(Reservation&& other) noexcept { *this = std::move(other); }
  Reservation& operator=(Reservation&& other) noexcept {
    std::swap(begin_, other.begin_);
    std::swap(bytes_, other.bytes_);
    return *this;
  }
  ~Reservation();

  uint64_t begin() const { return begin_; }
  uint64_t bytes() const { return bytes_; }
  bool holds(uint64_t address) const { return address - begin_ < bytes_; }

 private:
  uint64_t begin_ = 0;
  uint64_t bytes_ = 0;
};

// These take whole pages of a Reservation.

/// Makes pages readable and writable. They take memory when first touched. False if the OS refuses.
[[nodiscard]] bool open_pages(uint64_t address, uint64_t bytes);
[[nodiscard]] bool open_pages_to_read(uint64_t address, uint64_t bytes);
/// Makes pages fault again, but keeps their memory.
void close_pages(uint64_t address, uint64_t bytes);
/// Gives the memory of pages back, and leaves them open.
void discard_pages(uint64_t address, uint64_t bytes);
/// Returns pages to the state in which they were reserved.
void reset_pages(uint64_t address, uint64_t bytes);
void prefer_huge_pages(uint64_t address, uint64_t bytes);

/// How many separate mappings a process may have.
uint64_t mapping_limit();
/// How many bytes of addresses a process may have.
uint64_t address_space_limit();

}  // namespace heddle::platform
