// Batched LU and QR, and what is solved with them.

#include "api/cublas/routines.h"
#include "ops/scratch.h"

namespace heddle::blas {
namespace {

using Kind = Factorization::Kind;

/// Whether an argument is valid, and its position after the handle.
struct Condition {
  bool holds;
  int position;
};

/// As LAPACK does, names the first bad argument in `info`.
void check_arguments(int* info, std::initializer_list<Condition> conditions) {
  deref(info) = 0;
  for (const Condition& condition : conditions) {
    if (condition.holds) continue;
    *info = -condition.position;
    fail(Status::InvalidValue, "argument {} is not valid", condition.position);
  }
}

bool holds_rows(Size leading, Size rows) { return leading >= rows && leading >= 1; }

void solve_triangle(const Call& call, const Shape& shape, const Matrix& a, const Matrix& x) {
  call.submit(Triangular{shape, true, {1}, a, x});
}

/// x = inverse(trans(a)) * x, from the LU factors of a.
void solve_lu(const Call& call, Operation trans, const Shape& shape, const Matrix& factors, Array pivots,
              const Matrix& x) {
  const auto permute = [&](Kind kind) {
    if (pivots.address != 0) call.submit(Factorization{shape, kind, x, pivots.vector(shape.rows, 1, shape.rows)});
  };
  const Matrix lower = triangle(factors, CUBLAS_FILL_MODE_LOWER, trans, CUBLAS_DIAG_UNIT);
  const Matrix upper = triangle(factors, CUBLAS_FILL_MODE_UPPER, trans, CUBLAS_DIAG_NON_UNIT);
  const bool plain = trans == CUBLAS_OP_N;
  if (plain) permute(Kind::Permute);
  solve_triangle(call, shape, plain ? lower : upper, x);
  solve_triangle(call, shape, plain ? upper : lower, x);
  if (!plain) permute(Kind::Unpermute);
}

void invert_lu(const Call& call, const Shape& shape, const Matrix& factors, Array pivots, const Matrix& inverse) {
  call.copy(shape, {.below = 0, .above = 0, .type = Type::Ones}, inverse);
  solve_lu(call, CUBLAS_OP_N, shape, factors, pivots, inverse);
}

void factor_lu(const Call& call, const Shape& shape, const Matrix& a, Array pivots, Array info) {
  call.submit(
      Factorization{.shape = shape, .a = a, .pivots = pivots.vector(shape.rows, 1, shape.rows), .info = info.address});
}

}  // namespace

void getrf(const Call& call, Size n, Array a, Size lda, Array pivots, Array info, Size batch) {
  check_sizes({n, batch});
  factor_lu(call, {n, n, batch, a.type}, a.matrix(n, lda), pivots, info);
}

void getrs(const Call& call, Operation trans, Size n, Size nrhs, Array a, Size lda, Array pivots, Array b, Size ldb,
           int* info, Size batch) {
  check_arguments(info, {{static_cast<unsigned>(trans) <= CUBLAS_OP_C, 1},
                         {n >= 0, 2},
                         {nrhs >= 0, 3},
                         {holds_rows(lda, n), 5},
                         {holds_rows(ldb, n), 8},
                         {batch >= 0, 10}});
  solve_lu(call, trans, {n, nrhs, batch, a.type}, a.matrix(n, lda), pivots, b.matrix(n, ldb));
}

void getri(const Call& call, Size n, Array a, Size lda, Array pivots, Array c, Size ldc, Array info, Size batch) {
  check_sizes({n, batch});
  const Shape shape{n, n, batch, a.type};
  const Matrix factors = a.matrix(n, lda);
  invert_lu(call, shape, factors, pivots, c.matrix(n, ldc));
  call.submit(Factorization{.shape = shape, .kind = Kind::Inspect, .a = factors, .info = info.address});
}

void matinv(const Call& call, Size n, Array a, Size lda, Array c, Size ldc, Array info, Size batch) {
  check_sizes({n, batch});
  require(n <= 32, "matinvBatched takes matrices of order 32 at most");
  const Matrix source = a.matrix(n, lda);
  const Matrix inverse = c.matrix(n, ldc);
  if (n == 0 || batch == 0) return;
  const Shape shape{n, n, batch, a.type};
  const uint64_t factor_bytes = n * n * batch * size_of(a.type);
  const Scratch scratch(call.stream(), factor_bytes + n * batch * sizeof(int));
  const Matrix factors = Array(reinterpret_cast<void*>(scratch.address()), a.type).matrix(n, n, n * n);
  const Array pivots(reinterpret_cast<const int*>(scratch.address() + factor_bytes));
  call.copy(shape, source, factors);
  factor_lu(call, shape, factors, pivots, info);
  invert_lu(call, shape, factors, pivots, inverse);
}

void geqrf(const Call& call, Size m, Size n, Array a, Size lda, Array tau, int* info, Size batch) {
  check_arguments(info, {{m >= 0, 1}, {n >= 0, 2}, {holds_rows(lda, m), 4}, {batch >= 0, 7}});
  call.submit(Factorization{
      .shape = {m, n, batch, a.type}, .kind = Kind::Qr, .a = a.matrix(m, lda), .scales = tau.vector(n, 1)});
}

void gels(const Call& call, Operation trans, Size m, Size n, Size nrhs, Array a, Size lda, Array c, Size ldc, int* info,
          Array device_info, Size batch) {
  check_arguments(info, {{static_cast<unsigned>(trans) <= CUBLAS_OP_C, 1},
                         {m >= 0, 2},
                         {n >= 0, 3},
                         {nrhs >= 0, 4},
                         {holds_rows(lda, m), 6},
                         {holds_rows(ldc, m), 8},
                         {batch >= 0, 11}});
  if (trans != CUBLAS_OP_N || m < n) {
    fail(Status::NotSupported, "cuBLAS: gelsBatched takes no transposed or underdetermined system");
  }
  const Matrix factors = a.matrix(m, lda);
  const Matrix sides = c.matrix(m, ldc);
  call.submit(Factorization{.shape = {m, n, batch, a.type},
                            .kind = Kind::Qr,
                            .a = factors,
                            .sides = sides,
                            .side_count = nrhs,
                            .info = device_info.address});
  solve_triangle(call, {n, nrhs, batch, a.type}, triangle(factors, CUBLAS_FILL_MODE_UPPER), sides);
}

}  // namespace heddle::blas
