#include "api/cublaslt/descriptors.h"

#include <cstring>

namespace heddle::blas::lt {
namespace {

template <typename T>
Field bytes_of(T& member) {
  return {reinterpret_cast<std::byte*>(&member), sizeof(T)};
}

[[noreturn]] void fail_attribute(int attribute) { fail(Status::InvalidValue, "unknown attribute {}", attribute); }

void check_buffer(Field field, const void* buffer, size_t bytes) {
  require(buffer != nullptr, "the buffer of an attribute is null");
  if (bytes != field.size()) fail(Status::InvalidValue, "the attribute has {} bytes, not {}", field.size(), bytes);
}

}  // namespace

Field field(Layout& layout, int attribute) {
  switch (attribute) {
    case CUBLASLT_MATRIX_LAYOUT_TYPE: return bytes_of(layout.type);
    case CUBLASLT_MATRIX_LAYOUT_ORDER: return bytes_of(layout.order);
    case CUBLASLT_MATRIX_LAYOUT_ROWS: return bytes_of(layout.rows);
    case CUBLASLT_MATRIX_LAYOUT_COLS: return bytes_of(layout.columns);
    case CUBLASLT_MATRIX_LAYOUT_LD: return bytes_of(layout.leading);
    case CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT: return bytes_of(layout.batch);
    case CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET: return bytes_of(layout.batch_stride);
    case CUBLASLT_MATRIX_LAYOUT_PLANE_OFFSET: return bytes_of(layout.plane_offset);
    case CUBLASLT_MATRIX_LAYOUT_BATCH_MODE: return bytes_of(layout.batch_mode);
    default: fail_attribute(attribute);
  }
}

Field field(Matmul& matmul, int attribute) {
  switch (attribute) {
    case CUBLASLT_MATMUL_DESC_COMPUTE_TYPE: return bytes_of(matmul.compute);
    case CUBLASLT_MATMUL_DESC_SCALE_TYPE: return bytes_of(matmul.scale_type);
    case CUBLASLT_MATMUL_DESC_POINTER_MODE: return bytes_of(matmul.pointer_mode);
    case CUBLASLT_MATMUL_DESC_TRANSA: return bytes_of(matmul.of_a);
    case CUBLASLT_MATMUL_DESC_TRANSB: return bytes_of(matmul.of_b);
    case CUBLASLT_MATMUL_DESC_TRANSC: return bytes_of(matmul.of_c);
    case CUBLASLT_MATMUL_DESC_FILL_MODE: return bytes_of(matmul.fill);
    case CUBLASLT_MATMUL_DESC_EPILOGUE: return bytes_of(matmul.epilogue);
    case CUBLASLT_MATMUL_DESC_BIAS_POINTER: return bytes_of(matmul.bias);
    case CUBLASLT_MATMUL_DESC_BIAS_BATCH_STRIDE: return bytes_of(matmul.bias_batch_stride);
    case CUBLASLT_MATMUL_DESC_BIAS_DATA_TYPE: return bytes_of(matmul.bias_type);
    case CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_POINTER: return bytes_of(matmul.auxiliary);
    case CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_LD: return bytes_of(matmul.auxiliary_leading);
    case CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_BATCH_STRIDE: return bytes_of(matmul.auxiliary_batch_stride);
    case CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_DATA_TYPE: return bytes_of(matmul.auxiliary_type);
    case CUBLASLT_MATMUL_DESC_ALPHA_VECTOR_BATCH_STRIDE: return bytes_of(matmul.alpha_batch_stride);
    case CUBLASLT_MATMUL_DESC_SM_COUNT_TARGET: return bytes_of(matmul.processor_target);
    case CUBLASLT_MATMUL_DESC_FAST_ACCUM: return bytes_of(matmul.fast_accumulation);
    case CUBLASLT_MATMUL_DESC_EMULATION_DESCRIPTOR: return bytes_of(matmul.emulation);
    case CUBLASLT_MATMUL_DESC_A_SCALE_POINTER: return bytes_of(matmul.scaling[0]);
    case CUBLASLT_MATMUL_DESC_B_SCALE_POINTER: return bytes_of(matmul.scaling[1]);
    case CUBLASLT_MATMUL_DESC_C_SCALE_POINTER: return bytes_of(matmul.scaling[2]);
    case CUBLASLT_MATMUL_DESC_D_SCALE_POINTER: return bytes_of(matmul.scaling[3]);
    case CUBLASLT_MATMUL_DESC_AMAX_D_POINTER: return bytes_of(matmul.scaling[4]);
    case CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_SCALE_POINTER: return bytes_of(matmul.scaling[5]);
    case CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_AMAX_POINTER: return bytes_of(matmul.scaling[6]);
    case CUBLASLT_MATMUL_DESC_D_OUT_SCALE_POINTER: return bytes_of(matmul.scaling[7]);
    case CUBLASLT_MATMUL_DESC_A_SCALE_MODE: return bytes_of(matmul.scaling_modes[0]);
    case CUBLASLT_MATMUL_DESC_B_SCALE_MODE: return bytes_of(matmul.scaling_modes[1]);
    case CUBLASLT_MATMUL_DESC_C_SCALE_MODE: return bytes_of(matmul.scaling_modes[2]);
    case CUBLASLT_MATMUL_DESC_D_SCALE_MODE: return bytes_of(matmul.scaling_modes[3]);
    case CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_SCALE_MODE: return bytes_of(matmul.scaling_modes[4]);
    case CUBLASLT_MATMUL_DESC_D_OUT_SCALE_MODE: return bytes_of(matmul.scaling_modes[5]);
    default: fail_attribute(attribute);
  }
}

Field field(Transform& transform, int attribute) {
  switch (attribute) {
    case CUBLASLT_MATRIX_TRANSFORM_DESC_SCALE_TYPE: return bytes_of(transform.scale_type);
    case CUBLASLT_MATRIX_TRANSFORM_DESC_POINTER_MODE: return bytes_of(transform.pointer_mode);
    case CUBLASLT_MATRIX_TRANSFORM_DESC_TRANSA: return bytes_of(transform.of_a);
    case CUBLASLT_MATRIX_TRANSFORM_DESC_TRANSB: return bytes_of(transform.of_b);
    default: fail_attribute(attribute);
  }
}

Field field(Preference& preference, int attribute) {
  switch (attribute) {
    case CUBLASLT_MATMUL_PREF_SEARCH_MODE: return bytes_of(preference.search_mode);
    case CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES: return bytes_of(preference.workspace_bytes);
    case CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK: return bytes_of(preference.reduction_schemes);
    case CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES: return bytes_of(preference.alignments[0]);
    case CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES: return bytes_of(preference.alignments[1]);
    case CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES: return bytes_of(preference.alignments[2]);
    case CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES: return bytes_of(preference.alignments[3]);
    case CUBLASLT_MATMUL_PREF_MAX_WAVES_COUNT: return bytes_of(preference.waves);
    case CUBLASLT_MATMUL_PREF_IMPL_MASK: return bytes_of(preference.implementations);
    default: fail_attribute(attribute);
  }
}

Field field(Algorithm& algorithm, int attribute) {
  switch (attribute) {
    case CUBLASLT_ALGO_CONFIG_ID: return bytes_of(algorithm.id);
    case CUBLASLT_ALGO_CONFIG_TILE_ID: return bytes_of(algorithm.tile);
    case CUBLASLT_ALGO_CONFIG_SPLITK_NUM: return bytes_of(algorithm.splits);
    case CUBLASLT_ALGO_CONFIG_REDUCTION_SCHEME: return bytes_of(algorithm.reduction_scheme);
    case CUBLASLT_ALGO_CONFIG_CTA_SWIZZLING: return bytes_of(algorithm.swizzling);
    case CUBLASLT_ALGO_CONFIG_CUSTOM_OPTION: return bytes_of(algorithm.custom_option);
    case CUBLASLT_ALGO_CONFIG_STAGES_ID: return bytes_of(algorithm.stages);
    case CUBLASLT_ALGO_CONFIG_INNER_SHAPE_ID: return bytes_of(algorithm.inner_shape);
    case CUBLASLT_ALGO_CONFIG_CLUSTER_SHAPE_ID: return bytes_of(algorithm.cluster_shape);
    default: fail_attribute(attribute);
  }
}

void write_field(Field field, const void* buffer, size_t bytes) {
  check_buffer(field, buffer, bytes);
  std::memcpy(field.data(), buffer, bytes);
}

void read_field(Field field, void* buffer, size_t bytes, size_t* written) {
  if (bytes == 0) {
    deref(written) = field.size();
    return;
  }
  check_buffer(field, buffer, bytes);
  std::memcpy(buffer, field.data(), bytes);
  set_optional(written, bytes);
}

}  // namespace heddle::blas::lt
