#include "compiler/ir/lower/ssa.h"

#include <llvm/ADT/SetVector.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/PromoteMemToReg.h>

#include <vector>

namespace heddle::ir::lower {
namespace {

/// Whether one store comes before every load. Most registers are like that, and promoting them is far quicker without
/// a second store for the initial zero.
bool is_written_first(llvm::AllocaInst& slot, const llvm::DominatorTree& dominators) {
  const auto store = llvm::find_if(slot.users(), llvm::IsaPred<llvm::StoreInst>);
  return store != slot.user_end() && llvm::all_of(slot.users(), [&](llvm::User* user) {
           return llvm::isa<llvm::StoreInst>(user) || dominators.dominates(*store, llvm::cast<llvm::Instruction>(user));
         });
}

using Web = llvm::SmallSetVector<llvm::PHINode*, 8>;

/// Adds to `web` all the phis that are connected to it. Returns by how much its float neighbours outnumber the integer
/// ones. Loads and stores take either type.
int grow(Web& web) {
  int lead = 0;
  const auto visit = [&](llvm::Value* neighbour) {
    if (auto* phi = llvm::dyn_cast<llvm::PHINode>(neighbour)) {
      web.insert(phi);
    } else if (llvm::isa<llvm::BitCastInst>(neighbour)) {
      ++lead;
    } else if (!llvm::isa<llvm::Constant, llvm::LoadInst, llvm::StoreInst, llvm::ExtractElementInst,
                          llvm::InsertElementInst>(neighbour)) {
      --lead;
    }
  };
  for (size_t next = 0; next < web.size();) {
    llvm::PHINode* phi = web[next++];
    for (llvm::Value* incoming : phi->incoming_values()) visit(incoming);
    for (llvm::User* user : phi->users()) visit(user);
  }
  return lead;
}

void retype(const Web& web) {
  llvm::Type* integer = web.front()->getType();
  llvm::IRBuilder<> builder(integer->getContext());
  llvm::Type* real = integer->isIntegerTy(32) ? builder.getFloatTy() : builder.getDoubleTy();
  for (llvm::PHINode* phi : web) {
    builder.SetInsertPoint(phi);
    llvm::PHINode* twin = builder.CreatePHI(real, phi->getNumIncomingValues());
    for (unsigned i = 0; i < phi->getNumIncomingValues(); ++i) {
      llvm::BasicBlock* from = phi->getIncomingBlock(i);
      builder.SetInsertPoint(from->getTerminator());
      // Several edges from one block must bring the very same value.
      const int earlier = twin->getBasicBlockIndex(from);
      twin->addIncoming(
          earlier >= 0 ? twin->getIncomingValue(earlier) : builder.CreateBitCast(phi->getIncomingValue(i), real), from);
    }
    builder.SetInsertPoint(phi->getParent()->getFirstInsertionPt());
    phi->replaceAllUsesWith(builder.CreateBitCast(twin, integer));
    phi->eraseFromParent();
  }
}

}  // namespace

void promote_slots(llvm::Function& function) {
  llvm::EliminateUnreachableBlocks(function);
  llvm::DominatorTree dominators(function);
  llvm::BasicBlock& entry = function.getEntryBlock();
  std::vector<llvm::AllocaInst*> slots;
  for (llvm::Instruction& instruction : entry) {
    if (auto* slot = llvm::dyn_cast<llvm::AllocaInst>(&instruction)) slots.push_back(slot);
  }
  llvm::IRBuilder<> builder(entry.getTerminator());
  for (llvm::AllocaInst* slot : slots) {
    if (is_written_first(*slot, dominators)) continue;
    builder.CreateStore(llvm::Constant::getNullValue(slot->getAllocatedType()), slot);
  }
  llvm::PromoteMemToReg(slots, dominators);
}

void retype_float_phis(llvm::Function& function) {
  llvm::DenseSet<llvm::PHINode*> seen;
  std::vector<Web> chosen;
  for (llvm::BasicBlock& block : function) {
    for (llvm::PHINode& phi : block.phis()) {
      if (seen.contains(&phi) || !(phi.getType()->isIntegerTy(32) || phi.getType()->isIntegerTy(64))) continue;
      Web web;
      web.insert(&phi);
      const int lead = grow(web);
      seen.insert(web.begin(), web.end());
      if (lead > 0) chosen.push_back(std::move(web));
    }
  }
  for (const Web& web : chosen) retype(web);
}

}  // namespace heddle::ir::lower
