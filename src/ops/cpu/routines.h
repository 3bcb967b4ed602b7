// The provider's routines, and how they choose their tiles.
#pragma once

#include "ops/cpu_provider.h"

namespace heddle::ops::cpu {

CpuPlan plan(Product& product, uint32_t workers);
void run(const Product& product, const Tile& tile, void* scratch);
CpuPlan plan(Combination& combination, uint32_t workers);
void run(const Combination& combination, const Tile& tile, void* scratch);

/// Rough times in nanoseconds, for a core with AVX2. Only their proportions steer the choice.
struct Costs {
  double element = 0;  ///< For each element of a tile.
  double row = 0;      ///< For each row and each column of a tile: the work that smaller tiles repeat.
  double column = 0;
  bool whole_columns = false;  ///< A tile needs all rows.
};

/// Halves tiles for as long as that lets the workers finish sooner.
CpuPlan choose_tiling(const Shape& shape, const Costs& costs, uint32_t workers);

/// Of one multiplication and addition at full speed.
inline double term_nanoseconds(Type type) {
  return type == Type::C64 ? 0.64 : type == Type::C32 ? 0.32 : type == Type::F64 ? 0.16 : 0.08;
}

}  // namespace heddle::ops::cpu
