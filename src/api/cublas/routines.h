// The routines behind the entry points of bindings.txt. Each serves all element types and both widths of integer, and
// has cuBLAS's parameters under cuBLAS's names.
#pragma once

#include <optional>

#include "api/cublas/call.h"

namespace heddle::blas {

using Size = int64_t;
/// The execution type that an Ex form adds.
using Execution = std::optional<cudaDataType>;

// handle.cpp

void create(cublasHandle_t* handle);
void set_stream(cublasHandle_t handle, cudaStream_t stream);
void set_math_mode(cublasHandle_t handle, cublasMath_t mode);
void set_workspace(cublasHandle_t handle, void* workspace, size_t bytes);
/// With no stream, these wait for the copy.
void copy_vector(Size n, Size element_bytes, const void* x, Size incx, void* y, Size incy,
                 std::optional<cudaStream_t> stream = {});
void copy_matrix(Size rows, Size columns, Size element_bytes, const void* a, Size lda, void* b, Size ldb,
                 std::optional<cudaStream_t> stream = {});

template <typename T>
void set_setting(std::atomic<T> Instance::* setting, T highest, cublasHandle_t handle, T value) {
  const auto instance = Instance::get(handle);
  require(static_cast<unsigned>(value) <= static_cast<unsigned>(highest), "the setting has no such value");
  (*instance).*setting = value;
}

template <typename T>
void get_setting(std::atomic<T> Instance::* setting, cublasHandle_t handle, T* value) {
  const T current = (*Instance::get(handle)).*setting;
  deref(value) = current;
}

// level1.cpp

void dot(bool conjugate, const Call& call, Size n, Array x, Size incx, Array y, Size incy, Array result,
         Execution execution = {});
void measure(Reduction::Kind kind, const Call& call, Size n, Array x, Size incx, Array result,
             Execution execution = {});
void scal(const Call& call, Size n, Array alpha, Array x, Size incx, Execution execution = {});
void axpy(const Call& call, Size n, Array alpha, Array x, Size incx, Array y, Size incy, Execution execution = {});
void copy(const Call& call, Size n, Array x, Size incx, Array y, Size incy);
void swap(const Call& call, Size n, Array x, Size incx, Array y, Size incy);
void rot(const Call& call, Size n, Array x, Size incx, Array y, Size incy, Array c, Array s, Execution execution = {});
void rot_ex(const Call& call, Size n, Array x, Size incx, Array y, Size incy, const void* c, Array s,
            Execution execution);
void rotm(const Call& call, Size n, Array x, Size incx, Array y, Size incy, Array param, Execution execution = {});

// givens.cpp

void rotg(const Call& call, Array a, Array b, Array c, Array s);
void rotmg(const Call& call, Array d1, Array d2, Array x1, Array y1, Array param);

// level2.cpp

void gemv(const Call& call, Operation trans, Size m, Size n, Array alpha, Array a, Size lda, Array x, Size incx,
          Array beta, Array y, Size incy, Size batch = 1);
void gemv_strided(const Call& call, Operation trans, Size m, Size n, Array alpha, Array a, Size lda, Size stride_a,
                  Array x, Size incx, Size stride_x, Array beta, Array y, Size incy, Size stride_y, Size batch);
void gbmv(const Call& call, Operation trans, Size m, Size n, Size kl, Size ku, Array alpha, Array a, Size lda, Array x,
          Size incx, Array beta, Array y, Size incy);
void symv(Mirror mirror, const Call& call, Fill uplo, Size n, Array alpha, Array a, Size lda, Array x, Size incx,
          Array beta, Array y, Size incy);
void sbmv(Mirror mirror, const Call& call, Fill uplo, Size n, Size k, Array alpha, Array a, Size lda, Array x,
          Size incx, Array beta, Array y, Size incy);
void spmv(Mirror mirror, const Call& call, Fill uplo, Size n, Array alpha, Array a, Array x, Size incx, Array beta,
          Array y, Size incy);
void trsv(bool solve, const Call& call, Fill uplo, Operation trans, Diagonal diag, Size n, Array a, Size lda, Array x,
          Size incx);
void tbsv(bool solve, const Call& call, Fill uplo, Operation trans, Diagonal diag, Size n, Size k, Array a, Size lda,
          Array x, Size incx);
void tpsv(bool solve, const Call& call, Fill uplo, Operation trans, Diagonal diag, Size n, Array a, Array x, Size incx);
void ger(Operation of_y, const Call& call, Size m, Size n, Array alpha, Array x, Size incx, Array y, Size incy, Array a,
         Size lda);
/// With no `lda`, these two update a packed matrix.
void syr(Mirror mirror, const Call& call, Fill uplo, Size n, Array alpha, Array x, Size incx, Array a,
         std::optional<Size> lda = {});
void syr2(Mirror mirror, const Call& call, Fill uplo, Size n, Array alpha, Array x, Size incx, Array y, Size incy,
          Array a, std::optional<Size> lda = {});
void tpttr(const Call& call, Fill uplo, Size n, Array ap, Array a, Size lda);
void trttp(const Call& call, Fill uplo, Size n, Array a, Size lda, Array ap);

// level3.cpp

void gemm(const Call& call, Operation transa, Operation transb, Size m, Size n, Size k, Array alpha, Array a, Size lda,
          Array b, Size ldb, Array beta, Array c, Size ldc, Size batch = 1);
void gemm_strided(const Call& call, Operation transa, Operation transb, Size m, Size n, Size k, Array alpha, Array a,
                  Size lda, Size stride_a, Array b, Size ldb, Size stride_b, Array beta, Array c, Size ldc,
                  Size stride_c, Size batch);
void gemm_ex(const Call& call, Operation transa, Operation transb, Size m, Size n, Size k, const void* alpha, Array a,
             Size lda, Array b, Size ldb, const void* beta, Array c, Size ldc, cublasComputeType_t compute,
             cublasGemmAlgo_t algorithm);
void gemm_ex(const Call& call, Operation transa, Operation transb, Size m, Size n, Size k, const void* alpha, Array a,
             Size lda, Array b, Size ldb, const void* beta, Array c, Size ldc, Size batch, cublasComputeType_t compute,
             cublasGemmAlgo_t algorithm);
void gemm_strided_ex(const Call& call, Operation transa, Operation transb, Size m, Size n, Size k, const void* alpha,
                     Array a, Size lda, Size stride_a, Array b, Size ldb, Size stride_b, const void* beta, Array c,
                     Size ldc, Size stride_c, Size batch, cublasComputeType_t compute, cublasGemmAlgo_t algorithm);
void symm(Mirror mirror, const Call& call, Side side, Fill uplo, Size m, Size n, Array alpha, Array a, Size lda,
          Array b, Size ldb, Array beta, Array c, Size ldc);
void syrk(Mirror mirror, const Call& call, Fill uplo, Operation trans, Size n, Size k, Array alpha, Array a, Size lda,
          Array beta, Array c, Size ldc);
void syr2k(Mirror mirror, bool both, const Call& call, Fill uplo, Operation trans, Size n, Size k, Array alpha, Array a,
           Size lda, Array b, Size ldb, Array beta, Array c, Size ldc);
void trsm(const Call& call, Side side, Fill uplo, Operation trans, Diagonal diag, Size m, Size n, Array alpha, Array a,
          Size lda, Array b, Size ldb, Size batch = 1);
void trmm(const Call& call, Side side, Fill uplo, Operation trans, Diagonal diag, Size m, Size n, Array alpha, Array a,
          Size lda, Array b, Size ldb, Array c, Size ldc);
void geam(const Call& call, Operation transa, Operation transb, Size m, Size n, Array alpha, Array a, Size lda,
          Array beta, Array b, Size ldb, Array c, Size ldc);
void dgmm(const Call& call, Side side, Size m, Size n, Array a, Size lda, Array x, Size incx, Array c, Size ldc);

template <typename Int>
void gemm_grouped(const Call& call, const Operation* transa, const Operation* transb, const Int* m, const Int* n,
                  const Int* k, Array alpha, Array a, const Int* lda, Array b, const Int* ldb, Array beta, Array c,
                  const Int* ldc, Int groups, const Int* group_size) {
  check_sizes({groups});
  if (call.scalars_on_device()) fail(Status::NotSupported, "cuBLAS: a grouped product needs the host pointer mode");
  require(groups == 0 || (transa && transb && m && n && k && lda && ldb && ldc && group_size), "an array is null");
  for (Int g = 0; g < groups; ++g) {
    gemm(call, transa[g], transb[g], m[g], n[g], k[g], alpha, a, lda[g], b, ldb[g], beta, c, ldc[g], group_size[g]);
    for (Array* scalars : {&alpha, &beta}) scalars->address += size_of(scalars->type);
    for (Array* members : {&a, &b, &c}) members->address += group_size[g] * sizeof(void*);
  }
}

template <typename Int>
void gemm_grouped_ex(const Call& call, const Operation* transa, const Operation* transb, const Int* m, const Int* n,
                     const Int* k, const void* alpha, Array a, const Int* lda, Array b, const Int* ldb,
                     const void* beta, Array c, const Int* ldc, Int groups, const Int* group_size,
                     cublasComputeType_t compute) {
  const Type scale = scale_type(compute, a.type, b.type, c.type);
  gemm_grouped(call, transa, transb, m, n, k, {alpha, scale}, a, lda, b, ldb, {beta, scale}, c, ldc, groups,
               group_size);
}

// solvers.cpp

void getrf(const Call& call, Size n, Array a, Size lda, Array pivots, Array info, Size batch);
void getrs(const Call& call, Operation trans, Size n, Size nrhs, Array a, Size lda, Array pivots, Array b, Size ldb,
           int* info, Size batch);
void getri(const Call& call, Size n, Array a, Size lda, Array pivots, Array c, Size ldc, Array info, Size batch);
void matinv(const Call& call, Size n, Array a, Size lda, Array c, Size ldc, Array info, Size batch);
void geqrf(const Call& call, Size m, Size n, Array a, Size lda, Array tau, int* info, Size batch);
void gels(const Call& call, Operation trans, Size m, Size n, Size nrhs, Array a, Size lda, Array c, Size ldc, int* info,
          Array device_info, Size batch);

}  // namespace heddle::blas
