// What the routines of cuBLAS share.
#pragma once

#include "api/blas/common.h"

namespace heddle::blas {

using Operation = cublasOperation_t;
using Fill = cublasFillMode_t;
using Side = cublasSideMode_t;
using Diagonal = cublasDiagType_t;

/// The state of a handle for the length of one call.
class Call {
 public:
  Call(cublasHandle_t handle) : Call(*Instance::get(handle)) {}

  runtime::Stream& stream() const { return *stream_; }
  bool scalars_on_device() const { return scalars_on_device_; }
  Scale scale(Array scalar) const { return scalar.scale(scalars_on_device_); }
  void submit(const auto& operation) const { ops::submit(*stream_, operation); }

  /// c = alpha * a * b + beta * c
  void multiply(const Shape& shape, int64_t depth, const Scale& alpha, const Matrix& a, const Matrix& b,
                const Scale& beta, const Matrix& c) const;
  /// Adds to a symmetric or Hermitian c the product of a and the mirror image of b, and with `both`, the mirror image
  /// of that too.
  void update_rank(int64_t order, int64_t depth, Scale alpha, const Matrix& a, const Matrix& b, const Scale& beta,
                   const Matrix& c, bool both) const;
  void copy(const Shape& shape, const Matrix& from, const Matrix& to) const;
  /// Copies between the host and the device, and waits.
  void transfer(const void* to, const void* from, uint64_t bytes) const;

 private:
  explicit Call(const Instance& instance);

  std::shared_ptr<runtime::Stream> stream_;
  bool scalars_on_device_;
};

/// The view of one triangle. These throw InvalidValue for an unknown mode.
Matrix triangle(Matrix matrix, Fill fill, Mirror mirror = Mirror::None);
Matrix triangle(const Matrix& matrix, Fill fill, Operation operation, Diagonal diagonal);
bool is_left(Side side);

}  // namespace heddle::blas
