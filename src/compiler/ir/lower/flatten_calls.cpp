// A subroutine is a function whose blocks become part of the kernel. Its caller pushes the values that live across the
// call, and then the number of the call site, on the local stack. Its return pops that number and switches on it.
#include "compiler/ir/lower/flatten_calls.h"

#include <llvm/ADT/MapVector.h>
#include <llvm/ADT/SCCIterator.h>
#include <llvm/Analysis/CallGraph.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/Cloning.h>
#include <llvm/Transforms/Utils/Local.h>
#include <llvm/Transforms/Utils/SSAUpdater.h>

#include "base/error.h"
#include "compiler/ir/intrinsics.h"
#include "compiler/ir/lower/routine.h"

namespace heddle::ir::lower {
namespace {

// In instructions. Subroutines are slow, but once vectorised, every 2000 instructions take about a second to compile.
constexpr uint64_t kAlwaysInlineSize = 40;
constexpr uint64_t kGrowthForOneFunction = 6000;
constexpr uint64_t kGrowthInAll = 12000;

/// The number of the call site lies this far below the callee's frame.
constexpr int kSiteOffset = -4;

/// A call of a subroutine. Only a branch to `landing` follows it, which starts by extracting the results.
struct Site {
  llvm::CallInst* call;
  llvm::BasicBlock* landing;
  std::vector<llvm::Value*> live;
};

struct Facts {
  bool is_subroutine = false;
  uint64_t inlined_bytes = 0;  ///< Its frame and those of the functions inlined into it.
  uint64_t total_bytes = 0;    ///< With those of its subroutines, but without recursion.
  std::vector<Site> callers;
};

std::vector<llvm::CallInst*> calls_of(llvm::Function* callee) {
  std::vector<llvm::CallInst*> calls;
  if (callee == nullptr) return calls;
  for (llvm::User* user : callee->users()) calls.push_back(llvm::cast<llvm::CallInst>(user));
  return calls;
}

llvm::Value* stack_pointer(llvm::IRBuilderBase& builder, llvm::Value* base, int64_t offset) {
  return builder.CreateIntToPtr(builder.CreateAdd(base, builder.getInt32(offset)), builder.getPtrTy(kLocal));
}

/// Traps before `place` unless `bytes` more fit above `top`.
void check_stack(llvm::Instruction* place, llvm::Value* top, uint64_t bytes) {
  llvm::IRBuilder<> builder(place);
  llvm::Value* end = builder.CreateAdd(builder.CreateZExt(top, builder.getInt64Ty()), builder.getInt64(bytes));
  llvm::Value* overflows =
      builder.CreateICmpUGT(end, builder.CreateZExt(call(builder, Op::LocalBytes), builder.getInt64Ty()));
  builder.SetInsertPoint(llvm::SplitBlockAndInsertIfThen(overflows, place, true));
  call(builder, Op::Trap, builder.getInt32(static_cast<uint32_t>(image::Trap::StackOverflow)));
}

/// Replaces the extractvalues of a call's result by the values that `packed` was built from.
void forward_results(llvm::ArrayRef<llvm::User*> extracts, llvm::Value* packed) {
  for (llvm::User* user : extracts) {
    auto* extract = llvm::cast<llvm::ExtractValueInst>(user);
    extract->replaceAllUsesWith(
        llvm::FindInsertedValue(packed != nullptr ? packed : extract->getAggregateOperand(), extract->getIndices()));
    extract->eraseFromParent();
  }
}

void inline_call(llvm::CallInst& site) {
  const llvm::SmallVector<llvm::User*> extracts(site.users());
  llvm::InlineFunctionInfo info;
  const llvm::InlineResult result = llvm::InlineFunction(site, info);
  if (!result.isSuccess()) fail(Status::Unknown, "internal error: cannot inline: {}", result.getFailureReason());
  forward_results(extracts, nullptr);
}

using Sites = llvm::MapVector<llvm::BasicBlock*, Site>;

/// Adds `value`, which `home` defines, to the sites across which it lives.
void note_liveness(llvm::Value& value, const llvm::BasicBlock* home, Sites& sites) {
  if (value.getType()->isStructTy()) return;
  llvm::SmallPtrSet<llvm::BasicBlock*, 16> live_in;
  llvm::SmallVector<llvm::BasicBlock*> work;
  for (const llvm::Use& use : value.uses()) {
    auto* user = llvm::cast<llvm::Instruction>(use.getUser());
    auto* phi = llvm::dyn_cast<llvm::PHINode>(user);
    work.push_back(phi != nullptr ? phi->getIncomingBlock(use) : user->getParent());
  }
  while (!work.empty()) {
    llvm::BasicBlock* block = work.pop_back_val();
    if (block == home || !live_in.insert(block).second) continue;
    if (auto* site = sites.find(block); site != sites.end()) site->second.live.push_back(&value);
    llvm::append_range(work, llvm::predecessors(block));
  }
}

/// For each value that lives across calls, its copies after them.
using Reloads = llvm::MapVector<llvm::Value*, std::vector<llvm::Instruction*>>;

/// Pushes the live values and the site's number before the call, and pops the values after it. Returns the bytes.
uint32_t save_live_values(Site& site, uint32_t number, Reloads& reloads) {
  const auto room = [](const llvm::Value* value) { return value->getType()->getScalarSizeInBits() > 32 ? 8U : 4U; };
  llvm::partition(site.live, [&](const llvm::Value* value) { return room(value) == 8; });
  uint32_t bytes = -kSiteOffset;
  for (const llvm::Value* value : site.live) bytes += room(value);
  bytes = align_up(bytes, kStackAlignment);

  llvm::IRBuilder<> before(site.call);
  llvm::IRBuilder<> after(site.landing, site.landing->begin());
  llvm::Value* top = before.CreateAdd(site.call->getArgOperand(0), before.getInt32(bytes));
  site.call->setArgOperand(0, top);
  llvm::Value* top_again = after.CreateExtractValue(site.call, 0);
  int64_t offset = -int64_t{bytes};
  for (llvm::Value* value : site.live) {
    llvm::Type* type = value->getType();
    llvm::Type* stored = type->getScalarSizeInBits() < 32 ? before.getInt32Ty() : type;
    const llvm::Align alignment(room(value));
    before.CreateAlignedStore(before.CreateZExt(value, stored), stack_pointer(before, top, offset), alignment);
    llvm::Value* loaded = after.CreateAlignedLoad(stored, stack_pointer(after, top_again, offset), alignment);
    reloads[value].push_back(llvm::cast<llvm::Instruction>(after.CreateTrunc(loaded, type)));
    offset += room(value);
  }
  before.CreateStore(before.getInt32(number), stack_pointer(before, top, kSiteOffset));
  return bytes;
}

void use_reloads(llvm::Function& function, const Reloads& reloads) {
  for (const auto& [value, copies] : reloads) {
    const auto uses = llvm::to_vector(llvm::make_pointer_range(value->uses()));
    auto* definition = llvm::dyn_cast<llvm::Instruction>(value);
    llvm::SSAUpdater updater;
    updater.Initialize(value->getType(), "");
    updater.AddAvailableValue(definition != nullptr ? definition->getParent() : &function.getEntryBlock(), value);
    for (llvm::Instruction* copy : copies) updater.AddAvailableValue(copy->getParent(), copy);
    for (llvm::Use* use : uses) updater.RewriteUseAfterInsertions(*use);
  }
}

/// Moves a subroutine's blocks into the kernel, and turns its calls and its return into branches.
void merge_subroutine(llvm::Function& kernel, llvm::Function& function, const std::vector<Site>& callers) {
  llvm::BasicBlock* entry = &function.getEntryBlock();
  llvm::ReturnInst* exit = nullptr;
  for (llvm::BasicBlock& block : function) {
    if (auto* found = llvm::dyn_cast<llvm::ReturnInst>(block.getTerminator())) exit = found;
  }
  kernel.splice(kernel.end(), &function);

  llvm::IRBuilder<> builder(entry, entry->begin());
  for (llvm::Argument& argument : function.args()) {
    llvm::PHINode* phi = builder.CreatePHI(argument.getType(), callers.size());
    for (const Site& site : callers)
      phi->addIncoming(site.call->getArgOperand(argument.getArgNo()), site.call->getParent());
    argument.replaceAllUsesWith(phi);
  }

  // Each result gets a value of its own, since what a recursive function returns may be the result of such a call.
  llvm::Value* results = llvm::Constant::getNullValue(function.getReturnType());
  if (exit != nullptr && callers.empty()) {
    llvm::changeToUnreachable(exit);
  } else if (exit != nullptr) {
    llvm::BasicBlock* last = exit->getParent();
    builder.SetInsertPoint(last->splitBasicBlock(exit)->begin());
    llvm::SmallVector<llvm::PHINode*> words;
    for (unsigned i = 0; i < results->getType()->getStructNumElements(); ++i) {
      words.push_back(builder.CreatePHI(results->getType()->getStructElementType(i), 1));
      words[i]->addIncoming(llvm::FindInsertedValue(exit->getReturnValue(), i), last);
    }
    for (unsigned i = 0; i < words.size(); ++i) results = builder.CreateInsertValue(results, words[i], i);
    llvm::Value* number = builder.CreateLoad(builder.getInt32Ty(), stack_pointer(builder, words[0], kSiteOffset));
    llvm::SwitchInst* choice = builder.CreateSwitch(number, callers[0].landing);
    for (uint32_t i = 1; i < callers.size(); ++i) choice->addCase(builder.getInt32(i), callers[i].landing);
    exit->eraseFromParent();
  }
  for (const Site& site : callers) {
    forward_results(llvm::to_vector(site.call->users()), results);
    site.call->getParent()->getTerminator()->setSuccessor(0, entry);
    site.call->eraseFromParent();
  }
}

class Flattener {
 public:
  Flattener(llvm::Function& kernel, const FrameSizes& frames, image::KernelInfo& info)
      : kernel_(kernel), module_(*kernel.getParent()), frames_(frames), info_(info) {}

  void run() {
    for (llvm::CallInst* site : calls_of(module_.getFunction(kStaticSharedPlaceholder))) {
      site->replaceAllUsesWith(llvm::ConstantInt::get(site->getType(), info_.static_shared_bytes));
      site->eraseFromParent();
    }
    const std::vector<llvm::Function*> order = callees_first();
    for (llvm::Function* function : order) inline_into(*function);
    for (llvm::Function* function : order) {
      if (function == &kernel_ || facts_[function].is_subroutine) {
        prepare_subroutine_calls(*function);
      } else {
        function->deleteBody();
      }
    }
    for (llvm::Function* function : order) {
      if (facts_[function].is_subroutine) merge_subroutine(kernel_, *function, facts_[function].callers);
    }
    finish();
  }

 private:
  /// Also marks the recursive functions, and empties those that only unreachable code called.
  std::vector<llvm::Function*> callees_first() {
    std::vector<llvm::Function*> order;
    llvm::CallGraph graph(module_);
    for (auto group = llvm::scc_begin(graph[&kernel_]); !group.isAtEnd(); ++group) {
      for (const llvm::CallGraphNode* node : *group) {
        if (!frames_.contains(node->getFunction())) continue;
        order.push_back(node->getFunction());
        facts_[node->getFunction()].is_subroutine = group.hasCycle();
        info_.uses_stack |= group.hasCycle();
      }
    }
    for (const auto& [function, bytes] : frames_) {
      if (!facts_.contains(function)) function->deleteBody();
    }
    return order;
  }

  std::vector<llvm::CallInst*> calls_in(llvm::Function& function, bool of_subroutines) {
    std::vector<llvm::CallInst*> calls;
    for (llvm::Instruction& instruction : llvm::instructions(function)) {
      auto* site = llvm::dyn_cast<llvm::CallInst>(&instruction);
      const auto callee = facts_.find(site != nullptr ? site->getCalledFunction() : nullptr);
      if (callee != facts_.end() && callee->second.is_subroutine == of_subroutines) calls.push_back(site);
    }
    return calls;
  }

  /// Inlines the function's callees, and then decides whether it will be inlined itself.
  void inline_into(llvm::Function& function) {
    const std::vector<llvm::CallInst*> calls = calls_in(function, false);
    uint64_t deepest = 0;
    for (llvm::CallInst* site : calls) deepest = std::max(deepest, facts_[site->getCalledFunction()].inlined_bytes);
    for (llvm::CallInst* check : calls_of(module_.getFunction(kStackCheckPlaceholder))) {
      if (check->getFunction() != &function) continue;
      info_.uses_stack = true;
      check_stack(check, check->getArgOperand(0), deepest);
      check->eraseFromParent();
    }
    for (llvm::CallInst* site : calls) inline_call(*site);
    llvm::EliminateUnreachableBlocks(function);

    Facts& facts = facts_[&function];
    facts.inlined_bytes = facts.total_bytes = frames_.at(&function) + deepest;
    const uint64_t size = function.getInstructionCount();
    if (facts.is_subroutine || function.use_empty() || size <= kAlwaysInlineSize) return;
    const uint64_t growth = size * (function.getNumUses() - 1);
    facts.is_subroutine = growth > std::min(kGrowthForOneFunction, growth_left_);
    if (!facts.is_subroutine) growth_left_ -= growth;
  }

  /// Leaves no value alive across a call of a subroutine.
  void prepare_subroutine_calls(llvm::Function& function) {
    Sites sites;
    for (llvm::CallInst* site : calls_in(function, true)) {
      llvm::BasicBlock* landing = site->getParent()->splitBasicBlock(site->getNextNode());
      sites[landing] = {site, landing};
    }
    if (sites.empty()) return;
    for (llvm::Argument& argument : function.args()) note_liveness(argument, &function.getEntryBlock(), sites);
    for (llvm::Instruction& value : llvm::instructions(function)) note_liveness(value, value.getParent(), sites);

    Facts& facts = facts_[&function];
    Reloads reloads;
    std::vector<std::pair<llvm::Instruction*, uint64_t>> checks;
    for (auto& [landing, site] : sites) {
      Facts& callee = facts_[site.call->getCalledFunction()];
      // This marks the place before the pushes, and follows the top of the stack through use_reloads.
      auto* mark = new llvm::FreezeInst(site.call->getArgOperand(0), "", site.call->getIterator());
      const uint32_t pushed = save_live_values(site, callee.callers.size(), reloads);
      checks.emplace_back(mark, pushed + callee.inlined_bytes);
      const uint64_t below = site.call->getCalledFunction() == &function ? 0 : callee.total_bytes;
      facts.total_bytes = std::max(facts.total_bytes, facts.inlined_bytes + pushed + below);
      callee.callers.push_back(site);
    }
    use_reloads(function, reloads);
    for (const auto& [mark, bytes] : checks) {
      if (info_.uses_stack) check_stack(mark, mark->getOperand(0), bytes);
      mark->eraseFromParent();
    }
  }

  void finish() {
    for (const auto& [function, bytes] : frames_) {
      if (function != &kernel_) function->deleteBody();
    }
    for (llvm::CallInst* exit : calls_of(module_.getFunction(kExitPlaceholder))) {
      llvm::BasicBlock* block = exit->getParent();
      block->erase(exit->getIterator(), block->end());
      llvm::IRBuilder<>(block).CreateRetVoid();
    }
    llvm::EliminateUnreachableBlocks(kernel_);
    for (llvm::BasicBlock& block : kernel_) {
      for (llvm::Instruction& instruction : llvm::make_early_inc_range(llvm::reverse(block))) {
        if (llvm::isInstructionTriviallyDead(&instruction)) instruction.eraseFromParent();
      }
    }
    for (llvm::Function& function : llvm::make_early_inc_range(module_)) {
      if (&function != &kernel_ && function.use_empty()) function.eraseFromParent();
    }

    const uint64_t bytes = facts_[&kernel_].total_bytes;
    if (bytes > kMaxLocalBytes) {
      fail(Status::InvalidPtx, "each thread needs {} bytes of local memory; the limit is {}", bytes, kMaxLocalBytes);
    }
    info_.local_bytes = bytes;
  }

  llvm::Function& kernel_;
  llvm::Module& module_;
  const FrameSizes& frames_;
  image::KernelInfo& info_;
  std::unordered_map<llvm::Function*, Facts> facts_;
  uint64_t growth_left_ = kGrowthInAll;
};

}  // namespace

void flatten_calls(llvm::Function& kernel, const FrameSizes& frames, image::KernelInfo& info) {
  Flattener(kernel, frames, info).run();
}

}  // namespace heddle::ir::lower
