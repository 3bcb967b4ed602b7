// Keeps vectors, pointers and structs out of the data flow, so that analyses and back ends deal in scalars alone.
#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>

#include "base/error.h"
#include "compiler/ir/intrinsics.h"
#include "compiler/ir/passes/passes.h"

namespace heddle::ir {
namespace {

using namespace llvm;

std::vector<Instruction*> snapshot(Function& function) {
  std::vector<Instruction*> all;
  for (Instruction& instruction : instructions(function)) all.push_back(&instruction);
  return all;
}

Type* address_type(const Function& function, Type* pointer) { return function.getDataLayout().getIntPtrType(pointer); }

Value* offset_pointer(IRBuilder<>& b, Value* pointer, unsigned bytes) {
  Type* type = address_type(*b.GetInsertBlock()->getParent(), pointer->getType());
  return b.CreateIntToPtr(b.CreateAdd(b.CreatePtrToInt(pointer, type), ConstantInt::get(type, bytes)),
                          pointer->getType());
}

void hide_vector_access(Instruction& access, FixedVectorType& type) {
  IRBuilder<> b(&access);
  Value* pointer = getLoadStorePointerOperand(&access);
  Type* element = type.getElementType();
  const unsigned count = type.getNumElements();
  const unsigned bytes = element->getScalarSizeInBits() / 8;
  const bool one_by_one = getLoadStoreAddressSpace(&access) == kLocal || !isPowerOf2_32(count) || count == 1 ||
                          access.hasMetadata(LLVMContext::MD_invariant_load);
  const auto alignment = [&](unsigned i) { return commonAlignment(getLoadStoreAlignment(&access), i * bytes); };

  if (auto* store = dyn_cast<StoreInst>(&access)) {
    SmallVector<Value*> operands{pointer};
    for (unsigned i = 0; i < count; ++i) {
      operands.push_back(b.CreateExtractElement(store->getValueOperand(), i));
      if (one_by_one) b.CreateAlignedStore(operands.back(), offset_pointer(b, pointer, i * bytes), alignment(i));
    }
    if (!one_by_one) call(b, Op::StoreWide, operands, b.getVoidTy());
  } else {
    Value* wide = one_by_one ? nullptr
                             : call(b, access.isVolatile() ? Op::LoadWideVolatile : Op::LoadWide, {pointer},
                                    StructType::get(b.getContext(), SmallVector<Type*>(count, element)));
    Value* vector = PoisonValue::get(&type);
    for (unsigned i = 0; i < count; ++i) {
      Value* field = nullptr;
      if (one_by_one) {
        LoadInst* load =
            b.CreateAlignedLoad(element, offset_pointer(b, pointer, i * bytes), alignment(i), access.isVolatile());
        load->copyMetadata(access, {LLVMContext::MD_invariant_load});
        field = load;
      } else {
        field = b.CreateExtractValue(wide, i);
      }
      vector = b.CreateInsertElement(vector, field, i);
    }
    access.replaceAllUsesWith(vector);
  }
  access.eraseFromParent();
}

/// Finds or builds the scalar behind a pointer (its address) or behind one field of a struct.
class Scalars {
 public:
  explicit Scalars(Function& function) : function_(function) {}

  Value* get(Value* value, unsigned field) {
    if (Value* known = known_.lookup({value, field})) return known;
    Value* result = build(value, field);
    return known_[{value, field}] = result;
  }

 private:
  Value* build(Value* value, unsigned field) {
    const bool pointer = value->getType()->isPointerTy();
    Type* type = pointer ? address_type(function_, value->getType()) : value->getType()->getStructElementType(field);
    if (isa<UndefValue>(value) || isa<ConstantPointerNull>(value)) return Constant::getNullValue(type);
    if (auto* constant = dyn_cast<Constant>(value); constant != nullptr && !pointer) {
      return constant->getAggregateElement(field);
    }
    if (auto* cast = dyn_cast<Operator>(value);
        cast != nullptr && cast->getOpcode() == Instruction::IntToPtr && cast->getOperand(0)->getType() == type) {
      return cast->getOperand(0);
    }
    if (auto* phi = dyn_cast<PHINode>(value)) {
      PHINode* merged = PHINode::Create(type, phi->getNumIncomingValues(), "", phi->getIterator());
      known_[{value, field}] = merged;
      for (Use& use : phi->incoming_values()) merged->addIncoming(get(use, field), phi->getIncomingBlock(use));
      return merged;
    }
    if (auto* select = dyn_cast<SelectInst>(value)) {
      return SelectInst::Create(select->getCondition(), get(select->getTrueValue(), field),
                                get(select->getFalseValue(), field), "", select->getIterator());
    }
    if (auto* freeze = dyn_cast<FreezeInst>(value)) return get(freeze->getOperand(0), field);
    if (auto* insert = dyn_cast<InsertValueInst>(value)) {
      return insert->getIndices()[0] == field ? insert->getInsertedValueOperand()
                                              : get(insert->getAggregateOperand(), field);
    }
    if (auto* load = dyn_cast<LoadInst>(value); load != nullptr && pointer) {
      Instruction* copy = load->clone();
      copy->mutateType(type);
      copy->dropUnknownNonDebugMetadata({LLVMContext::MD_invariant_load});
      copy->insertBefore(load->getIterator());
      return copy;
    }
    auto* source = dyn_cast<Instruction>(value);
    if (source == nullptr || pointer) fail(Status::Unknown, "internal error: a pointer that is not an integer");
    return ExtractValueInst::Create(source, field, "", std::next(source->getIterator()));
  }

  Function& function_;
  DenseMap<std::pair<Value*, unsigned>, Value*> known_;
};

void restore_structs(Function& kernel) {
  Scalars scalars(kernel);
  for (Instruction* instruction : snapshot(kernel)) {
    if (auto* extract = dyn_cast<ExtractValueInst>(instruction)) {
      extract->replaceAllUsesWith(scalars.get(extract->getAggregateOperand(), extract->getIndices()[0]));
    }
  }
}

void restore_pointers(Function& kernel) {
  Scalars scalars(kernel);
  // Twice, because a load of a pointer is copied, and the copy has a pointer operand too.
  for (int round = 0; round < 2; ++round) {
    for (Instruction* instruction : snapshot(kernel)) {
      if (isa<PtrToIntInst>(instruction)) {
        IRBuilder<> b(instruction);
        instruction->replaceAllUsesWith(
            b.CreateZExtOrTrunc(scalars.get(instruction->getOperand(0), 0), instruction->getType()));
      }
      if (!instruction->mayReadOrWriteMemory()) continue;
      auto* as_call = dyn_cast<CallInst>(instruction);
      for (Use& use : as_call != nullptr ? as_call->args() : instruction->operands()) {
        if (!use->getType()->isPointerTy() || isa<AllocaInst>(use)) continue;
        use.set(new IntToPtrInst(scalars.get(use, 0), use->getType(), "", instruction->getIterator()));
      }
    }
  }
}

}  // namespace

void hide_vectors(Function& kernel) {
  for (Instruction* instruction : snapshot(kernel)) {
    if (!isa<LoadInst, StoreInst>(instruction)) continue;
    if (auto* type = dyn_cast<FixedVectorType>(getLoadStoreType(instruction))) hide_vector_access(*instruction, *type);
  }
  for (Instruction* instruction : snapshot(kernel)) {
    if (auto* extract = dyn_cast<ExtractElementInst>(instruction)) {
      const auto index = cast<ConstantInt>(extract->getIndexOperand())->getZExtValue();
      if (Value* element = findScalarElement(extract->getVectorOperand(), index)) extract->replaceAllUsesWith(element);
    }
  }
}

void restore_plain_values(Function& kernel) {
  restore_structs(kernel);
  restore_pointers(kernel);
  run_llvm_passes(kernel, "adce,unreachableblockelim,loop-simplify,lcssa");
  // loop-simplify hoists invariant instructions, but a pointer must not live across a place where the code is cut.
  for (Instruction* instruction : snapshot(kernel)) {
    if (isa<IntToPtrInst>(instruction) && instruction->hasOneUse()) {
      instruction->moveBefore(instruction->user_back()->getIterator());
    }
  }
}

}  // namespace heddle::ir
