// Substitution, LU and QR, written for a team: the threads of a block in a kernel, or one thread in a provider. A Team
// has index(), size(), and meet(), which waits for all of it.
#pragma once

#include "ops/portable/vectors.h"

namespace heddle::ops {

/// Calls `use` with this thread's share of a range.
template <typename Team, typename Use>
void share(Team team, Range range, const Use& use) {
  for (int64_t index = range.first + team.index(); index < range.end; index += team.size()) use(index);
}

/// Does one column of x.
template <typename T, typename Team>
void substitute(Team team, const Triangular& operation, int64_t member, int64_t column) {
  const Range rows{0, operation.shape.rows};
  const Scale alpha = operation.alpha.member<T>(member);
  const Matrix whole = operation.x.member(member);
  const auto x = [&](int64_t row) -> T& { return *whole.at<T>(row, column); };
  if (alpha.is_zero()) return share(team, rows, [&](int64_t row) { x(row) = T{}; });
  if (!alpha.is_one()) share(team, rows, [&](int64_t row) { x(row) = alpha.constant<T>() * x(row); });

  const Matrix a = operation.a.member(member);
  const bool lower = a.above == 0;
  for (int64_t step = 0; step < rows.end; ++step) {
    const int64_t k = lower == operation.solve ? step : rows.end - 1 - step;
    team.meet();
    const T before = x(k);
    const T after = a.unit_diagonal ? before : operation.solve ? before / a.get<T>(k, k) : before * a.get<T>(k, k);
    const T factor = operation.solve ? T{} - after : before;
    team.meet();
    if (team.index() == 0) x(k) = after;
    const Range others = lower ? Range{k + 1, k + 1 + a.below} : Range{k - a.above, k};
    share(team, others.within(rows), [&](int64_t row) { x(row) = x(row) + a.get<T>(row, k) * factor; });
  }
}

/// A matrix that is stored by columns.
template <typename T>
struct Columns {
  Columns(const Matrix& matrix, int64_t member)
      : data(matrix.member(member).at<T>(0, 0)), stride(matrix.column_stride) {}
  T* operator[](int64_t column) const { return data + column * stride; }

  T* data;
  int64_t stride;
};

template <typename T, typename Team>
void factor_lu(Team team, Columns<T> a, int64_t size, int32_t* pivots) {
  for (int64_t k = 0; k < size; ++k) {
    // Every thread finds the pivot for itself, which costs less than telling the others.
    int64_t best = k;
    for (int64_t row = k + 1; pivots != nullptr && row < size; ++row) {
      if (taxicab(a[k][row]) > taxicab(a[k][best])) best = row;
    }
    const T pivot = a[k][best];
    team.meet();
    if (pivots != nullptr && team.index() == 0) pivots[k] = static_cast<int32_t>(best + 1);
    if (best != k) share(team, {0, size}, [&](int64_t column) { exchange(a[column][k], a[column][best]); });
    team.meet();
    const Range rest{k + 1, size};
    if (pivot != T{}) share(team, rest, [&](int64_t row) { a[k][row] = a[k][row] / pivot; });
    for (int64_t column = rest.first; column < size; ++column) {
      const T factor = a[column][k];
      share(team, rest, [&](int64_t row) { a[column][row] = a[column][row] - a[k][row] * factor; });
    }
    team.meet();
  }
}

/// Takes scale * v * adjoint(v) * x from x. The first element of v is 1, whatever is stored.
template <typename T>
void reflect(const T* v, T scale, T* x, Range rows) {
  T sum = x[rows.first];
  for (int64_t row = rows.first + 1; row < rows.end; ++row) sum = sum + conjugated(v[row]) * x[row];
  sum = scale * sum;
  x[rows.first] = x[rows.first] - sum;
  for (int64_t row = rows.first + 1; row < rows.end; ++row) x[row] = x[row] - v[row] * sum;
}

/// By Householder reflections, with LAPACK's signs and storage.
template <typename T, typename Team>
void factor_qr(Team team, Columns<T> a, const Factorization& operation, int64_t member) {
  const Shape& shape = operation.shape;
  for (int64_t k = 0; k < least(shape.rows, shape.columns); ++k) {
    T* const v = a[k];
    const auto element = [&](int64_t row) { return v[row]; };
    const T head = v[k];
    Partial squares = fold<T>(Reduction::Kind::Norm, {k + 1, shape.rows}, element, element);
    squares.add_square(imaginary_part(head));
    const bool finished = squares.norm() == 0;
    squares.add_square(real_part(head));
    const T diagonal = convert<T>(-__builtin_copysign(squares.norm(), real_part(head)));
    const T scale = finished ? T{} : (diagonal - head) / diagonal;
    if (operation.scales.address != 0 && team.index() == 0) Columns<T>(operation.scales, member)[0][k] = scale;
    if (finished) continue;

    team.meet();
    share(team, {k, shape.rows}, [&](int64_t row) { v[row] = row == k ? diagonal : v[row] / (head - diagonal); });
    team.meet();
    share(team, {k + 1, shape.columns + operation.side_count}, [&](int64_t column) {
      T* const x = column < shape.columns ? a[column] : Columns<T>(operation.sides, member)[column - shape.columns];
      reflect(v, conjugated(scale), x, {k, shape.rows});
    });
    team.meet();
  }
}

inline int32_t* pivots_of(const Factorization& operation, int64_t member) {
  return operation.pivots.address != 0 ? Columns<int32_t>(operation.pivots, member).data : nullptr;
}

template <typename T, typename Team>
void factorize(Team team, const Factorization& operation, int64_t member) {
  using Kind = Factorization::Kind;
  const Shape& shape = operation.shape;
  const Columns<T> a(operation.a, member);
  int32_t* const pivots = pivots_of(operation, member);
  if (operation.kind == Kind::Lu) {
    factor_lu(team, a, shape.rows, pivots);
  } else if (operation.kind == Kind::Qr) {
    factor_qr(team, a, operation, member);
  } else if (operation.kind != Kind::Inspect) {
    share(team, {0, shape.columns}, [&](int64_t column) {
      for (int64_t step = 0; step < shape.rows; ++step) {
        const int64_t row = operation.kind == Kind::Permute ? step : shape.rows - 1 - step;
        exchange(a[column][row], a[column][pivots[row] - 1]);
      }
    });
  }
  if (operation.info == 0 || team.index() != 0) return;
  int64_t first_zero = 0;
  for (int64_t k = least(shape.rows, shape.columns); k > 0; --k) {
    if (a[k - 1][k - 1] == T{}) first_zero = k;
  }
  reinterpret_cast<int32_t*>(operation.info)[member] = static_cast<int32_t>(first_zero);
}

}  // namespace heddle::ops
