// The routines behind the entry points of bindings.txt.
#pragma once

#include "api/cublaslt/descriptors.h"

namespace heddle::blas::lt {

template <typename Opaque, typename... Arguments>
void initialize(Opaque* descriptor, size_t bytes, Arguments... arguments) {
  if (bytes < sizeof(Contents<Opaque>)) fail(Status::OutOfMemory, "a descriptor does not fit {} bytes", bytes);
  open(descriptor) = {arguments...};
}

template <typename Opaque, typename... Arguments>
void create(Opaque** descriptor, Arguments... arguments) {
  Opaque*& result = deref(descriptor);
  result = new Opaque{};
  initialize(result, sizeof(Opaque), arguments...);
}

void destroy(auto* descriptor) { delete descriptor; }

void set_attribute(auto* descriptor, int attribute, const void* buffer, size_t bytes) {
  write_field(field(open(descriptor), attribute), buffer, bytes);
}

void get_attribute(const auto* descriptor, int attribute, void* buffer, size_t bytes, size_t* written) {
  read_field(field(open(descriptor), attribute), buffer, bytes, written);
}

using LayoutHandle = cublasLtMatrixLayout_t;

// library.cpp

void create_handle(cublasLtHandle_t* handle);

// matmul.cpp

void matmul(cublasLtHandle_t handle, cublasLtMatmulDesc_t operation, const void* alpha, const void* a,
            LayoutHandle a_layout, const void* b, LayoutHandle b_layout, const void* beta, const void* c,
            LayoutHandle c_layout, void* d, LayoutHandle d_layout, const cublasLtMatmulAlgo_t* algorithm,
            void* workspace, size_t workspace_bytes, cudaStream_t stream);
void transform(cublasLtHandle_t handle, cublasLtMatrixTransformDesc_t operation, const void* alpha, const void* a,
               LayoutHandle a_layout, const void* beta, const void* b, LayoutHandle b_layout, void* c,
               LayoutHandle c_layout, cudaStream_t stream);
void get_heuristic(cublasLtHandle_t handle, cublasLtMatmulDesc_t operation, LayoutHandle a, LayoutHandle b,
                   LayoutHandle c, LayoutHandle d, cublasLtMatmulPreference_t preference, int wanted,
                   cublasLtMatmulHeuristicResult_t* results, int* count);
void check_algorithm(cublasLtHandle_t handle, cublasLtMatmulDesc_t operation, LayoutHandle a, LayoutHandle b,
                     LayoutHandle c, LayoutHandle d, const cublasLtMatmulAlgo_t* algorithm,
                     cublasLtMatmulHeuristicResult_t* result);
void get_algorithm_ids(cublasLtHandle_t handle, cublasComputeType_t compute, cudaDataType scale, cudaDataType a,
                       cudaDataType b, cudaDataType c, cudaDataType d, int wanted, int* ids, int* count);
void initialize_algorithm(cublasLtHandle_t handle, cublasComputeType_t compute, cudaDataType scale, cudaDataType a,
                          cudaDataType b, cudaDataType c, cudaDataType d, int id, cublasLtMatmulAlgo_t* algorithm);

}  // namespace heddle::blas::lt
