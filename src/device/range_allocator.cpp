#include "device/range_allocator.h"

namespace heddle::device {

std::optional<uint64_t> RangeAllocator::take(uint64_t bytes) {
  const auto fit = by_size_.lower_bound({bytes, 0});
  if (fit == by_size_.end()) return std::nullopt;
  const Range free{fit->second, fit->first};
  remove(free);
  if (free.bytes > bytes) insert({free.begin + bytes, free.bytes - bytes});
  return free.begin;
}

RangeAllocator::Range RangeAllocator::give(Range range) {
  if (const auto after = by_address_.find(range.end()); after != by_address_.end()) {
    range.bytes += after->second;
    remove({after->first, after->second});
  }
  if (auto before = by_address_.lower_bound(range.begin); before != by_address_.begin()) {
    --before;
    if (const Range neighbour{before->first, before->second}; neighbour.end() == range.begin) {
      range = {neighbour.begin, neighbour.bytes + range.bytes};
      remove(neighbour);
    }
  }
  insert(range);
  return range;
}

void RangeAllocator::remove(Range range) {
  by_address_.erase(range.begin);
  by_size_.erase({range.bytes, range.begin});
}

void RangeAllocator::insert(Range range) {
  by_address_.emplace(range.begin, range.bytes);
  by_size_.emplace(range.bytes, range.begin);
}

}  // namespace heddle::device
