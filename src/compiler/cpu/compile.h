#pragma once

#include "image/kernel.h"

namespace heddle::cpu {

/// Compiles one kernel to a shared object that follows image/cpu_abi.h. Throws Error.
image::CompiledKernel compile(const image::CompileRequest& request);

}  // namespace heddle::cpu
