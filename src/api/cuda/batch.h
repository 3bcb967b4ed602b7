#pragma once

#include <algorithm>
#include <functional>
#include <span>

#include "api/common/entry.h"

namespace heddle::cuda {

/// How a batch shares attributes among its items: each attribute holds from its first item until the next one's.
class BatchRuns {
 public:
  BatchRuns(size_t items, const size_t* firsts, size_t count) : firsts_(firsts, firsts ? count : 0) {
    api::require(!firsts_.empty() && firsts_.front() == 0 && firsts_.back() < items &&
                     std::adjacent_find(firsts_.begin(), firsts_.end(), std::greater_equal()) == firsts_.end(),
                 "the attributes' first items must start at 0, rise, and lie within the batch");
  }

  size_t of(size_t item) const { return std::upper_bound(firsts_.begin(), firsts_.end(), item) - firsts_.begin() - 1; }

 private:
  std::span<const size_t> firsts_;
};

}  // namespace heddle::cuda
