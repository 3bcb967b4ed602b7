// Linear algebra as stream work: in the device's provider if it has one, and otherwise as portable kernels. Operands
// are read when the stream gets there. Each call throws NotSupported for types that its arithmetic cannot access.
#pragma once

#include "ops/portable/operations.h"
#include "runtime/stream.h"

namespace heddle::ops {

void submit(runtime::Stream& stream, const Product& product);
void submit(runtime::Stream& stream, const Combination& combination);
void submit(runtime::Stream& stream, const Rotation& rotation);
/// An empty vector gives 0.
void submit(runtime::Stream& stream, Reduction reduction);
void submit(runtime::Stream& stream, const Triangular& triangular);
void submit(runtime::Stream& stream, const Factorization& factorization);

const char* name_of(Type type);
/// 0 for Bit and Ones.
uint32_t size_of(Type type);
/// The narrowest floating-point arithmetic that can access `element`.
Type arithmetic_for(Type element);

}  // namespace heddle::ops
