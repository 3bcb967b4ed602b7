#include "compiler/cpu/lane_loop.h"

namespace heddle::cpu {

using namespace llvm;

namespace {

/// Address arithmetic is cheaper to repeat for one lane than to do in vectors of 64-bit elements.
bool worth_repeating(const Instruction& instruction, unsigned depth) {
  constexpr unsigned kDeepest = 6;
  if (depth >= kDeepest || !instruction.getType()->isIntegerTy(64)) return false;
  switch (instruction.getOpcode()) {
    case Instruction::Add:
    case Instruction::Sub:
    case Instruction::Mul:
    case Instruction::Shl:
    case Instruction::Or:
    case Instruction::SExt:
    case Instruction::ZExt: return true;
    default: return false;
  }
}

Type* in_memory(Builder& b, Type* type) { return type->isIntegerTy(1) ? b.getInt8Ty() : type; }

}  // namespace

LaneLoop::LaneLoop(Warp& warp, Value* lanes) : warp_(warp), b_(warp.b), counted_(lanes == b_.getInt32(~0U)) {
  BasicBlock* body = b_.new_block();
  entry_ = b_.CreateBr(body);
  b_.SetInsertPoint(body);
  left_ = b_.CreatePHI(counted_ ? b_.getInt64Ty() : b_.getInt32Ty(), 2);
  left_->addIncoming(counted_ ? b_.getInt64(0) : lanes, entry_->getParent());
  lane_ = counted_ ? left_ : b_.CreateZExt(b_.lowest(left_), b_.getInt64Ty());
}

LaneLoop::~LaneLoop() {
  Value* next =
      counted_ ? b_.CreateAdd(left_, b_.getInt64(1)) : b_.CreateAnd(left_, b_.CreateSub(left_, b_.getInt32(1)));
  left_->addIncoming(next, b_.GetInsertBlock());
  BasicBlock* after = b_.new_block();
  b_.CreateCondBr(counted_ ? b_.CreateICmpEQ(next, b_.getInt64(kWarpSize)) : b_.CreateIsNull(next), after,
                  left_->getParent());
  b_.SetInsertPoint(after);
}

Value* LaneLoop::before_loop(function_ref<Value*()> build) {
  const IRBuilderBase::InsertPointGuard back(b_);
  b_.SetInsertPoint(entry_);
  return build();
}

Value* LaneLoop::from_shape(Value* value, const ir::Shape& shape) {
  Type* type = value->getType();
  Value* result = warp_.base(value, 0, shape.parts, shape.offsets);
  for (unsigned part = 1; part < shape.parts; ++part) {
    result = b_.CreateSelect(b_.CreateICmpUGE(lane_, b_.getInt64(part * kWarpSize / shape.parts)),
                             warp_.base(value, part, shape.parts, shape.offsets), result);
  }
  if (shape.offsets == ir::Offsets{}) return result;
  const uint64_t stride = static_cast<uint64_t>(shape.offsets[1]) - shape.offsets[0];
  if (shape.has_stride(static_cast<int64_t>(stride))) {
    Value* offset = b_.CreateAdd(b_.CreateMul(lane_, b_.getInt64(stride)), b_.getInt64(shape.offsets[0]));
    return b_.CreateAdd(result, b_.CreateTrunc(offset, type));
  }
  return b_.CreateAdd(result,
                      b_.CreateLoad(type, b_.CreateGEP(type, warp_.constant_table(type, shape.offsets), lane_)));
}

Value* LaneLoop::scalar(Value* value, unsigned depth) {
  Type* type = value->getType();
  if (type->isPointerTy()) {
    return warp_.pointer(scalar(cast<IntToPtrInst>(value)->getOperand(0), 0), type->getPointerAddressSpace());
  }
  if (Value* known = scalars_.lookup(value)) return known;

  const ir::Shape shape = warp_.shapes.of(value);
  Value* result = nullptr;
  if (shape.uniform()) {
    result = warp_.in_lane(value, 0);
  } else if (type->isIntegerTy(1)) {
    Value* bits = before_loop([&] { return warp_.bits(value); });
    result = b_.CreateTrunc(b_.CreateLShr(bits, b_.CreateTrunc(lane_, b_.getInt32Ty())), type);
  } else if (shape.exact()) {
    result = from_shape(value, shape);
  } else if (shape.guarded || worth_repeating(*cast<Instruction>(value), depth)) {
    result = emit_copy(b_, *cast<Instruction>(value), [&](Value* input) { return scalar(input, depth + 1); });
  } else {
    Value* copy = warp_.scratch();
    before_loop([&] { return b_.CreateAlignedStore(warp_.vector(value), copy, Align(64)); });
    result = b_.CreateLoad(type, b_.CreateGEP(type, copy, lane_));
  }
  return scalars_[value] = result;
}

void LaneLoop::give(Value* scratch, Value* value) {
  Type* type = in_memory(b_, value->getType());
  b_.CreateStore(b_.CreateZExtOrBitCast(value, type), b_.CreateGEP(type, scratch, lane_));
}

Value* LaneLoop::collect(Warp& warp, Value* scratch, Type* element) {
  Value* vector = warp.b.CreateAlignedLoad(wide(in_memory(warp.b, element)), scratch, Align(64));
  return element->isIntegerTy(1) ? warp.b.CreateIsNotNull(vector) : vector;
}

void emit_lane_by_lane(Warp& warp, Instruction& instruction, function_ref<Value*(LaneLoop&)> body) {
  Type* type = instruction.getType();
  SmallVector<Type*, 2> fields;
  if (!instruction.use_empty()) append_range(fields, type->isStructTy() ? type->subtypes() : ArrayRef(type));
  SmallVector<Value*, 2> results;
  {
    LaneLoop loop(warp);
    Value* result = body(loop);
    for (unsigned i = 0; i < fields.size(); ++i) {
      loop.give(results.emplace_back(warp.scratch()),
                type->isStructTy() ? warp.b.CreateExtractValue(result, i) : result);
    }
  }
  for (unsigned i = 0; i < fields.size(); ++i) results[i] = LaneLoop::collect(warp, results[i], fields[i]);
  if (!results.empty()) warp.define_fields(instruction, results);
}

Instruction* emit_copy(Builder& b, const Instruction& instruction, function_ref<Value*(Value*)> operand) {
  const auto* disjoint = dyn_cast<PossiblyDisjointInst>(&instruction);
  Instruction* copy = disjoint != nullptr && disjoint->isDisjoint()
                          ? BinaryOperator::CreateAdd(instruction.getOperand(0), instruction.getOperand(1))
                          : instruction.clone();
  copy->dropPoisonGeneratingAnnotations();
  copy->dropUBImplyingAttrsAndMetadata();
  auto* call = dyn_cast<CallInst>(copy);
  for (Use& use : call != nullptr ? call->args() : copy->operands()) use.set(operand(use));
  return b.Insert(copy);
}

}  // namespace heddle::cpu
