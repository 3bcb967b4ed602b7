// Handles, their settings, versions, and copies between the host and the device.

#include "api/cublas/routines.h"
#include "runtime/transfer.h"

namespace heddle::blas {
namespace {

cublasStatus_t get_version(const Version& version, int* number) {
  return attempt([&] { deref(number) = version.number(); });
}

cublasStatus_t get_property(const Version& version, libraryPropertyType which, int* value) {
  return attempt([&] { deref(value) = version.property(which); });
}

}  // namespace

void create(cublasHandle_t* handle) {
  cublasHandle_t& result = deref(handle);
  result = reinterpret_cast<cublasHandle_t>(Instance::create());
}

void set_stream(cublasHandle_t handle, cudaStream_t stream) { Instance::get(handle)->stream = stream; }

void set_math_mode(cublasHandle_t handle, cublasMath_t mode) {
  const auto instance = Instance::get(handle);
  constexpr unsigned kFlags = CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION | CUBLAS_FP64_EMULATED_FIXEDPOINT_MATH;
  require((mode & ~kFlags) <= CUBLAS_FP32_EMULATED_BF16X9_MATH, "unknown math mode");
  instance->math_mode = mode;
}

void set_workspace(cublasHandle_t handle, void* workspace, size_t /*bytes*/) {
  Instance::get(handle);
  require(reinterpret_cast<uintptr_t>(workspace) % 256 == 0, "a workspace must be aligned to 256 bytes");
}

void copy_vector(Size n, Size element_bytes, const void* x, Size incx, void* y, Size incy,
                 std::optional<cudaStream_t> stream) {
  copy_matrix(1, n, element_bytes, x, incx, y, incy, stream);
}

void copy_matrix(Size rows, Size columns, Size element_bytes, const void* a, Size lda, void* b, Size ldb,
                 std::optional<cudaStream_t> stream) {
  check_sizes({rows, columns});
  require(element_bytes > 0 && lda > 0 && ldb > 0, "the size of an element and the strides must be positive");
  const auto bytes = [&](Size elements) { return runtime::checked_offset(elements, element_bytes); };
  runtime::copy(*stream_of(stream.value_or(nullptr)), {{reinterpret_cast<uint64_t>(b), bytes(ldb)}},
                {{reinterpret_cast<uint64_t>(a), bytes(lda)}}, {bytes(rows), static_cast<uint64_t>(columns)},
                stream ? runtime::Ordering::Asynchronous : runtime::Ordering::Synchronous);
}

HEDDLE_API cublasStatus_t heddle_cublasGetVersion_v2(cublasHandle_t /*handle*/, int* number) {
  return get_version(kVersion13, number);
}

HEDDLE_API cublasStatus_t heddle_v12_cublasGetVersion_v2(cublasHandle_t /*handle*/, int* number) {
  return get_version(kVersion12, number);
}

HEDDLE_API cublasStatus_t heddle_cublasGetProperty(libraryPropertyType which, int* value) {
  return get_property(kVersion13, which, value);
}

HEDDLE_API cublasStatus_t heddle_v12_cublasGetProperty(libraryPropertyType which, int* value) {
  return get_property(kVersion12, which, value);
}

HEDDLE_API size_t heddle_cublasGetCudartVersion() { return kVersion13.cudart; }
HEDDLE_API size_t heddle_v12_cublasGetCudartVersion() { return kVersion12.cudart; }
HEDDLE_API const char* heddle_cublasGetStatusName(cublasStatus_t status) { return status_name(status); }
HEDDLE_API const char* heddle_cublasGetStatusString(cublasStatus_t status) { return status_text(status); }

/// No header declares it. cuSOLVER calls it on its own handles.
HEDDLE_API cublasStatus_t heddle_cublasSetEnvironmentMode(cublasHandle_t handle, int mode) {
  return attempt([&] { Instance::get(handle)->environment_mode = mode; });
}

}  // namespace heddle::blas
