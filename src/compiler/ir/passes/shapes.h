// How each value differs between the lanes of a warp.
#pragma once

#include <llvm/ADT/DenseMap.h>

#include <array>
#include <deque>
#include <optional>

#include "compiler/ir/intrinsics.h"
#include "compiler/ir/passes/schedule.h"

namespace heddle::ir {

using Offsets = std::array<int64_t, kWarpSize>;

/// Unless it is varying, a value is `base[part of the lane] + offsets[lane]` in every lane that computes it, where the
/// warp falls into 1, 2 or 4 equal parts and the offsets are constants. Only integers have offsets.
struct Shape {
  /// How the bases follow from the operands.
  enum class Rule : uint8_t {
    Varying,
    Known,       ///< The base is 0.
    PerPart,     ///< The instruction, on operands that are the same throughout each part.
    OnBases,     ///< The instruction, on its operands' bases. A disjoint `or` is an addition.
    SignExtend,  ///< The operand's bases, sign-extended.
    Merge,       ///< A phi or select: its inputs, expressed with this shape's offsets.
  };
  static constexpr unsigned kMostParts = 4;
  static constexpr unsigned kMostZeros = 12;

  Rule rule = Rule::Varying;
  uint8_t parts = 1;
  uint8_t zeros = 0;  ///< Low bits that are 0 in every base.
  /// The shape holds only if no lane of this value or of an operand wraps round, which is checked at run time.
  bool guarded = false;
  /// If not 0, this instruction adds a check: that its first operand does not wrap in so many bits.
  uint8_t guard_bits = 0;
  bool guard_signed = false;
  Offsets offsets{};

  bool operator==(const Shape&) const = default;
  bool varying() const { return rule == Rule::Varying; }
  bool known() const { return rule == Rule::Known; }
  bool exact() const { return !varying() && !guarded; }
  bool uniform() const { return flat_parts() == 1; }
  /// The fewest parts within each of which all lanes are certain to agree, or 0.
  unsigned flat_parts() const;
  /// Whether the offsets rise by `stride` from lane to lane within each run of `lanes`.
  bool has_stride(int64_t stride, unsigned lanes = kWarpSize) const;
  /// The offsets that go with the bases when the value is an operand of an OnBases instruction.
  const Offsets& operand_offsets() const;
};

/// Finds the shape of each value, and tells `schedule` of the divergent branches.
class Shapes {
 public:
  /// Without `track_offsets`, a value is uniform or varying and nothing in between.
  Shapes(Schedule& schedule, bool track_offsets);

  Shape of(const llvm::Value* value) const;

 private:
  Shape infer(const llvm::Instruction& instruction) const;
  std::optional<Shape> infer_phi(const llvm::PHINode& phi) const;
  Shape infer_intrinsic(const llvm::CallInst& call, Op op) const;

  Schedule& schedule_;
  bool track_offsets_;
  llvm::DenseMap<const llvm::Value*, Shape*> shapes_;
  std::deque<Shape> storage_;
};

}  // namespace heddle::ir
