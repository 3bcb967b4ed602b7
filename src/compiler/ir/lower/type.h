// PTX's types.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "compiler/ir/expr.h"
#include "compiler/ptx/ast.h"

namespace heddle::ir::lower {

struct Type {
  enum class Kind : uint8_t { Pred, Bits, Unsigned, Signed, Float, BFloat, Tf32, E4m3, E5m2, E2m3, E3m2, E2m1, Ue8m0 };
  Kind kind = Kind::Bits;
  uint8_t bits = 0;   ///< The room that one lane takes.
  uint8_t lanes = 1;  ///< 2 for packed types, such as `.f16x2`.

  bool operator==(const Type&) const = default;
  unsigned width() const { return bits * lanes; }
  unsigned bytes() const { return (width() + 7) / 8; }
  bool is_signed() const { return kind == Kind::Signed; }
  bool is_float() const { return kind >= Kind::Float; }
  bool is_half() const { return is_float() && bits == 16; }  ///< f16 or bf16, packed or not.
  Type lane() const { return {kind, bits}; }
  Type doubled() const { return {kind, static_cast<uint8_t>(2 * bits)}; }
  /// Only `.f32` and `.f64` are floats in kernel IR. All else is held in integers.
  Scalar scalar() const;
};

inline constexpr Type kPred{Type::Kind::Pred, 1};
inline constexpr Type kB32{Type::Kind::Bits, 32};
inline constexpr Type kB64{Type::Kind::Bits, 64};
inline constexpr Type kB128{Type::Kind::Bits, 128};
inline constexpr Type kF32{Type::Kind::Float, 32};
inline constexpr Type kF64{Type::Kind::Float, 64};

inline Type bits_type(unsigned width) { return {Type::Kind::Bits, static_cast<uint8_t>(width)}; }

std::optional<Type> parse_type(std::string_view name);

/// Throws for a variable of an opaque type.
Type type_of(const ptx::Variable& variable);

inline uint64_t align_up(uint64_t value, uint64_t alignment) { return (value + alignment - 1) / alignment * alignment; }

/// Appends `variable` to an area that has `size` bytes so far and may have `limit`. Returns its offset.
uint32_t place(const ptx::Variable& variable, uint32_t& size, uint32_t limit);

}  // namespace heddle::ir::lower
