// What libheddle.so asks of the plug-in that does linear algebra on the CPU device. The plug-in has no threads: it
// cuts an operation into tiles, and the device's workers run them.
#pragma once

#include "ops/portable/operations.h"

namespace heddle::ops {

struct CpuPlan {
  Tiling tiling;
  double tile_nanoseconds = 0;
};

template <typename Operation>
struct CpuRoutine {
  /// It may rewrite the operation into an equivalent one, and reads no device memory.
  CpuPlan (*plan)(Operation& operation, uint32_t workers);
  void (*run)(const Operation& operation, const Tile& tile, void* scratch);
};

struct CpuProvider : CpuRoutine<Product>,
                     CpuRoutine<Combination>,
                     CpuRoutine<Rotation>,
                     CpuRoutine<Reduction>,
                     CpuRoutine<Triangular>,
                     CpuRoutine<Factorization> {
  static constexpr const char* kFile = "libheddle_blas.so";
  static constexpr const char* kEntry = "heddle_open_cpu_provider";
  static constexpr uint64_t kScratchBytes = 8 << 20;
};

/// The plug-in's one export. It is called once.
extern "C" __attribute__((visibility("default"))) const CpuProvider* heddle_open_cpu_provider(bool avx512);

}  // namespace heddle::ops
