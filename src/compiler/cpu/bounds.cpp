#include "compiler/cpu/bounds.h"

#include <algorithm>

#include "compiler/cpu/lane_loop.h"

namespace heddle::cpu {

using namespace llvm;

namespace {

/// `index PREDICATE limit`
struct Comparison {
  Value* index;
  ir::Shape shape;
  CmpInst::Predicate predicate;
  Value* limit;  ///< Its scalar.
};

/// Where the index counts up through the warp, or through each half, the answer is a run of bits or a single one.
Value* compare_by_counting(Warp& warp, const Comparison& comparison) {
  Builder& b = warp.b;
  const auto& [index, shape, predicate, limit] = comparison;
  const unsigned run = shape.parts == 1 && shape.has_stride(1) ? kWarpSize : kWarpSize / 2;
  if (!shape.exact() || shape.parts > kWarpSize / run || !shape.has_stride(1, run)) return nullptr;
  // An aligned run cannot wrap round. Equality does not mind if it does.
  const bool aligned =
      (1U << shape.zeros) >= run && shape.offsets[0] % run == 0 && shape.offsets[kWarpSize - run] % run == 0;
  const bool equality = CmpInst::isEquality(predicate);
  if (!aligned && !equality) return nullptr;

  const bool inverted = predicate == CmpInst::ICMP_NE || ICmpInst::isGT(predicate) || ICmpInst::isGE(predicate);
  const CmpInst::Predicate below = inverted ? CmpInst::getInversePredicate(predicate) : predicate;
  Value* result = b.getInt32(0);
  for (unsigned first = 0; first < kWarpSize; first += run) {
    Value* start = warp.in_lane(index, first);
    Value* distance = b.CreateSub(limit, start);
    Value* within = b.CreateICmpULT(distance, ConstantInt::get(index->getType(), run));
    Value* lane = b.CreateAnd(b.CreateTrunc(distance, b.getInt32Ty()), run - 1);
    Value* bits = b.CreateShl(b.getInt32(ICmpInst::isLE(below) ? 2 : 1), lane);
    Value* beyond = b.getInt32(0);
    if (!equality) {
      bits = b.CreateSub(bits, b.getInt32(1));
      beyond = b.CreateSelect(b.CreateICmp(below, start, limit), b.getInt32(maskTrailingOnes<uint32_t>(run)), beyond);
    }
    result = b.CreateOr(b.CreateShl(b.CreateSelect(within, bits, beyond), first), result);
  }
  return inverted ? b.CreateNot(result) : result;
}

/// `index < size` on 64 bits is nearly always the same for the whole warp, which its two ends show.
Value* compare_by_ends(Warp& warp, const Comparison& comparison, Instruction& instruction) {
  Builder& b = warp.b;
  const auto& [index, shape, predicate, limit] = comparison;
  const auto [low, high] = std::ranges::minmax(shape.offsets);
  if (CmpInst::isEquality(predicate) || shape.parts != 1 || !isInt<32>(low) || !isInt<32>(high)) return nullptr;

  Value* base = warp.base(index, 0, 1, shape.offsets);
  Value* at_low = b.CreateICmp(predicate, b.CreateAdd(base, b.getInt64(low)), limit);
  Value* at_high = b.CreateICmp(predicate, b.CreateAdd(base, b.getInt64(high)), limit);
  Value* sure = b.both(warp.guard(index), stays_within(b, base, shape.offsets, 64, CmpInst::isSigned(predicate)));
  return b.either(
      b.both(sure, b.CreateICmpEQ(at_low, at_high)), [&] { return b.CreateSExt(at_low, b.getInt32Ty()); },
      [&] {
        Value* answers = warp.scratch();
        {
          LaneLoop loop(warp);
          loop.give(answers, emit_copy(b, instruction, [&](Value* value) { return loop.operand(value); }));
        }
        return b.CreateBitCast(LaneLoop::collect(warp, answers, b.getInt1Ty()), b.getInt32Ty());
      });
}

}  // namespace

Value* stays_within(Builder& b, Value* base, const ir::Offsets& offsets, unsigned bits, bool is_signed) {
  const auto [lowest, highest] = std::ranges::minmax(offsets);
  const uint64_t below = -static_cast<uint64_t>(std::min<int64_t>(lowest, 0));
  const uint64_t span = below + std::max<int64_t>(highest, 0);
  const uint64_t all = maskTrailingOnes<uint64_t>(bits);
  const uint64_t bias = is_signed ? uint64_t{1} << (bits - 1) : 0;
  Value* start = b.CreateAdd(base, ConstantInt::get(base->getType(), (bias - below) & all));
  return b.CreateICmpULE(b.both(start, ConstantInt::get(base->getType(), all)),
                         ConstantInt::get(base->getType(), all - span));
}

Value* emit_index_comparison(Warp& warp, Instruction& instruction) {
  auto* compare = dyn_cast<ICmpInst>(&instruction);
  if (compare == nullptr) return nullptr;
  const bool swapped = warp.shapes.of(compare->getOperand(0)).uniform();
  Value* index = compare->getOperand(swapped ? 1 : 0);
  Value* limit = compare->getOperand(swapped ? 0 : 1);
  const ir::Shape shape = warp.shapes.of(index);
  const unsigned width = index->getType()->getIntegerBitWidth();
  if (shape.varying() || !warp.shapes.of(limit).uniform() || (width != 32 && width != 64)) return nullptr;

  const Comparison comparison{index, shape, swapped ? compare->getSwappedPredicate() : compare->getPredicate(),
                              warp.in_lane(limit, 0)};
  if (Value* bits = compare_by_counting(warp, comparison)) return bits;
  return width == 64 ? compare_by_ends(warp, comparison, instruction) : nullptr;
}

}  // namespace heddle::cpu
