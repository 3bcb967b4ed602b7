// Operations on a matrix and vectors. The matrix may be stored in full, as a band, or as a packed triangle.

#include "api/cublas/routines.h"

namespace heddle::blas {
namespace {

Matrix vector_of(Array x, Size length, Size increment, Size batch_stride = 0) {
  require(increment != 0, "the increment of a vector must not be 0");
  return x.vector(length, increment, batch_stride);
}

/// Each diagonal is a row of the array.
Matrix banded(Array a, Size below, Size above, Size lda) {
  check_sizes({below, above});
  Matrix matrix = a.matrix(below + above + 1, lda);
  matrix.offset = above;
  matrix.column_stride = lda - 1;
  matrix.below = below;
  matrix.above = above;
  return matrix;
}

Matrix banded(Array a, Fill uplo, Size k, Size lda) {
  return uplo == CUBLAS_FILL_MODE_LOWER ? banded(a, k, 0, lda) : banded(a, 0, k, lda);
}

Matrix packed(Array a, Fill uplo, Size n) {
  Matrix matrix = a.vector(n, 1);
  matrix.column_stride = uplo == CUBLAS_FILL_MODE_LOWER ? n : 0;
  matrix.column_growth = uplo == CUBLAS_FILL_MODE_LOWER ? -1 : 1;
  return matrix;
}

Matrix full_or_packed(Array a, Fill uplo, Size n, std::optional<Size> lda) {
  return lda ? a.matrix(n, *lda) : packed(a, uplo, n);
}

struct Strides {
  Size x = 0;
  Size y = 0;
  Size batch = 1;
};

/// y = alpha * trans(a) * x + beta * y, where a has m rows and n columns.
void apply(const Call& call, Operation trans, Size m, Size n, Array alpha, const Matrix& a, Array x, Size incx,
           Array beta, Array y, Size incy, Strides strides = {}) {
  check_sizes({m, n, strides.batch});
  if (trans != CUBLAS_OP_N) std::swap(m, n);
  const Matrix left = applied(trans, a);
  const Matrix right = vector_of(x, n, incx, strides.x);
  const Matrix result = vector_of(y, m, incy, strides.y);
  // Unlike gemm, these routines leave y alone when there is nothing to add up.
  if (m == 0 || n == 0) return;
  call.multiply({m, 1, strides.batch, alpha.type}, n, call.scale(alpha), left, right, call.scale(beta), result);
}

void substitute(bool solve, const Call& call, Size n, const Matrix& a, Array x, Size incx) {
  check_sizes({n});
  call.submit(Triangular{{n, 1, 1, x.type}, solve, {1}, a, vector_of(x, n, incx)});
}

}  // namespace

void gemv(const Call& call, Operation trans, Size m, Size n, Array alpha, Array a, Size lda, Array x, Size incx,
          Array beta, Array y, Size incy, Size batch) {
  gemv_strided(call, trans, m, n, alpha, a, lda, 0, x, incx, 0, beta, y, incy, 0, batch);
}

void gemv_strided(const Call& call, Operation trans, Size m, Size n, Array alpha, Array a, Size lda, Size stride_a,
                  Array x, Size incx, Size stride_x, Array beta, Array y, Size incy, Size stride_y, Size batch) {
  apply(call, trans, m, n, alpha, a.matrix(m, lda, stride_a), x, incx, beta, y, incy, {stride_x, stride_y, batch});
}

void gbmv(const Call& call, Operation trans, Size m, Size n, Size kl, Size ku, Array alpha, Array a, Size lda, Array x,
          Size incx, Array beta, Array y, Size incy) {
  apply(call, trans, m, n, alpha, banded(a, kl, ku, lda), x, incx, beta, y, incy);
}

void symv(Mirror mirror, const Call& call, Fill uplo, Size n, Array alpha, Array a, Size lda, Array x, Size incx,
          Array beta, Array y, Size incy) {
  apply(call, CUBLAS_OP_N, n, n, alpha, triangle(a.matrix(n, lda), uplo, mirror), x, incx, beta, y, incy);
}

void sbmv(Mirror mirror, const Call& call, Fill uplo, Size n, Size k, Array alpha, Array a, Size lda, Array x,
          Size incx, Array beta, Array y, Size incy) {
  apply(call, CUBLAS_OP_N, n, n, alpha, triangle(banded(a, uplo, k, lda), uplo, mirror), x, incx, beta, y, incy);
}

void spmv(Mirror mirror, const Call& call, Fill uplo, Size n, Array alpha, Array a, Array x, Size incx, Array beta,
          Array y, Size incy) {
  apply(call, CUBLAS_OP_N, n, n, alpha, triangle(packed(a, uplo, n), uplo, mirror), x, incx, beta, y, incy);
}

void trsv(bool solve, const Call& call, Fill uplo, Operation trans, Diagonal diag, Size n, Array a, Size lda, Array x,
          Size incx) {
  substitute(solve, call, n, triangle(a.matrix(n, lda), uplo, trans, diag), x, incx);
}

void tbsv(bool solve, const Call& call, Fill uplo, Operation trans, Diagonal diag, Size n, Size k, Array a, Size lda,
          Array x, Size incx) {
  substitute(solve, call, n, triangle(banded(a, uplo, k, lda), uplo, trans, diag), x, incx);
}

void tpsv(bool solve, const Call& call, Fill uplo, Operation trans, Diagonal diag, Size n, Array a, Array x,
          Size incx) {
  substitute(solve, call, n, triangle(packed(a, uplo, n), uplo, trans, diag), x, incx);
}

void ger(Operation of_y, const Call& call, Size m, Size n, Array alpha, Array x, Size incx, Array y, Size incy, Array a,
         Size lda) {
  check_sizes({m, n});
  call.multiply({m, n, 1, a.type}, 1, call.scale(alpha), vector_of(x, m, incx), applied(of_y, vector_of(y, n, incy)),
                {1}, a.matrix(m, lda));
}

void syr(Mirror mirror, const Call& call, Fill uplo, Size n, Array alpha, Array x, Size incx, Array a,
         std::optional<Size> lda) {
  check_sizes({n});
  const Matrix column = vector_of(x, n, incx);
  call.update_rank(n, 1, call.scale(alpha), column, column, {1},
                   triangle(full_or_packed(a, uplo, n, lda), uplo, mirror), false);
}

void syr2(Mirror mirror, const Call& call, Fill uplo, Size n, Array alpha, Array x, Size incx, Array y, Size incy,
          Array a, std::optional<Size> lda) {
  check_sizes({n});
  call.update_rank(n, 1, call.scale(alpha), vector_of(x, n, incx), vector_of(y, n, incy), {1},
                   triangle(full_or_packed(a, uplo, n, lda), uplo, mirror), true);
}

void tpttr(const Call& call, Fill uplo, Size n, Array ap, Array a, Size lda) {
  check_sizes({n});
  call.copy({n, n, 1, a.type}, triangle(packed(ap, uplo, n), uplo), triangle(a.matrix(n, lda), uplo));
}

void trttp(const Call& call, Fill uplo, Size n, Array a, Size lda, Array ap) {
  check_sizes({n});
  call.copy({n, n, 1, a.type}, a.matrix(n, lda), triangle(packed(ap, uplo, n), uplo));
}

}  // namespace heddle::blas
