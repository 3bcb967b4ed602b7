// cuBLASLt's descriptors. A program may hold one in its own memory, so each is plain data within the size of the
// header's opaque structure.
#pragma once

#include <span>

#include "api/blas/common.h"

namespace heddle::blas::lt {

struct Layout {
  cudaDataType type;
  uint64_t rows;
  uint64_t columns;
  int64_t leading;
  int64_t batch_stride = 0;
  int64_t plane_offset = 0;
  cublasLtOrder_t order = CUBLASLT_ORDER_COL;
  int32_t batch = 1;
  cublasLtBatchMode_t batch_mode = CUBLASLT_BATCH_MODE_STRIDED;
};

struct Matmul {
  static constexpr int32_t kDefaultType = -1;

  cublasComputeType_t compute;
  cudaDataType scale_type;
  cublasLtPointerMode_t pointer_mode = CUBLASLT_POINTER_MODE_HOST;
  cublasOperation_t of_a = CUBLAS_OP_N;
  cublasOperation_t of_b = CUBLAS_OP_N;
  cublasOperation_t of_c = CUBLAS_OP_N;
  cublasFillMode_t fill = CUBLAS_FILL_MODE_FULL;
  uint32_t epilogue = CUBLASLT_EPILOGUE_DEFAULT;
  void* bias = nullptr;
  int64_t bias_batch_stride = 0;
  void* auxiliary = nullptr;
  int64_t auxiliary_leading = 0;
  int64_t auxiliary_batch_stride = 0;
  int64_t alpha_batch_stride = 0;
  int32_t bias_type = kDefaultType;
  int32_t auxiliary_type = kDefaultType;

  /// For 8-bit floats and narrower, which a device of our capability lacks.
  void* scaling[8]{};
  int32_t scaling_modes[6]{};

  // These are only read back.
  void* emulation = nullptr;
  int32_t processor_target = 0;
  int8_t fast_accumulation = 0;
};

struct Transform {
  cudaDataType scale_type;
  cublasLtPointerMode_t pointer_mode = CUBLASLT_POINTER_MODE_HOST;
  cublasOperation_t of_a = CUBLAS_OP_N;
  cublasOperation_t of_b = CUBLAS_OP_N;
};

/// Our one algorithm suits every preference, so these are only read back.
struct Preference {
  uint64_t workspace_bytes = 0;
  uint64_t implementations = UINT64_MAX;
  uint32_t search_mode = CUBLASLT_SEARCH_BEST_FIT;
  uint32_t reduction_schemes = CUBLASLT_REDUCTION_SCHEME_MASK;
  uint32_t alignments[4]{256, 256, 256, 256};
  float waves = 0;
};

/// Its settings are only read back, too.
struct Algorithm {
  int32_t id = 0;
  uint32_t tile = 0;
  int32_t splits = 1;
  uint32_t reduction_scheme = 0;
  uint32_t swizzling = 0;
  uint32_t custom_option = 0;
  uint32_t stages = 0;
  uint16_t inner_shape = 0;
  uint16_t cluster_shape = 0;
};

/// These name the contents of each opaque structure, and are never called.
Layout contents_of(const cublasLtMatrixLayoutOpaque_t&);
Matmul contents_of(const cublasLtMatmulDescOpaque_t&);
Transform contents_of(const cublasLtMatrixTransformDescOpaque_t&);
Preference contents_of(const cublasLtMatmulPreferenceOpaque_t&);
Algorithm contents_of(const cublasLtMatmulAlgo_t&);

template <typename Opaque>
using Contents = decltype(contents_of(std::declval<Opaque>()));

/// Throws InvalidValue for a null pointer.
template <typename Opaque>
Contents<Opaque>& open(const Opaque* descriptor) {
  static_assert(sizeof(Contents<Opaque>) <= sizeof(Opaque));
  return deref(reinterpret_cast<Contents<Opaque>*>(const_cast<Opaque*>(descriptor)));
}

using Field = std::span<std::byte>;

/// Where an attribute is kept. These throw InvalidValue for an unknown one.
Field field(Layout& layout, int attribute);
Field field(Matmul& matmul, int attribute);
Field field(Transform& transform, int attribute);
Field field(Preference& preference, int attribute);
Field field(Algorithm& algorithm, int attribute);

void write_field(Field field, const void* buffer, size_t bytes);
/// With `bytes` of 0, it only gives the size.
void read_field(Field field, void* buffer, size_t bytes, size_t* written);

}  // namespace heddle::blas::lt
