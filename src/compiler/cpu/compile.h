#pragma once

#include "image/protocol.h"

namespace heddle::cpu {

/// Begins to compile one kernel to a shared object that follows image/cpu_abi.h. Both halves throw Error.
image::Lowered lower(const image::CompileRequest& request);

}  // namespace heddle::cpu
