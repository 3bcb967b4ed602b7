#include "compiler/cpu/block_loop.h"

#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>

#include "compiler/ir/passes/passes.h"

namespace heddle::cpu {

using namespace llvm;
using image::Arrival;
using image::BlockResult;
using image::CpuBlock;
using image::CpuBlockState;
using ir::Op;

BlockLoop::BlockLoop(Builder& builder, const Function& kernel, const image::BlockShape& shape) : b_(builder) {
  for (const Instruction& instruction : instructions(kernel)) {
    const std::optional<Op> op = ir::op_of(&instruction);
    const bool barrier = op == Op::Barrier || op == Op::BarrierCount || op == Op::BarrierArrive;
    if (barrier) {
      const auto* threads = dyn_cast<ConstantInt>(instruction.getOperand(1));
      named_barriers_ |= op == Op::BarrierArrive || threads == nullptr || !threads->isZero();
    }
    counts_ |= op == Op::BarrierCount;
    polls_ |= op == Op::Yield;
    suspends_ |= barrier || op == Op::Yield || op == Op::NextWarp;
  }

  using Kind = image::BlockShape::Kind;
  Value* threads = b_.getInt32(1);
  for (size_t axis = 0; axis < 3; ++axis) {
    threads = b_.CreateMul(threads, shape.kind == Kind::Exact
                                        ? b_.getInt32(shape.size[axis])
                                        : b_.field(b_.getInt32Ty(), offsetof(CpuBlock, block_size) + 4 * axis));
  }
  state_ = b_.field(b_.getPtrTy(), offsetof(CpuBlock, frames));
  Value* warps = b_.CreateLShr(b_.CreateAdd(threads, b_.getInt32(kWarpSize - 1)), 5);
  next_warp_ = b_.new_block();
  suspends_ ? build_scheduler(warps) : build_plain_loop(warps);

  // The size of a frame is filled in by finish().
  frame_offset_ = b_.Insert(BinaryOperator::CreateMul(b_.CreateZExt(warp_, b_.getInt64Ty()), b_.getInt64(0)));
  frame_ = b_.CreatePtrAdd(b_.advance(state_, image::kCpuBlockStateBytes), frame_offset_);
  Value* spare = b_.CreateAnd(b_.CreateNeg(threads), kWarpSize - 1);
  present_ = b_.getInt32(~0U);
  if (shape.kind != Kind::WholeWarpRows && spare != b_.getInt32(0)) {
    Value* is_last = b_.CreateICmpEQ(warp_, b_.CreateSub(warps, b_.getInt32(1)));
    present_ = b_.CreateSelect(is_last, b_.CreateLShr(present_, spare), present_);
  }
  if (!suspends_) return;

  BasicBlock* start = b_.new_block();
  BasicBlock* never = b_.new_block();
  Value* point = b_.CreateLoad(b_.getInt32Ty(), b_.advance(state(offsetof(CpuBlockState, resume_point)), warp_, 4));
  resume_ = b_.CreateSwitch(point, never);
  resume_->addCase(b_.getInt32(0), start);
  b_.SetInsertPoint(never);
  b_.CreateUnreachable();
  b_.SetInsertPoint(start);
  marker_ = b_.function().getParent()->getOrInsertFunction("suspend", b_.getVoidTy(), b_.getInt32Ty());
}

Value* BlockLoop::state(size_t offset) { return b_.advance(state_, offset); }
Value* BlockLoop::get(size_t offset) { return b_.CreateLoad(b_.getInt32Ty(), state(offset)); }
void BlockLoop::set(size_t offset, Value* value) { b_.CreateStore(value, state(offset)); }
void BlockLoop::add_to_set(size_t offset, Value* warps) { set(offset, b_.CreateOr(get(offset), warps)); }

void BlockLoop::build_plain_loop(Value* warps) {
  BasicBlock* before = b_.GetInsertBlock();
  BasicBlock* top = b_.new_block();
  BasicBlock* done = b_.new_block();
  b_.CreateBr(top);
  b_.SetInsertPoint(top);
  PHINode* warp = b_.CreatePHI(b_.getInt32Ty(), 2);
  warp_ = warp;

  b_.SetInsertPoint(next_warp_);
  Value* next = b_.CreateAdd(warp, b_.getInt32(1));
  warp->addIncoming(b_.getInt32(0), before);
  warp->addIncoming(next, next_warp_);
  b_.CreateCondBr(b_.CreateICmpEQ(next, warps), done, top);
  b_.SetInsertPoint(done);
  b_.CreateRet(b_.getInt32(static_cast<uint32_t>(BlockResult::Done)));
  b_.SetInsertPoint(top);
}

// Warps run in rounds. When a round leaves none that can go on, all that have not exited wait at the barrier.
void BlockLoop::build_scheduler(Value* warps) {
  constexpr size_t kReady = offsetof(CpuBlockState, ready);
  constexpr size_t kLive = offsetof(CpuBlockState, live);
  constexpr size_t kPolling = offsetof(CpuBlockState, polling);
  const auto leave_if = [&](Value* condition, function_ref<void()> leave) {
    BasicBlock* out = b_.new_block();
    BasicBlock* on = b_.new_block();
    b_.CreateCondBr(condition, out, on);
    b_.SetInsertPoint(out);
    leave();
    b_.SetInsertPoint(on);
  };
  const auto give = [&](BlockResult result) { b_.CreateRet(b_.getInt32(static_cast<uint32_t>(result))); };

  Value* fresh = polls_ ? b_.CreateIsNull(b_.field(b_.getInt32Ty(), offsetof(CpuBlock, resume))) : b_.getTrue();
  b_.when(fresh, [&] {
    b_.CreateMemSet(state_, b_.getInt8(0), named_barriers_ ? sizeof(CpuBlockState) : offsetof(CpuBlockState, results),
                    Align(64));
    Value* all = b_.CreateLShr(b_.getInt32(~0U), b_.CreateSub(b_.getInt32(32), warps));
    set(kLive, all);
    set(kReady, all);
  });
  BasicBlock* round = b_.new_block();
  BasicBlock* top = b_.new_block();
  b_.CreateBr(round);

  b_.SetInsertPoint(round);
  if (polls_) {
    Value* polling = get(kPolling);
    set(kPolling, b_.getInt32(0));
    leave_if(b_.CreateAnd(b_.CreateIsNotNull(polling), b_.CreateICmpEQ(polling, get(kReady))),
             [&] { give(BlockResult::Waiting); });
  }
  b_.when(b_.CreateIsNull(get(kReady)), [&] {
    leave_if(b_.CreateIsNull(get(kLive)), [&] { give(BlockResult::Done); });
    if (named_barriers_) {
      b_.service(offsetof(image::CpuServices, trap), b_.getVoidTy(),
                 {b_.block_argument(), b_.getInt32(static_cast<uint32_t>(image::Trap::Deadlock))});
    }
    set(kReady, get(kLive));
    if (counts_) {
      set(offsetof(CpuBlockState, last_sum), get(offsetof(CpuBlockState, sum)));
      set(offsetof(CpuBlockState, sum), b_.getInt32(0));
    }
  });
  Value* ready = get(kReady);
  set(kReady, b_.getInt32(0));
  BasicBlock* round_end = b_.GetInsertBlock();
  b_.CreateBr(top);

  b_.SetInsertPoint(top);
  PHINode* left = b_.CreatePHI(b_.getInt32Ty(), 2);
  warp_ = b_.lowest(left);
  warp_bit_ = b_.CreateAnd(left, b_.CreateNeg(left));
  b_.SetInsertPoint(next_warp_);
  Value* rest = b_.CreateAnd(left, b_.CreateSub(left, b_.getInt32(1)));
  left->addIncoming(ready, round_end);
  left->addIncoming(rest, next_warp_);
  b_.CreateCondBr(b_.CreateIsNull(rest), round, top);
  b_.SetInsertPoint(top);
}

Value* BlockLoop::frame_slot(Type* type) {
  const uint32_t bytes = b_.function().getDataLayout().getTypeAllocSize(type);
  const uint32_t offset = alignTo(frame_bytes_, std::min(bytes, 64U));
  frame_bytes_ = offset + bytes;
  return b_.advance(frame_, offset);
}

void BlockLoop::suspend() { b_.CreateCall(marker_, b_.getInt32(++points_)); }

void BlockLoop::arrive(Value* id, Value* threads, Arrival arrival, Value* count) {
  b_.service(offsetof(image::CpuServices, arrive), b_.getVoidTy(),
             {state_, warp_, b_.getInt32(static_cast<uint32_t>(arrival)), id, threads, count});
}

Value* BlockLoop::barrier(Value* id, Value* threads, bool wait, Value* count) {
  constexpr size_t kSum = offsetof(CpuBlockState, sum);
  if (named_barriers_) {
    arrive(id, threads, wait ? Arrival::Wait : Arrival::Pass, count != nullptr ? count : b_.getInt32(0));
  } else if (count != nullptr) {
    set(kSum, b_.CreateAdd(get(kSum), count));
  }
  if (wait) suspend();
  if (count == nullptr) return nullptr;
  if (!named_barriers_) return get(offsetof(CpuBlockState, last_sum));
  return b_.CreateLoad(b_.getInt32Ty(), b_.advance(state(offsetof(CpuBlockState, results)), warp_, 4));
}

void BlockLoop::yield(bool polling) {
  add_to_set(offsetof(CpuBlockState, ready), warp_bit_);
  if (polling) add_to_set(offsetof(CpuBlockState, polling), warp_bit_);
  suspend();
}

void BlockLoop::exit_warp() {
  if (suspends_) set(offsetof(CpuBlockState, live), b_.CreateXor(get(offsetof(CpuBlockState, live)), warp_bit_));
  if (named_barriers_) arrive(b_.getInt32(0), b_.getInt32(0), Arrival::Exit, b_.getInt32(0));
  b_.CreateBr(next_warp_);
}

void BlockLoop::cut() {
  auto* marker = cast<Function>(marker_.getCallee());
  for (User* user : make_early_inc_range(marker->users())) {
    auto* point = cast<CallInst>(user);
    auto* number = cast<ConstantInt>(point->getArgOperand(0));
    BasicBlock* before = point->getParent();
    resume_->addCase(number, before->splitBasicBlock(point));
    before->getTerminator()->setSuccessor(0, next_warp_);
    b_.SetInsertPoint(before->getTerminator());
    b_.CreateStore(number, b_.advance(state(offsetof(CpuBlockState, resume_point)), warp_, 4));
    point->eraseFromParent();
  }
  marker->eraseFromParent();

  for (const ir::CutValue& cut : ir::find_cut_values(b_.function())) {
    Type* type = cut.value->getType();
    const Align alignment(std::min<uint64_t>(b_.function().getDataLayout().getTypeAllocSize(type), 64));
    b_.SetInsertPoint(resume_);
    Value* slot = frame_slot(type);
    b_.SetInsertPoint(*cut.value->getInsertionPointAfterDef());
    b_.CreateAlignedStore(cut.value, slot, alignment);
    DenseMap<Instruction*, Value*> loads;  // A phi that names a block twice needs one value for both.
    for (Use* use : cut.uses) {
      b_.SetInsertPoint(ir::position_of(*use));
      Value*& load = loads[ir::position_of(*use)];
      if (load == nullptr) load = b_.CreateAlignedLoad(type, slot, alignment);
      use->set(load);
    }
  }
}

uint32_t BlockLoop::finish() {
  // The passes below must not fold or remove what cut() still needs, so a call that they cannot see through uses it.
  Module& module = *b_.function().getParent();
  FunctionCallee keep = module.getOrInsertFunction("keep", b_.getInt64Ty(), b_.getPtrTy());
  b_.SetInsertPoint(frame_offset_);
  CallInst* size = b_.CreateCall(keep, state_);
  frame_offset_->setOperand(1, size);
  b_.SetInsertPoint(std::next(cast<Instruction>(frame_)->getIterator()));
  CallInst* use = b_.CreateCall(keep, frame_);

  // LCSSA makes a value that an inner loop computes reach the frame once, after that loop.
  ir::run_llvm_passes(b_.function(), points_ != 0 ? "mem2reg,instsimplify,dce,lcssa" : "mem2reg");
  if (suspends_) cut();

  const uint32_t bytes = alignTo(frame_bytes_, 64);
  size->replaceAllUsesWith(b_.getInt64(bytes));
  size->eraseFromParent();
  use->eraseFromParent();
  return bytes;
}

}  // namespace heddle::cpu
