#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <utility>

namespace heddle::device {

/// Hands out parts of a range of addresses, best fit first. It never touches them, and is not thread-safe.
class RangeAllocator {
 public:
  struct Range {
    uint64_t begin = 0;
    uint64_t bytes = 0;
    uint64_t end() const { return begin + bytes; }
  };

  std::optional<uint64_t> take(uint64_t bytes);
  /// Adds a range, new or taken earlier. Returns the whole free range that it became part of.
  Range give(Range range);

 private:
  void remove(Range range);
  void insert(Range range);

  std::map<uint64_t, uint64_t> by_address_;          ///< Begin to bytes.
  std::set<std::pair<uint64_t, uint64_t>> by_size_;  ///< Bytes and begin.
};

}  // namespace heddle::device
