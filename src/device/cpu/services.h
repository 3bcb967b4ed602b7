#pragma once

#include "image/cpu_abi.h"

namespace heddle::device::cpu {

/// The routines that kernels call. Each expects its CpuBlock to be a Workspace, on a worker.
extern const image::CpuServices kServices;

}  // namespace heddle::device::cpu
