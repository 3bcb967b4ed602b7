#include "ops/cpu/skinny.h"

#include <cstring>

#include "ops/cpu/lines.h"

namespace heddle::ops::cpu {
namespace {

constexpr int64_t kDepth = 2048;

template <typename T>
struct Lanes {
  using Vector __attribute__((vector_size(32))) = T;
  static constexpr int64_t kCount = sizeof(Vector) / sizeof(T);

  static Vector load(const T* from) {
    Vector vector;
    std::memcpy(&vector, from, sizeof vector);
    return vector;
  }
  static void store(T* to, Vector vector) { std::memcpy(to, &vector, sizeof vector); }
  static T total(Vector v) {
    if constexpr (kCount == 8) {
      return ((v[0] + v[4]) + (v[2] + v[6])) + ((v[1] + v[5]) + (v[3] + v[7]));
    } else {
      return (v[0] + v[2]) + (v[1] + v[3]);
    }
  }
};

/// sums += a * b, where b and sums lie by columns.
template <typename T>
struct Step {
  Panel<T> a;
  Panel<T> b;
  T* sums;
  int64_t sums_stride;
  int64_t rows;
  int64_t columns;
  int64_t depth;
};

/// For an `a` that lies by rows: a block of dot products in registers.
template <int kRows, int kColumns, typename T>
void dots(const Step<T>& step, int64_t row, int64_t column) {
  using L = Lanes<T>;
  const T* const a = step.a.data + row * step.a.stride;
  const T* const b = step.b.data + column * step.b.stride;
  typename L::Vector sums[kRows][kColumns]{};
  const int64_t whole = step.depth / L::kCount * L::kCount;
  for (int64_t k = 0; k < whole; k += L::kCount) {
#pragma GCC unroll 4
    for (int j = 0; j < kColumns; ++j) {
#pragma GCC unroll 6
      for (int i = 0; i < kRows; ++i)
        sums[i][j] += L::load(a + i * step.a.stride + k) * L::load(b + j * step.b.stride + k);
    }
  }
#pragma GCC unroll 4
  for (int j = 0; j < kColumns; ++j) {
#pragma GCC unroll 6
    for (int i = 0; i < kRows; ++i) step.sums[(column + j) * step.sums_stride + row + i] += L::total(sums[i][j]);
  }
  for (int64_t k = whole; k < step.depth; ++k) {
    for (int j = 0; j < kColumns; ++j) {
      T* const out = step.sums + (column + j) * step.sums_stride + row;
      for (int i = 0; i < kRows; ++i) out[i] += a[i * step.a.stride + k] * b[j * step.b.stride + k];
    }
  }
}

template <int kRows, typename T>
void dots_across(const Step<T>& step, int64_t row) {
  int64_t column = 0;
  for (; column + 4 <= step.columns; column += 4) dots<kRows, 4>(step, row, column);
  for (; column + 2 <= step.columns; column += 2) dots<kRows, 2>(step, row, column);
  if (column < step.columns) dots<kRows, 1>(step, row, column);
}

template <typename T>
void multiply_by_rows(const Step<T>& step) {
  int64_t row = 0;
  for (; step.columns == 1 && row + 6 <= step.rows; row += 6) dots<6, 1>(step, row, 0);
  for (; row + 3 <= step.rows; row += 3) dots_across<3>(step, row);
  for (; row < step.rows; ++row) dots_across<1>(step, row);
}

/// For an `a` that lies by columns: a few of them stay in registers while they are added to every column of sums.
template <int kTerms, typename T>
void add_columns(const Step<T>& step, int64_t k) {
  using L = Lanes<T>;
  const T* const a = step.a.data + k * step.a.stride;
  const Step<T> kept = step;  // Stores through `sums` cannot change a copy.
  int64_t row = 0;
  for (; row + 2 * L::kCount <= kept.rows; row += 2 * L::kCount) {
    typename L::Vector upper[kTerms];
    typename L::Vector lower[kTerms];
    for (int t = 0; t < kTerms; ++t) {
      upper[t] = L::load(a + t * kept.a.stride + row);
      lower[t] = L::load(a + t * kept.a.stride + row + L::kCount);
    }
    for (int64_t j = 0; j < kept.columns; ++j) {
      const T* const b = kept.b.data + j * kept.b.stride + k;
      T* const out = kept.sums + j * kept.sums_stride + row;
      auto upper_sum = L::load(out);
      auto lower_sum = L::load(out + L::kCount);
      for (int t = 0; t < kTerms; ++t) {
        upper_sum += upper[t] * b[t];
        lower_sum += lower[t] * b[t];
      }
      L::store(out, upper_sum);
      L::store(out + L::kCount, lower_sum);
    }
  }
  for (; row < kept.rows; ++row) {
    for (int64_t j = 0; j < kept.columns; ++j) {
      T& sum = kept.sums[j * kept.sums_stride + row];
      for (int t = 0; t < kTerms; ++t) sum += a[t * kept.a.stride + row] * kept.b.data[j * kept.b.stride + k + t];
    }
  }
}

template <typename T>
void multiply_by_columns(const Step<T>& step) {
  int64_t k = 0;
  for (; k + 4 <= step.depth; k += 4) add_columns<4>(step, k);
  for (; k < step.depth; ++k) add_columns<1>(step, k);
}

}  // namespace

template <typename T>
void add_skinny_product(const Matrix& a, const Matrix& b, Range rows, Range columns, Range terms, T* sums, T* buffer) {
  // Blocks of `a` follow its memory, and are small enough to stay in the cache if they must be converted.
  const bool by_rows = lies_by_rows(a);
  const int64_t block_rows = by_rows ? 12 : most<int64_t>(4096 / columns.size() / 16 * 16, 512);
  const int64_t block_depth = by_rows ? kDepth : 16;
  T* const a_buffer = buffer + kDepth * kMostSkinnyColumns;

  for (int64_t first = terms.first; first < terms.end; first += kDepth) {
    const Range stretch = terms.part(first, kDepth);
    Panel<T> right = is_dense(b, stretch, columns) ? in_place<T>(b, stretch, columns) : Panel<T>{};
    if (right.data == nullptr || right.by_rows) right = gather(b, stretch, columns, buffer);
    for (int64_t row = rows.first; row < rows.end; row += block_rows) {
      const Range some_rows = rows.part(row, block_rows);
      for (int64_t k = stretch.first; k < stretch.end; k += block_depth) {
        const Range some_terms = stretch.part(k, block_depth);
        const Step<T> step{panel(a, some_rows, some_terms, a_buffer),
                           {right.data + (k - first), right.stride},
                           sums + (row - rows.first),
                           rows.size(),
                           some_rows.size(),
                           columns.size(),
                           some_terms.size()};
        step.a.by_rows ? multiply_by_rows(step) : multiply_by_columns(step);
      }
    }
  }
}

template void add_skinny_product(const Matrix&, const Matrix&, Range, Range, Range, float*, float*);
template void add_skinny_product(const Matrix&, const Matrix&, Range, Range, Range, double*, double*);

}  // namespace heddle::ops::cpu
