// Parameter fields that leave much of a kernel dead in any one launch.
#pragma once

#include <span>
#include <vector>

#include "image/kernel.h"

namespace llvm {
class Function;
}  // namespace llvm

namespace heddle::ir {

/// In a kernel as it was lowered. None unless they can remove a good part of it together.
std::vector<image::Selector> find_selectors(llvm::Function& kernel);

/// Removes the branches that no launch within `assumptions` takes, from a kernel as it was lowered.
void apply_assumptions(llvm::Function& kernel, std::span<const image::Assumption> assumptions);

}  // namespace heddle::ir
