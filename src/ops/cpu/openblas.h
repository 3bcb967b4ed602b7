// OpenBLAS on the calling thread, for float, double and their Complex.
#pragma once

#include "ops/portable/matrix.h"

namespace heddle::ops::cpu {

/// A block of elements as BLAS takes it.
template <typename T>
struct Panel {
  const T* data = nullptr;
  int64_t stride = 0;
  bool by_rows = false;
  bool conjugate = false;

  const T* at(int64_t row, int64_t column) const {
    return data + (by_rows ? row * stride + column : column * stride + row);
  }
};

/// The largest size or stride that it takes.
inline constexpr int64_t kLargestBlasSize = INT32_MAX;

void start_openblas(bool avx512);

template <typename T>
struct OpenBlas {
  static void multiply(int64_t rows, int64_t columns, int64_t depth, T alpha, const Panel<T>& a, const Panel<T>& b,
                       T beta, T* c, int64_t c_stride);
  /// `structure` gives the triangle of `a`, and `x` is written.
  static void triangular(bool solve, int64_t rows, int64_t columns, T alpha, const Matrix& structure, const Panel<T>& a,
                         const Panel<T>& x);
  static void factor_lu(int64_t size, T* a, int64_t stride, int32_t* pivots);
};

}  // namespace heddle::ops::cpu
