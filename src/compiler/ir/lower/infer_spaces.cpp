#include "compiler/ir/lower/infer_spaces.h"

#include <llvm/IR/InstIterator.h>

#include "compiler/ir/intrinsics.h"

namespace heddle::ir::lower {
namespace {

/// Bounds the work for each access.
constexpr unsigned kMaxDepth = 16;
/// Both bases are multiples of this.
constexpr uint64_t kBaseAlignment = 16;

struct Place {
  AddressSpace space;
  llvm::Value* offset;
};

/// cvta adds to a base. Only constants may follow: a variable might be the distance to an object in another space.
std::optional<Place> trace(llvm::IRBuilderBase& builder, llvm::Value* address, unsigned depth) {
  if (op_of(address) == Op::LocalBase) return Place{kLocal, builder.getInt32(0)};
  if (op_of(address) == Op::SharedBase) return Place{kShared, builder.getInt32(0)};
  const auto* step = llvm::dyn_cast<llvm::BinaryOperator>(address);
  if (step == nullptr || depth == kMaxDepth) return std::nullopt;
  const auto* constant = llvm::dyn_cast<llvm::ConstantInt>(step->getOperand(1));
  const bool adds =
      step->getOpcode() == llvm::Instruction::Add && (constant != nullptr || op_of(step->getOperand(0)).has_value());
  const bool sets_low_bits =
      step->getOpcode() == llvm::Instruction::Or && constant != nullptr && constant->getValue().ult(kBaseAlignment);
  if (!adds && !sets_low_bits) return std::nullopt;
  std::optional<Place> place = trace(builder, step->getOperand(0), depth + 1);
  if (place) {
    llvm::Value* operand = builder.CreateTrunc(step->getOperand(1), builder.getInt32Ty());
    place->offset = builder.CreateBinOp(step->getOpcode(), place->offset, operand);
  }
  return place;
}

}  // namespace

void infer_spaces(llvm::Function& kernel) {
  for (llvm::Instruction& access : llvm::instructions(kernel)) {
    auto* pointer = llvm::dyn_cast_or_null<llvm::IntToPtrInst>(llvm::getLoadStorePointerOperand(&access));
    if (pointer == nullptr || pointer->getAddressSpace() != kGeneric) continue;
    llvm::IRBuilder<> builder(&access);
    if (const auto place = trace(builder, pointer->getOperand(0), 0)) {
      access.replaceUsesOfWith(pointer, builder.CreateIntToPtr(place->offset, builder.getPtrTy(place->space)));
    }
  }
}

}  // namespace heddle::ir::lower
