// Reading and writing matrices a run of one column at a time, in loops that become vector code.
#pragma once

#include <initializer_list>

#include "ops/cpu/openblas.h"
#include "ops/portable/operations.h"

namespace heddle::ops::cpu {

/// Whether strides alone find all the elements of a block.
inline bool is_dense(const Matrix& matrix, Range rows, Range columns) {
  const bool special_diagonal = matrix.unit_diagonal || matrix.mirror == Mirror::Hermitian;
  return !matrix.packed() && matrix.type != Type::Ones && matrix.stores(rows.end - 1, columns.first) &&
         matrix.stores(rows.first, columns.end - 1) && !(special_diagonal && rows.within(columns).size() > 0);
}

/// A block's memory as it lies, whatever the matrix's band. It has no data if BLAS cannot take that.
template <typename T>
Panel<T> in_place(const Matrix& matrix, Range rows, Range columns) {
  if (matrix.type != kTypeOf<T> || matrix.packed()) return {};
  for (const bool by_rows : {false, true}) {
    const int64_t length = by_rows ? columns.size() : rows.size();
    const int64_t lines = by_rows ? rows.size() : columns.size();
    const int64_t step = by_rows ? matrix.column_stride : matrix.row_stride;
    const int64_t stride = lines == 1 ? length : by_rows ? matrix.row_stride : matrix.column_stride;
    if ((step == 1 || (by_rows && length == 1)) && stride >= length && stride <= kLargestBlasSize) {
      return {matrix.at<T>(rows.first, columns.first), stride, by_rows, kComplex<T> && matrix.conjugate};
    }
  }
  return {};
}

template <typename T>
void load_line(const Matrix& matrix, Range rows, int64_t column, T* __restrict line) {
  const int64_t count = rows.size();
  if (!is_dense(matrix, rows, {column, column + 1})) {
    for (int64_t i = 0; i < count; ++i) line[i] = matrix.get<T>(rows.first + i, column);
    return;
  }
  with_element<T>(matrix.type, [&]<typename Element>(Element) {
    const Element* const from = matrix.at<Element>(rows.first, column);
    const int64_t stride = matrix.row_stride;
    if (stride == 1) {
      for (int64_t i = 0; i < count; ++i) line[i] = convert<T>(from[i]);
    } else {
      for (int64_t i = 0; i < count; ++i) line[i] = convert<T>(from[i * stride]);
    }
  });
  if (kComplex<T> && matrix.conjugate) {
    for (int64_t i = 0; i < count; ++i) line[i] = conjugated(line[i]);
  }
}

/// The rows must be stored.
template <typename T>
void store_line(const Matrix& matrix, Range rows, int64_t column, const T* __restrict line) {
  const int64_t count = rows.size();
  if (!is_dense(matrix, rows, {column, column + 1})) {
    for (int64_t i = 0; i < count; ++i) matrix.set(rows.first + i, column, line[i]);
    return;
  }
  with_element<T>(matrix.type, [&]<typename Element>(Element) {
    Element* const to = matrix.at<Element>(rows.first, column);
    const int64_t stride = matrix.row_stride;
    if (stride == 1) {
      for (int64_t i = 0; i < count; ++i) to[i] = convert<Element>(line[i]);
    } else {
      for (int64_t i = 0; i < count; ++i) to[i * stride] = convert<Element>(line[i]);
    }
  });
}

/// Copies a block to `buffer`, by columns.
template <typename T>
Panel<T> gather(const Matrix& matrix, Range rows, Range columns, T* buffer) {
  for (int64_t j = 0; j < columns.size(); ++j) load_line(matrix, rows, columns.first + j, buffer + j * rows.size());
  return {buffer, rows.size()};
}

/// Whether a matrix is better read along its rows.
inline bool lies_by_rows(const Matrix& matrix) { return matrix.column_stride == 1 && matrix.row_stride != 1; }

/// A block's values: in place if they can be, and otherwise in `buffer`.
template <typename T>
Panel<T> panel(const Matrix& matrix, Range rows, Range columns, T* buffer) {
  const bool mirrored = matrix.mirror != Mirror::None && !is_dense(matrix, rows, columns);
  const Matrix view = !mirrored ? matrix : matrix.mirror == Mirror::Hermitian ? matrix.adjoint() : matrix.transposed();
  if (is_dense(view, rows, columns)) {
    if (const Panel<T> direct = in_place<T>(view, rows, columns); direct.data != nullptr) return direct;
  }
  if (!lies_by_rows(view)) return gather(view, rows, columns, buffer);
  return {gather(view.transposed(), columns, rows, buffer).data, columns.size(), true};
}

}  // namespace heddle::ops::cpu
