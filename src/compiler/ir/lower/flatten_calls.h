#pragma once

#include <cstdint>
#include <unordered_map>

#include "image/kernel.h"

namespace llvm {
class Function;
}  // namespace llvm

namespace heddle::ir::lower {

/// The bytes of each lowered function's own frame.
using FrameSizes = std::unordered_map<llvm::Function*, uint32_t>;

/// Merges all functions into the kernel, by inlining them or as subroutines, and resolves the placeholders of
/// builder.h. Reads `static_shared_bytes` of `info`, and sets `local_bytes` and `uses_stack`.
void flatten_calls(llvm::Function& kernel, const FrameSizes& frames, image::KernelInfo& info);

}  // namespace heddle::ir::lower
