// Both jobs try values: give a field one, fold what follows from it, and see which blocks can still be reached. Unlike
// a range analysis, that finds the end of `if (n == 1) break; ... if (n == 2) break; ...` when n is at most 2.
#include "compiler/ir/passes/selectors.h"

#include <llvm/ADT/DenseSet.h>
#include <llvm/ADT/SetOperations.h>
#include <llvm/Analysis/InstructionSimplify.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Transforms/Utils/Local.h>

#include <map>

#include "compiler/ir/intrinsics.h"
#include "compiler/ir/passes/passes.h"
#include "image/selectors.h"

namespace heddle::ir {
namespace {

using namespace llvm;
using Blocks = DenseSet<BasicBlock*>;
using Reads = std::vector<Instruction*>;

/// Smaller kernels compile quickly as they are.
constexpr uint32_t kLeastInstructions = 1000;
/// A selector reaches new code with this many of the values from kLowCount + 1 to kLastTried. Flags, sizes and the
/// remainders of unrolled loops do not.
constexpr uint32_t kLeastSteps = 5;
constexpr uint32_t kLastTried = 15;
/// The parts of a kernel that one selector, and all of them, must be able to remove.
constexpr double kLeastGain = 0.04;
constexpr double kLeastTotalGain = 0.25;

/// The value of a sum of constants. With `from_base`, ParameterBase is one of its terms, and counts as 0.
std::optional<uint64_t> constant_sum(const Value* value, bool from_base) {
  if (const auto* constant = dyn_cast<ConstantInt>(value); constant && !from_base) return constant->getZExtValue();
  if (from_base && op_of(value) == Op::ParameterBase) return 0;
  const auto* sum = dyn_cast<BinaryOperator>(value);
  if (sum == nullptr || sum->getOpcode() != Instruction::Add) return std::nullopt;
  const auto left = constant_sum(sum->getOperand(0), from_base);
  const auto right = left ? constant_sum(sum->getOperand(1), false) : std::nullopt;
  return left && right ? std::optional(*left + *right) : std::nullopt;
}

std::optional<uint64_t> parameter_offset(const Value* address) {
  const auto* pointer = dyn_cast<IntToPtrInst>(address);
  return pointer != nullptr ? constant_sum(pointer->getOperand(0), true) : std::nullopt;
}

std::optional<image::Field> field_read_by(const Instruction& instruction) {
  const Type* type = instruction.getType();
  if (!type->isIntegerTy(8) && !type->isIntegerTy(16) && !type->isIntegerTy(32)) return std::nullopt;
  const uint32_t size = type->getIntegerBitWidth() / 8;
  const auto* load = dyn_cast<LoadInst>(&instruction);
  uint64_t element = 0;
  if (const auto* extract = dyn_cast<ExtractElementInst>(&instruction)) {
    const auto* index = dyn_cast<ConstantInt>(extract->getIndexOperand());
    if (index == nullptr) return std::nullopt;
    load = dyn_cast<LoadInst>(extract->getVectorOperand());
    element = index->getZExtValue();
  }
  const auto offset = load != nullptr ? parameter_offset(load->getPointerOperand()) : std::nullopt;
  if (!offset || *offset > INT32_MAX) return std::nullopt;
  return image::Field{static_cast<uint32_t>(*offset + element * size), size};
}

std::map<image::Field, Reads> find_reads(Function& kernel) {
  std::map<image::Field, Reads> reads;
  for (Instruction& instruction : instructions(kernel)) {
    if (const auto field = field_read_by(instruction)) reads[*field].push_back(&instruction);
  }
  return reads;
}

/// What follows from one value of one field.
class Trial {
 public:
  Trial(const Reads& reads, uint32_t value) : kernel_(*reads.front()->getFunction()) {
    for (Instruction* read : reads) known_[read] = ConstantInt::get(cast<IntegerType>(read->getType()), value);
    for (Reads pending = reads; !pending.empty();) {
      Instruction* source = pending.back();
      pending.pop_back();
      for (User* user : source->users()) {
        auto* instruction = cast<Instruction>(user);
        if (isa<BranchInst, SwitchInst>(instruction)) {
          decisions_[instruction] = known_.lookup(source);
        } else if (ConstantInt* result = fold(*instruction)) {
          known_[instruction] = result;
          pending.push_back(instruction);
        }
      }
    }
  }

  /// The condition of a terminator, or null if the field does not decide it.
  ConstantInt* decision(Instruction* terminator) const { return decisions_.lookup(terminator); }

  uint32_t edges_cut() const {
    uint32_t count = 0;
    for (const auto& [terminator, condition] : decisions_) count += terminator->getNumSuccessors() - 1;
    return count;
  }

  Blocks live_blocks() const {
    Blocks live;
    for (std::vector<BasicBlock*> pending{&kernel_.getEntryBlock()}; !pending.empty();) {
      BasicBlock* block = pending.back();
      pending.pop_back();
      if (!live.insert(block).second) continue;
      Instruction* terminator = block->getTerminator();
      const ConstantInt* condition = decision(terminator);
      if (condition == nullptr) {
        append_range(pending, successors(block));
      } else if (auto* choice = dyn_cast<SwitchInst>(terminator)) {
        pending.push_back(choice->findCaseValue(condition)->getCaseSuccessor());
      } else {
        pending.push_back(terminator->getSuccessor(condition->isOne() ? 0 : 1));
      }
    }
    return live;
  }

 private:
  /// Null unless the instruction has just become constant.
  ConstantInt* fold(Instruction& instruction) const {
    if (known_.contains(&instruction) || !instruction.getType()->isIntegerTy() ||
        !isa<BinaryOperator, CastInst, ICmpInst, SelectInst, PHINode, MinMaxIntrinsic, FreezeInst>(instruction)) {
      return nullptr;
    }
    SmallVector<Value*, 4> operands;
    for (Value* operand : instruction.operands()) {
      ConstantInt* constant = known_.lookup(operand);
      operands.push_back(constant != nullptr ? constant : operand);
    }
    if (isa<PHINode>(instruction)) return all_equal(operands) ? dyn_cast<ConstantInt>(operands[0]) : nullptr;
    const SimplifyQuery query = SimplifyQuery(kernel_.getDataLayout()).getWithoutUndef();
    return dyn_cast_or_null<ConstantInt>(simplifyInstructionWithOperands(&instruction, operands, query));
  }

  Function& kernel_;
  DenseMap<Value*, ConstantInt*> known_;
  DenseMap<Instruction*, ConstantInt*> decisions_;
};

/// Measures sets of blocks as parts of the whole kernel.
class Scales {
 public:
  explicit Scales(Function& kernel) {
    for (BasicBlock& block : kernel) total_ += sizes_[&block] = block.size();
  }

  double operator()(const Blocks& blocks) const {
    size_t size = 0;
    for (BasicBlock* block : blocks) size += sizes_.lookup(block);
    return static_cast<double>(size) / static_cast<double>(total_);
  }

 private:
  DenseMap<BasicBlock*, size_t> sizes_;
  size_t total_ = 0;
};

struct Verdict {
  bool counts = false;
  double gain = 0;
};

Verdict judge(const Reads& reads, const Scales& weigh) {
  if (Trial(reads, image::kLowCount + 1).edges_cut() < kLeastSteps) return {};
  Blocks seen;
  Blocks low;
  Blocks live;
  uint32_t steps = 0;
  double heaviest = 0;
  for (uint32_t value = 0; value <= kLastTried; ++value) {
    live = Trial(reads, value).live_blocks();
    heaviest = std::max(heaviest, weigh(live));
    if (set_union(seen, live) && value > image::kLowCount) ++steps;
    if (value == image::kLowCount) low = seen;
  }
  if (steps < kLeastSteps) return {};
  // The highest count runs the code of the lower ones too. The highest choice runs only its own.
  const Blocks high = set_difference(seen, low);
  const bool counts = weigh(set_intersection(high, live)) > weigh(high) / 2;
  return {counts, 1 - (counts ? weigh(low) : heaviest)};
}

void apply(const Reads& reads, const image::Assumption& assumption) {
  // Null where two values that both reach the block disagree.
  DenseMap<BasicBlock*, ConstantInt*> agreed;
  for (uint32_t value = assumption.low; value <= assumption.high; ++value) {
    const Trial trial(reads, value);
    for (BasicBlock* block : trial.live_blocks()) {
      ConstantInt* condition = trial.decision(block->getTerminator());
      ConstantInt*& entry = agreed.try_emplace(block, condition).first->second;
      if (entry != condition) entry = nullptr;
    }
  }
  for (const auto& [block, condition] : agreed) {
    if (condition != nullptr) block->getTerminator()->setOperand(0, condition);
  }
}

}  // namespace

std::vector<image::Selector> find_selectors(Function& kernel) {
  if (kernel.getInstructionCount() < kLeastInstructions) return {};
  const Scales scales(kernel);
  std::vector<image::Selector> selectors;
  double total_gain = 0;
  for (const auto& [field, reads] : find_reads(kernel)) {
    const Verdict verdict = judge(reads, scales);
    if (verdict.gain < kLeastGain) continue;
    selectors.push_back({field, verdict.counts});
    total_gain += verdict.gain;
  }
  if (total_gain < kLeastTotalGain) selectors.clear();
  return selectors;
}

void apply_assumptions(Function& kernel, std::span<const image::Assumption> assumptions) {
  if (assumptions.empty()) return;
  const std::map<image::Field, Reads> reads = find_reads(kernel);
  for (const image::Assumption& assumption : assumptions) {
    const auto found = reads.find(assumption.field);
    if (found != reads.end() && image::is_narrow(assumption)) apply(found->second, assumption);
  }
  for (BasicBlock& block : kernel) ConstantFoldTerminator(&block);
  run_llvm_passes(kernel, "unreachableblockelim");
}

}  // namespace heddle::ir
