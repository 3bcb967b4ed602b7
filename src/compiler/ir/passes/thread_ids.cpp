#include <llvm/IR/InstIterator.h>

#include "compiler/ir/intrinsics.h"
#include "compiler/ir/passes/passes.h"

namespace heddle::ir {
namespace {

using Kind = image::BlockShape::Kind;
using llvm::Value;

constexpr unsigned kMostThreads = 1024;

/// Tells the optimiser that the result lies in [low, high).
Value* bounded(llvm::CallInst* value, uint32_t low, uint32_t high) {
  value->addRangeRetAttr(llvm::ConstantRange(llvm::APInt(32, low), llvm::APInt(32, high)));
  return value;
}

}  // namespace

void expand_thread_ids(llvm::Function& kernel, const image::BlockShape& block) {
  std::vector<llvm::CallInst*> calls;
  for (llvm::Instruction& instruction : llvm::instructions(kernel)) {
    if (op_of(&instruction)) calls.push_back(llvm::cast<llvm::CallInst>(&instruction));
  }

  llvm::IRBuilder<> b(&*kernel.getEntryBlock().getFirstInsertionPt());
  const bool exact = block.kind == Kind::Exact;
  const uint32_t threads = exact ? block.size[0] * block.size[1] * block.size[2] : kMostThreads;
  const uint32_t warps = (threads + kWarpSize - 1) / kWarpSize;
  Value* lane = bounded(call(b, Op::Lane), 0, kWarpSize);
  Value* warp = warps == 1 ? b.getInt32(0) : bounded(call(b, Op::Warp), 0, warps);

  std::array<Value*, 3> size{};
  for (unsigned axis = 0; axis < 3; ++axis) {
    size[axis] =
        exact ? b.getInt32(block.size[axis]) : bounded(call(b, Op::BlockSize, {b.getInt32(axis)}), 1, kMostThreads + 1);
  }

  std::array<Value*, 3> id{};
  Value* row = nullptr;
  if (exact && threads == block.size[0]) {
    id[0] = b.CreateOr(b.CreateShl(warp, 5), lane);
    row = b.getInt32(0);
  } else if (block.kind == Kind::WholeWarpRows || (exact && block.size[0] % kWarpSize == 0)) {
    Value* warps_per_row = b.CreateLShr(size[0], 5);
    size[0] = b.CreateShl(warps_per_row, 5);
    id[0] = b.CreateOr(b.CreateShl(b.CreateAnd(b.CreateURem(warp, warps_per_row), 31), 5), lane);
    row = b.CreateUDiv(warp, warps_per_row);
  } else {
    Value* linear = b.CreateOr(b.CreateShl(warp, 5), lane);
    id[0] = b.CreateURem(linear, size[0]);
    row = b.CreateUDiv(linear, size[0]);
  }
  const bool flat = exact && block.size[2] == 1;
  id[1] = flat ? row : b.CreateURem(row, size[1]);
  id[2] = flat ? b.getInt32(0) : b.CreateUDiv(row, size[1]);

  for (llvm::CallInst* old : calls) {
    Value* replacement = nullptr;
    switch (*op_of(old)) {
      case Op::ThreadId: replacement = id.at(constant_operand(*old, 0)); break;
      case Op::BlockSize: replacement = size.at(constant_operand(*old, 0)); break;
      case Op::Lane: replacement = lane; break;
      case Op::Warp: replacement = warp; break;
      case Op::BlockId:
      case Op::GridSize: bounded(old, 0, 1U << 31); continue;
      default: continue;
    }
    old->replaceAllUsesWith(replacement);
    old->eraseFromParent();
  }
}

}  // namespace heddle::ir
