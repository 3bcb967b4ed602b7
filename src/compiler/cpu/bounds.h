// Bounds of values that are a base plus offsets, found with scalar code.
#pragma once

#include "compiler/cpu/warp.h"

namespace heddle::cpu {

/// Whether `base + offset` stays within `bits` bits, for 0 and for each of the offsets.
llvm::Value* stays_within(Builder& b, llvm::Value* base, const ir::Offsets& offsets, unsigned bits, bool is_signed);

/// The bits of a comparison between such a value and a uniform one, or null where a vector comparison is better.
llvm::Value* emit_index_comparison(Warp& warp, llvm::Instruction& instruction);

}  // namespace heddle::cpu
