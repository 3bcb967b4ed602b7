#pragma once

#include "ops/cpu/lines.h"

namespace heddle::ops::cpu {

/// Applies the Update of one member of a batch.
template <typename T>
class Epilogue {
 public:
  explicit Epilogue(const Update& update) : update_(update) {}

  /// `load_x(rows, column, line)` gives a run of x. It is not called unless `has_x`.
  template <typename Load>
  void apply(Range rows, Range columns, bool has_x, const Load& load_x) {
    for (int64_t first = rows.first; first < rows.end; first += kLength) {
      for (int64_t column = columns.first; column < columns.end; ++column) {
        const Range run = rows.part(first, kLength).within({column - update_.d.above, column + update_.d.below + 1});
        if (run.size() <= 0) continue;
        if (has_x) load_x(run, column, line_);
        finish(run, column, has_x);
      }
    }
  }

 private:
  static constexpr int64_t kLength = 4096 / sizeof(T);

  void scale(const Scale& factor, Range rows, int64_t column, T* __restrict line) {
    if (factor.is_one()) return;
    if (factor.on_device) {
      load_line(factor.source, rows, column, factors_);
      for (int64_t i = 0; i < rows.size(); ++i) line[i] = factors_[i] * line[i];
    } else {
      const T constant = factor.constant<T>();
      for (int64_t i = 0; i < rows.size(); ++i) line[i] = constant * line[i];
    }
  }

  void add(const Scale& factor, const Matrix& matrix, Range rows, int64_t column) {
    load_line(matrix, rows, column, other_);
    scale(factor, rows, column, other_);
    for (int64_t i = 0; i < rows.size(); ++i) line_[i] = line_[i] + other_[i];
  }

  void activate(Range rows, int64_t column) {
    const int64_t count = rows.size();
    const bool saves = update_.auxiliary.address != 0;
    if (update_.activation == Activation::Gelu) {
      if (saves) store_line(update_.auxiliary, rows, column, line_);
      for (int64_t i = 0; i < count; ++i) line_[i] *= gelu_gate(line_[i]);
    } else if (update_.activation == Activation::GeluGradient) {
      load_line(update_.auxiliary, rows, column, other_);
      for (int64_t i = 0; i < count; ++i) line_[i] *= gelu_slope(other_[i]);
    } else if (update_.activation == Activation::Relu && !saves) {
      for (int64_t i = 0; i < count; ++i) line_[i] = line_[i] < 0 ? 0 : line_[i];
    } else if (update_.activation != Activation::None) {
      for (int64_t i = 0; i < count; ++i) line_[i] = update_.activate(line_[i], rows.first + i, column);
    }
  }

  void finish(Range rows, int64_t column, bool has_x) {
    if (has_x) {
      scale(update_.alpha, rows, column, line_);
    } else {
      for (int64_t i = 0; i < rows.size(); ++i) line_[i] = T{};
    }
    if (!update_.beta.is_zero()) add(update_.beta, update_.c, rows, column);
    if (update_.bias.address != 0) add(kOne, update_.bias, rows, column);
    if constexpr (kFloating<T>) activate(rows, column);
    store_line(update_.d, rows, column, line_);
  }

  static constexpr Scale kOne{};
  const Update& update_;
  alignas(64) T line_[kLength];
  alignas(64) T other_[kLength];
  alignas(64) T factors_[kLength];
};

}  // namespace heddle::ops::cpu
