// Matrices on the host, in complex doubles: the reference that results are compared with.
#pragma once

#include <complex>
#include <cstdint>
#include <functional>
#include <limits>
#include <vector>

using Number = std::complex<double>;

/// Marks what a routine must neither use nor overwrite.
inline constexpr double kPoison = std::numeric_limits<double>::quiet_NaN();

struct Dense {
  using Formula = std::function<Number(int row, int column)>;

  Dense(int rows, int columns, const Formula& formula);
  Dense(int rows, int columns, Number value);
  /// Whole numbers from -limit to limit, so that sums of products are exact in any order.
  static Dense random(int rows, int columns, bool complex, int limit = 3);
  static Dense identity(int order);

  Number operator()(int row, int column) const { return values[row + static_cast<size_t>(column) * rows]; }
  Dense transposed() const;
  Dense adjoint() const;
  /// Keeps this many diagonals on each side of the main one, and fills the rest.
  Dense band(int below, int above, Number outside = 0) const;

  int rows;
  int columns;
  std::vector<Number> values;
};

Dense operator*(const Dense& a, const Dense& b);
Dense operator*(Number factor, const Dense& a);
Dense operator+(const Dense& a, const Dense& b);
