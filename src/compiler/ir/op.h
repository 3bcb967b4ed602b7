// The constants of kernel IR, for code that needs no LLVM header. See intrinsics.h.
#pragma once

#include <cstdint>

namespace heddle::ir {

inline constexpr unsigned kWarpSize = 32;

enum AddressSpace : unsigned {
  kGeneric = 0,
  kGlobal = 1,
  kShared = 3,
  kConstant = 4,  ///< Constant variables and kernel parameters, by their generic address. Never written by a kernel.
  kLocal = 5,
};

enum class Rounding : uint32_t { Down = 1, Up = 2, Zero = 3 };
enum class Reduction : uint32_t { Add, MinSigned, MaxSigned, MinUnsigned, MaxUnsigned, And, Or, Xor };

enum class Op : uint8_t {
#define HEDDLE_INTRINSIC(id, name, effect, signature) id,
#include "compiler/ir/intrinsics.def"
#undef HEDDLE_INTRINSIC
};

}  // namespace heddle::ir
