#pragma once

namespace llvm {
class Function;
}  // namespace llvm

namespace heddle::ir::lower {

/// Turns generic loads and stores at a fixed distance from a converted local or shared address into accesses of that
/// space. Debug builds address their frames so, and inlining uncovers more.
void infer_spaces(llvm::Function& kernel);

}  // namespace heddle::ir::lower
