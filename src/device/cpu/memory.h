#pragma once

#include <deque>
#include <mutex>
#include <optional>
#include <unordered_map>

#include "base/platform/address_space.h"
#include "device/device.h"
#include "device/range_allocator.h"

namespace heddle::device::cpu {

/// The device's memory: one reserved range, in which allocations lie apart with unmapped gaps between them. Each gap
/// costs entries in a table of the OS that the host needs too, so past a share of that table allocations are packed.
class Memory {
 public:
  explicit Memory(uint64_t capacity) : capacity_(platform::round_down(capacity, platform::kPageBytes)) {}

  Address allocate(uint64_t bytes);
  void release(Address address);
  uint64_t free_bytes() const;
  /// Counts memory that lies elsewhere against the capacity. Throws OutOfMemory.
  void charge(uint64_t bytes);
  void refund(uint64_t bytes);

 private:
  using Range = RangeAllocator::Range;

  struct Allocation {
    Address address = 0;
    uint64_t bytes = 0;  ///< Usable from `address`.
    Range taken;         ///< With the gap, if there is one.
    Range open;          ///< The pages that can be accessed. Empty if the allocation is packed.
  };

  void check_room(uint64_t bytes) const;
  void reserve();
  std::optional<Allocation> reuse(uint64_t bytes);
  std::optional<Allocation> place_apart(uint64_t bytes);
  std::optional<Allocation> place_packed(uint64_t bytes);
  void keep_for_reuse(const Allocation& allocation);
  void drop_oldest_kept();
  void remove_apart(const Allocation& allocation);
  void remove_packed(const Allocation& allocation);

  const uint64_t capacity_;
  mutable std::mutex mutex_;
  platform::Reservation space_;
  RangeAllocator unmapped_;
  RangeAllocator packed_;  ///< The free parts of the open slabs that packed allocations share.
  std::unordered_map<Address, Allocation> live_;
  std::deque<Allocation> kept_;  ///< Released, but still holding their pages. Oldest first.
  uint64_t kept_bytes_ = 0;
  uint64_t used_bytes_ = 0;
  int64_t gaps_left_ = 0;
  uint32_t colour_ = 0;
};

}  // namespace heddle::device::cpu
