#pragma once

namespace llvm {
class Function;
}  // namespace llvm

namespace heddle::cpu {

/// Replaces the Exp2, Log2, Sin, Cos and Tanh intrinsics with branch-free scalar IR. The calls stay, as dead code.
void expand_math(llvm::Function& function);

}  // namespace heddle::cpu
