// Products whose result has few columns. OpenBLAS would first copy the large operand, which costs several times the
// arithmetic, so these read it once, where it lies.
#pragma once

#include "ops/portable/matrix.h"

namespace heddle::ops::cpu {

inline constexpr int64_t kMostSkinnyColumns = 16;

/// Adds the given terms of a * b to `sums`, which holds the block by columns with no gaps. `buffer` has 1 MiB.
template <typename T>
void add_skinny_product(const Matrix& a, const Matrix& b, Range rows, Range columns, Range terms, T* sums, T* buffer);

}  // namespace heddle::ops::cpu
