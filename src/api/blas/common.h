// What cuBLAS and cuBLASLt share: handles, status codes, versions, and their names for types and operands.
#pragma once

#include <cublasLt.h>

#include "api/common/entry.h"
#include "ops/linear_algebra.h"

namespace heddle::blas {

using namespace api;
using namespace ops;

inline constexpr cublasStatus_t kSuccess = CUBLAS_STATUS_SUCCESS;

/// The status for the exception being handled.
cublasStatus_t failure(const char* function) noexcept;

template <typename Body>
cublasStatus_t attempt(const Body& body, const char* function = __builtin_FUNCTION()) noexcept {
  try {
    body();
    return kSuccess;
  } catch (...) {
    return failure(function);
  }
}

const char* status_name(cublasStatus_t status);
const char* status_text(cublasStatus_t status);

struct Version {
  int major;
  int minor;
  int patch;
  size_t cudart;

  int number() const { return major * 10000 + minor * 100 + patch; }
  /// Throws InvalidValue.
  int property(libraryPropertyType which) const;
};
inline constexpr Version kVersion12{12, 9, 1, 12090};
inline constexpr Version kVersion13{CUBLAS_VER_MAJOR, CUBLAS_VER_MINOR, CUBLAS_VER_PATCH, 13000};

/// What a handle of either library names. Only the stream and the pointer mode change what a call does.
struct Instance {
  static constexpr runtime::HandleKind kKind = runtime::HandleKind::Blas;

  /// Starts the runtime, as a first call of cudart would.
  static runtime::Handle create();
  /// These two throw NotInitialized for anything but a live handle.
  static std::shared_ptr<Instance> get(const void* handle);
  static void destroy(const void* handle);

  std::atomic<cudaStream_t> stream{nullptr};
  std::atomic<cublasPointerMode_t> pointer_mode{CUBLAS_POINTER_MODE_HOST};
  std::atomic<cublasAtomicsMode_t> atomics_mode{CUBLAS_ATOMICS_NOT_ALLOWED};
  std::atomic<cublasMath_t> math_mode{CUBLAS_DEFAULT_MATH};
  std::atomic<cublasEmulationStrategy_t> emulation_strategy{CUBLAS_EMULATION_STRATEGY_DEFAULT};
  std::atomic<int> processor_target{0};
  std::atomic<int> environment_mode{0};
};

std::shared_ptr<runtime::Stream> stream_of(cudaStream_t stream);

/// Throws NotSupported.
Type type_of(cudaDataType type);

constexpr Type type_of(const float*) { return Type::F32; }
constexpr Type type_of(const double*) { return Type::F64; }
constexpr Type type_of(const cuComplex*) { return Type::C32; }
constexpr Type type_of(const cuDoubleComplex*) { return Type::C64; }
constexpr Type type_of(const __half*) { return Type::F16; }
constexpr Type type_of(const __nv_bfloat16*) { return Type::BF16; }
constexpr Type type_of(const int*) { return Type::I32; }
constexpr Type type_of(const int64_t*) { return Type::I64; }

/// A pointer argument with its type: to elements, or to a batch's array of pointers to them.
struct Array {
  template <typename T>
  Array(const T* elements) : Array(elements, type_of(elements)) {}
  template <typename T>
  Array(T* const* members) : Array(members, type_of(static_cast<const T*>(nullptr)), true) {}
  Array(const void* elements, cudaDataType type) : Array(elements, type_of(type)) {}
  Array(const void* const* members, cudaDataType type) : Array(members, type_of(type), true) {}
  Array(const void* pointer, Type type, bool indirect = false)
      : address(reinterpret_cast<uint64_t>(pointer)), type(type), indirect(indirect) {}

  /// Stored by columns, with this many rows. Throws InvalidValue if `leading` is too small for them.
  Matrix matrix(int64_t rows, int64_t leading, int64_t batch_stride = 0) const;
  /// A column. With a negative increment, its first element has the highest address.
  Matrix vector(int64_t length, int64_t increment, int64_t batch_stride = 0) const;
  /// One number, which is read now if it is the host's. Throws InvalidValue for a null pointer.
  Scale scale(bool on_device) const;

  uint64_t address;
  Type type;
  bool indirect;
};

/// Throws InvalidValue for an unknown operation.
Matrix applied(cublasOperation_t operation, const Matrix& matrix);
/// The stored matrix of which `operation` makes one of this size, with the operation applied.
Matrix operand(Array array, cublasOperation_t operation, int64_t rows, int64_t columns, int64_t leading,
               int64_t batch_stride = 0);

/// The type of alpha and beta for a product of such operands. Throws NotSupported unless cuBLAS offers the combination.
Type scale_type(cublasComputeType_t compute, Type a, Type b, Type c);
/// What a product with factors of this type is computed in. Halves add up as floats, which is only more exact.
inline Type arithmetic_of_scale(Type scale) { return scale == Type::F16 ? Type::F32 : scale; }

/// Throws InvalidValue if any is negative.
void check_sizes(std::initializer_list<int64_t> sizes);

}  // namespace heddle::blas
