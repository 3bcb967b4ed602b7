// The matrix services. They are compiled for AVX2, FMA and F16C, without which there is no CPU device.
#pragma once

#include <cstdint>

#include "image/matrix.h"

namespace heddle::device::cpu {

/// Runs the common forms in SIMD, and hands the rest to multiply_elements().
void multiply_matrices(uint64_t operation, const uint32_t* inputs, uint32_t* outputs);

/// Runs any form, an element at a time. Both add the products to C in the order of k, so they give the same bits.
void multiply_elements(image::MatrixOperation op, const uint32_t* inputs, uint32_t* outputs);

void load_matrices(const uint8_t* shared, const uint32_t* rows, uint32_t count, uint32_t transpose, uint32_t* outputs);

}  // namespace heddle::device::cpu
