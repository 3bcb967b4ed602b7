// Rotations and reductions of vectors, for kernels and providers alike.
#pragma once

#include "ops/portable/operations.h"

namespace heddle::ops {

template <typename T>
void rotate(const Rotation& rotation, Range rows) {
  const auto parameter = [&](int index) { return rotation.parameters[index].get<T>(0, 0); };
  const T one = convert<T>(1);
  T xx = parameter(0);
  T xy = parameter(1);
  T yx = T{} - conjugated(xy);
  T yy = xx;
  if (rotation.kind == Rotation::Kind::Modified) {
    const Real<T> form = real_part(parameter(0));
    if (form == -2) return;
    xx = form == 0 ? one : parameter(1);
    yx = form > 0 ? T{} - one : parameter(2);
    xy = form > 0 ? one : parameter(3);
    yy = form == 0 ? one : parameter(4);
  }
  const bool swap = rotation.kind == Rotation::Kind::Swap;
  for (int64_t row = rows.first; row < rows.end; ++row) {
    const T x = rotation.x.get<T>(row, 0);
    const T y = rotation.y.get<T>(row, 0);
    rotation.x.set(row, 0, swap ? y : xx * x + xy * y);
    rotation.y.set(row, 0, swap ? x : yx * x + yy * y);
  }
}

/// The reduction of a part of a vector.
struct Partial {
  /// For a norm, squares add up in three classes of size, each scaled so that none overflows or vanishes.
  static constexpr double kLarge = 0x1p480;
  static constexpr double kShift = 0x1p600;

  double sums[3]{};
  int64_t position = 0;  ///< Of the extreme in sums[0], counting from 1.

  void add_square(double value) {
    const double size = absolute(value);
    const double shrunk = size > kLarge ? size * (1 / kShift) : 0;
    const double grown = size < 1 / kLarge ? size * kShift : 0;
    const double plain = size > kLarge || size < 1 / kLarge ? 0 : size;
    sums[0] += plain * plain;
    sums[1] += shrunk * shrunk;
    sums[2] += grown * grown;
  }

  double norm() const {
    if (sums[1] > 0) return __builtin_sqrt(sums[1] + sums[0] / kShift / kShift) * kShift;
    if (sums[0] == 0) return __builtin_sqrt(sums[2]) / kShift;
    return __builtin_sqrt(sums[0] + sums[2] / kShift / kShift);
  }

  /// Of equal extremes, the first one offered stays.
  void offer(Reduction::Kind kind, double size, int64_t where) {
    if (position == 0 || (kind == Reduction::Kind::Largest ? size > sums[0] : size < sums[0])) {
      sums[0] = size;
      position = where;
    }
  }

  void join(Reduction::Kind kind, const Partial& later) {
    if (later.position != 0) return offer(kind, later.sums[0], later.position);
    for (int index = 0; index < 3; ++index) sums[index] += later.sums[index];
  }
};

/// `x` and `y` give the element of a row.
template <typename T, typename Elements>
Partial fold(Reduction::Kind kind, Range rows, const Elements& x, const Elements& y) {
  using Wide = Complex<double>;
  Partial partial;
  if (kind == Reduction::Kind::Dot) {
    for (int64_t row = rows.first; row < rows.end; ++row) {
#pragma clang fp reassociate(on)
      const Wide a = convert<Wide>(x(row));
      const Wide b = convert<Wide>(y(row));
      partial.sums[0] += kComplex<T> ? a.re * b.re - a.im * b.im : a.re * b.re;
      if constexpr (kComplex<T>) partial.sums[1] += a.re * b.im + a.im * b.re;
    }
  } else if (kind == Reduction::Kind::SumOfSizes) {
    for (int64_t row = rows.first; row < rows.end; ++row) {
#pragma clang fp reassociate(on)
      partial.sums[0] += taxicab(x(row));
    }
  } else if (kind == Reduction::Kind::Norm) {
    for (int64_t row = rows.first; row < rows.end; ++row) {
      partial.add_square(real_part(x(row)));
      if constexpr (kComplex<T>) partial.add_square(imaginary_part(x(row)));
    }
  } else {
    for (int64_t row = rows.first; row < rows.end; ++row) partial.offer(kind, taxicab(x(row)), row + 1);
  }
  return partial;
}

inline Range rows_of_part(const Reduction& reduction, int64_t part) {
  const int64_t each = divide_up(reduction.length, reduction.parts);
  return Range{0, reduction.length}.part(part * each, each);
}

/// Runs one part of the first pass, or all of the second.
template <typename T>
void reduce(const Reduction& reduction, int64_t part) {
  auto* const partials = reinterpret_cast<Partial*>(reduction.partials);
  if (!reduction.joining) {
    const auto elements = [](const Matrix& vector) { return [&](int64_t row) { return vector.get<T>(row, 0); }; };
    partials[part] =
        fold<T>(reduction.kind, rows_of_part(reduction, part), elements(reduction.x), elements(reduction.y));
    return;
  }
  Partial total;
  for (int64_t index = 0; index < reduction.parts; ++index) total.join(reduction.kind, partials[index]);
  const Matrix& result = reduction.result;
  if (result.type == Type::I64) {
    *result.at<int64_t>(0, 0) = total.position;
  } else if (result.type == Type::I32) {
    *result.at<int32_t>(0, 0) = static_cast<int32_t>(total.position);
  } else if (reduction.kind == Reduction::Kind::Norm) {
    result.set(0, 0, convert<T>(total.norm()));
  } else {
    result.set(0, 0, convert<T>(Complex<double>{total.sums[0], total.sums[1]}));
  }
}

}  // namespace heddle::ops
