#include "dense.h"

Dense::Dense(int rows, int columns, const Formula& formula) : Dense(rows, columns, 0.0) {
  for (size_t i = 0; i < values.size(); ++i) values[i] = formula(i % rows, i / rows);
}

Dense::Dense(int rows, int columns, Number value)
    : rows(rows), columns(columns), values(static_cast<size_t>(rows) * columns, value) {}

Dense Dense::random(int rows, int columns, bool complex, int limit) {
  static uint32_t state = 1;
  const auto next = [&] {
    state = state * 1664525 + 1013904223;
    return static_cast<int>(state >> 12) % (2 * limit + 1) - limit;
  };
  return {rows, columns, [&](int, int) { return Number{1.0 * next(), complex ? next() : 0.0}; }};
}

Dense Dense::identity(int order) { return Dense(order, order, 1.0).band(0, 0); }

Dense Dense::transposed() const {
  return {columns, rows, [&](int i, int j) { return (*this)(j, i); }};
}

Dense Dense::adjoint() const {
  return {columns, rows, [&](int i, int j) { return std::conj((*this)(j, i)); }};
}

Dense Dense::band(int below, int above, Number outside) const {
  return {rows, columns, [&](int i, int j) { return i - j <= below && j - i <= above ? (*this)(i, j) : outside; }};
}

Dense operator*(const Dense& a, const Dense& b) {
  Dense product(a.rows, b.columns, 0.0);
  for (int j = 0; j < b.columns; ++j) {
    for (int k = 0; k < a.columns; ++k) {
      const Number factor = b(k, j);
      for (int i = 0; i < a.rows; ++i) product.values[i + static_cast<size_t>(j) * a.rows] += a(i, k) * factor;
    }
  }
  return product;
}

Dense operator*(Number factor, const Dense& a) {
  return {a.rows, a.columns, [&](int i, int j) { return factor * a(i, j); }};
}

Dense operator+(const Dense& a, const Dense& b) {
  return {a.rows, a.columns, [&](int i, int j) { return a(i, j) + b(i, j); }};
}
