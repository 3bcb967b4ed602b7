// Instructions in which the lanes of a warp exchange values.
#include "compiler/ir/lower/rules.h"

namespace heddle::ir::lower {
namespace {

constexpr uint32_t kAllLanes = 0xffffffff;

/// The mask in operand `index`. The old forms without `.sync` have none, and take the lanes that run them.
Expr members(Instruction& in, size_t index) {
  return in.take("sync") ? in.read(index, kB32) : in.builder.intrinsic(Op::ActiveLanes);
}

Expr ballot(Instruction& in, Expr mask, Expr vote) {
  return in.builder.intrinsic(Op::Ballot, {mask, in.builder.constant(Scalar::I1, vote)});
}

void shuffle(Instruction& in) {
  enum Mode : uint8_t { Up, Down, Butterfly, Index };
  const Type type = in.type("b32");
  const unsigned mode = in.require("up down bfly idx");
  const Expr value = in.read(1, type);
  const Expr b = in.read(2, type) & 31;
  const Expr c = in.read(3, type);
  const Expr lane = in.builder.intrinsic(Op::Lane);
  const Expr segment_mask = c.lshr(8) & 31;
  const Expr segment = lane & segment_mask;
  const Expr bound = segment | (c & 31 & ~segment_mask);
  const Expr source = mode == Up          ? lane - b
                      : mode == Down      ? lane + b
                      : mode == Butterfly ? lane ^ b
                                          : segment | (b & ~segment_mask);
  const Expr in_range = mode == Up ? source.ge(bound) : source.le(bound);
  in.write_pair(in.builder.intrinsic(Op::Shuffle, {members(in, 4), value, select(in_range, source, lane)}), in_range);
}

void vote(Instruction& in) {
  enum Mode : uint8_t { Ballot, Any, All, Uniform };
  const unsigned mode = in.require("ballot any all uni");
  in.type(mode == Ballot ? "b32" : "pred");
  const Expr own = in.read(1, kPred);
  const Expr mask = members(in, 2);
  const Expr votes = ballot(in, mask, mode == All ? ~own : own);
  switch (mode) {
    case Ballot: in.write(votes); break;
    case Any: in.write(votes.ne(0)); break;
    case All: in.write(votes.eq(0)); break;
    default: {
      const Expr none_against = ballot(in, mask, ~own).eq(0);
      in.write(none_against | votes.eq(0));
    }
  }
}

void match(Instruction& in) {
  in.require("sync");
  const Expr value = in.read(1, in.type("b32 b64")).zext(64);
  const Expr mask = in.read(2, kB32);
  const Expr same = in.builder.intrinsic(Op::Match, {mask, value});
  if (in.require("any all") == 0) {
    in.write(same);
    return;
  }
  const Expr all = same.eq(ballot(in, mask, true));
  in.write_pair(select(all, same, 0), all);
}

Expr reduce_lanes(Instruction& in, Expr mask, Expr value, Reduction reduction) {
  return in.builder.intrinsic(Op::Reduce, {mask, value, static_cast<uint32_t>(reduction)});
}

/// Floats are reduced as integers of the same order. NaN takes the end that wins with `.NaN`, and else the other.
Expr reduce_floats(Instruction& in, Expr mask, Expr value) {
  const bool is_max = in.require("min max") == 1;
  if (in.take("abs")) value = abs(value);
  const auto reorder = [](Expr bits) { return bits ^ bits.ashr(31).lshr(1); };
  const uint32_t nan_key = in.take("NaN") == is_max ? 0x7fffffff : 0x80000000;
  const Expr key = select(value.is_nan(), nan_key, reorder(value.bits()));
  const Expr best = reduce_lanes(in, mask, key, is_max ? Reduction::MaxSigned : Reduction::MinSigned);
  return select(best.eq(nan_key), 0x7fffffff, reorder(best));
}

void reduce(Instruction& in) {
  in.require("sync");
  const Type type = in.type("u32 s32 b32 f32");
  const Expr value = in.read(1, type);
  const Expr mask = in.read(2, kB32);
  using enum Reduction;
  constexpr Reduction kSigned[] = {Add, MinSigned, MaxSigned, And, Or, Xor};
  constexpr Reduction kUnsigned[] = {Add, MinUnsigned, MaxUnsigned, And, Or, Xor};
  const Reduction* operations = type.is_signed() ? kSigned : kUnsigned;
  in.write(type == kF32 ? reduce_floats(in, mask, value)
                        : reduce_lanes(in, mask, value, operations[in.require("add min max and or xor")]));
}

void active_mask(Instruction& in) {
  in.type("b32");
  in.write(in.builder.intrinsic(Op::ActiveLanes));
}

void elect(Instruction& in) {
  in.require("sync");
  const Expr leader = trailing_zeros(ballot(in, in.read(1, kB32), true));
  in.write_pair(leader, leader.eq(in.builder.intrinsic(Op::Lane)));
}

// An 8 x 8 matrix of 16-bit elements is spread over a warp: lane L holds row L / 4, columns 2 * (L % 4) and the next.

void take_matrix_shape(Instruction& in) {
  for (const char* modifier : {"sync", "aligned", "m8n8", "b16"}) in.require(modifier);
}

Expr from_lane(Instruction& in, Expr value, Expr lane) {
  return in.builder.intrinsic(Op::Shuffle, {kAllLanes, value, lane});
}

/// ldmatrix and stmatrix. Lane 8 * M + R gives the address of row R of matrix M.
void transfer_matrices(Instruction& in) {
  take_matrix_shape(in);
  const bool loads = in.is("ldmatrix");
  const unsigned count = 1U << in.require("x1 x2 x4");
  const bool transposes = in.take("trans");
  const Address given = in.address(loads ? 1 : 0, in.choose("shared shared::cta") ? kShared : kGeneric);
  const Expr row_address = given.space == kShared ? given.value : (given.value.zext(64) - in.base_of(kShared)).zext(32);
  if (loads) {
    const Values operands{in.builder.i32(kAllLanes), in.builder.i32(transposes), row_address};
    return in.write_vector(in.operand(0), kB32, in.builder.intrinsic_of_words(Op::LoadMatrices, operands, count));
  }

  const Values registers = in.read_vector(in.operand(1), kB32, count);
  const Expr lane = in.builder.intrinsic(Op::Lane);
  const Expr group = lane.lshr(2);
  const Expr column = (lane & 3) << 1;
  for (unsigned matrix = 0; matrix < count; ++matrix) {
    const auto element = [&](Expr row, Expr index) {
      const Expr start = from_lane(in, row_address, row + 8 * matrix);
      return Address{kShared, start + (index << 1)};
    };
    const Expr value = registers[matrix];
    if (transposes) {
      in.builder.store(element(column, group), {value.field(0, 16)});
      in.builder.store(element(column + 1, group), {value.field(16, 16)});
    } else {
      in.builder.store(element(group, column), {value});
    }
  }
}

void transpose_matrix(Instruction& in) {
  take_matrix_shape(in);
  in.require("trans");
  const Expr value = in.read(1, kB32);
  const Expr lane = in.builder.intrinsic(Op::Lane);
  const Expr row_start = (lane & 3) << 3;
  const Expr source = row_start + lane.lshr(3);
  const Expr shift = (lane & 4) << 2;
  const Expr low = from_lane(in, value, source).lshr(shift) & 0xffff;
  in.write(low | (from_lane(in, value, source + 4).lshr(shift) << 16));
}

constexpr Rule kRules[] = {
    {"shfl", shuffle, Rule::Guard::Branch},
    {"vote", vote, Rule::Guard::Branch},
    {"match", match, Rule::Guard::Branch},
    {"redux", reduce, Rule::Guard::Branch},
    {"activemask", active_mask, Rule::Guard::Branch},
    {"elect", elect, Rule::Guard::Branch},
    {"ldmatrix stmatrix", transfer_matrices, Rule::Guard::Branch},
    {"movmatrix", transpose_matrix, Rule::Guard::Branch},
};

}  // namespace

Rules warp_rules() { return kRules; }

}  // namespace heddle::ir::lower
