#pragma once

#include "image/kernel.h"

namespace llvm {
class Function;
class Module;
}  // namespace llvm

namespace heddle::ir {

struct Kernel {
  llvm::Function* function = nullptr;
  image::KernelInfo info;
};

/// Parses `source` and builds its kernel in the empty `module`, as the kernel IR that intrinsics.h describes.
/// Throws InvalidPtx for malformed PTX and NotSupported for an instruction that Heddle lacks, naming line and
/// instruction.
Kernel lower_kernel(const image::KernelSource& source, llvm::Module& module);

}  // namespace heddle::ir
