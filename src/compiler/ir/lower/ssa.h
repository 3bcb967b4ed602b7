#pragma once

namespace llvm {
class Function;
}  // namespace llvm

namespace heddle::ir::lower {

/// Drops unreachable blocks, and turns the allocas, which start at zero, into SSA values.
void promote_slots(llvm::Function& function);

/// Turns integer phis that mostly carry floats into float phis. Newer PTX declares every register `.b32` or `.b64`.
void retype_float_phis(llvm::Function& function);

}  // namespace heddle::ir::lower
