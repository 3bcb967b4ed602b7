#include "api/cublas/call.h"

#include "runtime/transfer.h"

namespace heddle::blas {

Call::Call(const Instance& instance)
    : stream_(stream_of(instance.stream)), scalars_on_device_(instance.pointer_mode == CUBLAS_POINTER_MODE_DEVICE) {}

void Call::multiply(const Shape& shape, int64_t depth, const Scale& alpha, const Matrix& a, const Matrix& b,
                    const Scale& beta, const Matrix& c) const {
  submit(Product{shape, depth, shape.type == Type::I32, a, b, {alpha, beta, c, c}});
}

void Call::update_rank(int64_t order, int64_t depth, Scale alpha, const Matrix& a, const Matrix& b, const Scale& beta,
                       const Matrix& c, bool both) const {
  const bool hermitian = c.mirror == Mirror::Hermitian;
  const Operation mirrored = hermitian ? CUBLAS_OP_C : CUBLAS_OP_T;
  const Shape shape{order, order, 1, c.type};
  multiply(shape, depth, alpha, a, applied(mirrored, b), beta, c);
  if (!both) return;
  if (hermitian) {
    alpha.im = -alpha.im;
    alpha.source.conjugate = true;
  }
  multiply(shape, depth, alpha, b, applied(mirrored, a), {1}, c);
}

void Call::copy(const Shape& shape, const Matrix& from, const Matrix& to) const {
  submit(Combination{shape, from, {.d = to}});
}

void Call::transfer(const void* to, const void* from, uint64_t bytes) const {
  require(to != nullptr && from != nullptr, "the pointer to a scalar is null");
  runtime::copy(*stream_, {{reinterpret_cast<uint64_t>(to)}}, {{reinterpret_cast<uint64_t>(from)}}, {bytes},
                runtime::Ordering::Synchronous);
}

Matrix triangle(Matrix matrix, Fill fill, Mirror mirror) {
  require(fill == CUBLAS_FILL_MODE_LOWER || fill == CUBLAS_FILL_MODE_UPPER, "the fill mode must be lower or upper");
  (fill == CUBLAS_FILL_MODE_LOWER ? matrix.above : matrix.below) = 0;
  matrix.mirror = mirror;
  return matrix;
}

Matrix triangle(const Matrix& matrix, Fill fill, Operation operation, Diagonal diagonal) {
  require(static_cast<unsigned>(diagonal) <= CUBLAS_DIAG_UNIT, "unknown kind of diagonal");
  Matrix result = applied(operation, triangle(matrix, fill));
  result.unit_diagonal = diagonal == CUBLAS_DIAG_UNIT;
  return result;
}

bool is_left(Side side) {
  require(static_cast<unsigned>(side) <= CUBLAS_SIDE_RIGHT, "the side must be left or right");
  return side == CUBLAS_SIDE_LEFT;
}

}  // namespace heddle::blas
