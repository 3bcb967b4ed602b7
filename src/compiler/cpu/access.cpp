// Loads and stores.
//
// Where runs of lanes touch consecutive addresses, each run is one vector access. A guard checks what the compiler
// could not prove. If it fails, the vector access goes to a scratch buffer instead, which a lane loop fills or empties.
// So the vector code exists once, and a lane that is not running never touches global memory.
#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/VectorUtils.h>

#include "compiler/cpu/lane_loop.h"

namespace heddle::cpu {
namespace {

using namespace llvm;
using ir::Op;

constexpr unsigned kShortestRun = 8;
/// x86 shuffles are cheap within 16 bytes, so fields are sorted in pieces of that size.
constexpr unsigned kPieceBytes = 16;

/// The address of lane 0, and whether each further lane is `stride` beyond the one before.
struct Progression {
  Value* start;
  Value* holds;
};

/// Whether a value comes from data that differs between lanes. Such an index is rarely a progression.
bool depends_on_data(const Warp& warp, const Value* value) {
  constexpr unsigned kMostSearched = 24;
  SmallSetVector<const Value*, kMostSearched> seen;
  seen.insert(value);
  for (unsigned next = 0; next < seen.size() && next < kMostSearched; ++next) {
    if (!warp.shapes.of(seen[next]).varying()) continue;
    const auto* instruction = cast<Instruction>(seen[next]);
    // The allocas of the general form hold values of any origin.
    if (isa<LoadInst>(instruction) && isa<AllocaInst>(instruction->getOperand(0))) continue;
    if (instruction->mayReadFromMemory()) return true;
    seen.insert(instruction->op_begin(), instruction->op_end());
  }
  return false;
}

/// Checks at run time whether a value is a progression. The check moves down to the narrowest varying operand.
std::optional<Progression> guess_progression(Warp& warp, Value* value, int64_t stride, unsigned depth = 0) {
  Builder& b = warp.b;
  Type* type = value->getType();
  const ir::Shape shape = warp.shapes.of(value);
  if (!shape.varying()) {
    if (shape.parts != 1 || !shape.has_stride(stride)) return std::nullopt;
    return Progression{warp.in_lane(value, 0), warp.guard(value)};
  }

  constexpr unsigned kDeepest = 8;
  auto& instruction = *cast<Instruction>(value);
  const unsigned opcode = depth < kDeepest ? instruction.getOpcode() : 0;
  const auto* disjoint = dyn_cast<PossiblyDisjointInst>(value);
  if (opcode == Instruction::Add || (opcode == Instruction::Or && disjoint->isDisjoint())) {
    for (unsigned side = 0; side < 2; ++side) {
      Value* term = instruction.getOperand(side);
      const ir::Shape known = warp.shapes.of(term);
      const int64_t step = known.offsets[1] - known.offsets[0];
      if (known.varying() || known.parts != 1 || !isInt<32>(step) || !known.has_stride(step)) continue;
      const auto rest = guess_progression(warp, instruction.getOperand(1 - side), stride - step, depth + 1);
      if (!rest) return std::nullopt;
      return Progression{b.CreateAdd(rest->start, warp.in_lane(term, 0)), b.both(rest->holds, warp.guard(term))};
    }
  } else if ((opcode == Instruction::Shl || opcode == Instruction::Mul) &&
             isa<ConstantInt>(instruction.getOperand(1))) {
    int64_t factor = cast<ConstantInt>(instruction.getOperand(1))->getSExtValue();
    if (opcode == Instruction::Shl) factor = factor >= 0 && factor < 31 ? int64_t{1} << factor : 0;
    if (factor == 0 || stride % factor != 0) return std::nullopt;
    const auto inner = guess_progression(warp, instruction.getOperand(0), stride / factor, depth + 1);
    if (!inner) return std::nullopt;
    return Progression{b.CreateMul(inner->start, ConstantInt::getSigned(type, factor)), inner->holds};
  } else if ((opcode == Instruction::SExt || opcode == Instruction::ZExt) &&
             instruction.getOperand(0)->getType()->isIntegerTy(32) && stride >= 0 && isInt<16>(stride)) {
    const auto inner = guess_progression(warp, instruction.getOperand(0), stride, depth + 1);
    if (!inner) return std::nullopt;
    const bool is_signed = opcode == Instruction::SExt;
    Value* limit = b.getInt32((is_signed ? INT32_MAX : UINT32_MAX) - stride * (kWarpSize - 1));
    Value* fits = b.CreateICmp(is_signed ? CmpInst::ICMP_SLE : CmpInst::ICMP_ULE, inner->start, limit);
    return Progression{b.CreateIntCast(inner->start, type, is_signed), b.both(inner->holds, fits)};
  }

  if (depends_on_data(warp, value)) return std::nullopt;
  ir::Offsets steps;
  for (unsigned lane = 0; lane < kWarpSize; ++lane) steps[lane] = stride * lane;
  Value* starts = b.CreateSub(warp.vector(value), warp.constant_vector(type, steps));
  Value* start = b.CreateExtractElement(warp.vector(value), uint64_t{0});
  Value* differences = b.CreateXor(starts, b.CreateVectorSplat(kWarpSize, start));
  return Progression{start, b.CreateIsNull(b.CreateOrReduce(differences))};
}

/// The longest runs of lanes in which addresses rise by `bytes`, or 0 if none is worth a vector access.
unsigned run_length(const ir::Shape& shape, unsigned bytes) {
  for (unsigned run = kWarpSize / shape.parts; run >= kShortestRun; run /= 2) {
    if (shape.has_stride(bytes, run)) return run;
  }
  return 0;
}

class Access {
 public:
  Access(Warp& warp, Instruction& instruction) : warp_(warp), b_(warp.b), instruction_(instruction) {
    const std::optional<Op> op = ir::op_of(&instruction);
    if (auto* store = dyn_cast<StoreInst>(&instruction)) stored_.push_back(store->getValueOperand());
    if (op == Op::StoreWide) append_range(stored_, drop_begin(cast<CallInst>(instruction).args()));
    pointer_ = instruction.getOperand(isa<StoreInst>(instruction) ? 1 : 0);
    address_ = cast<IntToPtrInst>(pointer_)->getOperand(0);
    space_ = pointer_->getType()->getPointerAddressSpace();

    Type* type = stored_.empty() ? instruction.getType() : stored_.front()->getType();
    fields_ = type->isStructTy() ? type->getStructNumElements() : std::max<unsigned>(stored_.size(), 1);
    element_ = type->isStructTy() ? type->getStructElementType(0) : type;
    whole_ = fields_ == 1 ? element_ : FixedVectorType::get(element_, fields_);
    bytes_ = element_->getPrimitiveSizeInBits() / 8 * fields_;
    volatile_ = instruction.isVolatile() || instruction.isAtomic() || op == Op::LoadWideVolatile;
  }

  void emit() { stored_.empty() ? load() : store(); }

 private:
  /// In shared and local memory, idle lanes can be read and written back: see kCpuSlackBytes.
  bool has_slack() const { return space_ == ir::kShared || space_ == ir::kLocal; }

  LoadInst* read(Type* type, Value* pointer) { return b_.CreateAlignedLoad(type, pointer, Align(1), volatile_); }
  void write(Value* value, Value* pointer) { b_.CreateAlignedStore(value, pointer, Align(1), volatile_); }

  /// `pointer` if the part of the warp has a running lane, else somewhere harmless.
  Value* unless_idle(Value* pointer, unsigned part, unsigned parts) {
    Value* running = warp_.any_running(part, parts);
    return running == b_.getTrue() ? pointer : b_.CreateSelect(running, pointer, warp_.scratch());
  }

  /// Sets runs_, and returns whether they may be used. `whole_warp` says whether idle lanes rule that out.
  Value* find_runs(bool whole_warp) {
    const ir::Shape shape = warp_.shapes.of(address_);
    if (shape.varying()) {
      const auto progression = guess_progression(warp_, address_, bytes_);
      if (!progression) return b_.getFalse();
      runs_.push_back(warp_.pointer(progression->start, space_));
      return b_.both(warp_.all_running(), progression->holds);
    }
    const unsigned run = run_length(shape, bytes_);
    if (run == 0) return b_.getFalse();
    const unsigned count = kWarpSize / run;
    for (unsigned i = 0; i < count; ++i) {
      Value* pointer = warp_.pointer(warp_.in_lane(address_, i * run), space_);
      runs_.push_back(whole_warp ? pointer : unless_idle(pointer, i, count));
    }
    return b_.both(whole_warp ? warp_.all_running() : b_.getTrue(), warp_.guard(address_));
  }

  unsigned run_lanes() const { return kWarpSize / runs_.size(); }
  Value* piece_pointer(unsigned piece) {
    const unsigned run_bytes = run_lanes() * bytes_;
    return b_.advance(runs_[piece * kPieceBytes / run_bytes], piece * kPieceBytes % run_bytes);
  }
  unsigned piece_elements() const { return kPieceBytes * fields_ / bytes_; }

  /// Within each piece: the even (0) or odd (1) elements of `a`, then those of `b`.
  Value* unzip(Value* a, Value* b, unsigned which) {
    const unsigned n = piece_elements();
    SmallVector<int, kWarpSize> order;
    for (unsigned i = 0; i < kWarpSize; ++i) {
      const unsigned from = i % n * 2 + which;
      order.push_back(i / n * n + (from < n ? from : from - n + kWarpSize));
    }
    return b_.CreateShuffleVector(a, b, order);
  }

  /// Within each piece: the first (0) or second (1) halves of `a` and `b`, alternating.
  Value* zip(Value* a, Value* b, unsigned which) {
    const unsigned n = piece_elements();
    SmallVector<int, kWarpSize> order;
    for (unsigned i = 0; i < kWarpSize; ++i) {
      const unsigned from = i % n + which * n;
      order.push_back(i / n * n + from / 2 + from % 2 * kWarpSize);
    }
    return b_.CreateShuffleVector(a, b, order);
  }

  Value* join(ArrayRef<Value*> vectors) { return vectors.size() == 1 ? vectors[0] : concatenateVectors(b_, vectors); }
  Value* slice(Value* vector, unsigned first, unsigned count) {
    return count == kWarpSize ? vector : b_.CreateShuffleVector(vector, createSequentialMask(first, count, 0));
  }

  SmallVector<Value*> read_runs() {
    SmallVector<Value*> rows;
    for (unsigned row = 0; row < fields_; ++row) {
      SmallVector<Value*> pieces;
      if (fields_ == 1) {
        for (Value* run : runs_) pieces.push_back(read(FixedVectorType::get(element_, run_lanes()), run));
      }
      for (unsigned piece = row; fields_ > 1 && piece < bytes_ * kWarpSize / kPieceBytes; piece += fields_) {
        pieces.push_back(read(FixedVectorType::get(element_, piece_elements()), piece_pointer(piece)));
      }
      rows.push_back(join(pieces));
    }
    for (unsigned step = 1; step < fields_; step *= 2) {
      SmallVector<Value*> next(fields_);
      for (unsigned i = 0; i < fields_; ++i)
        next[i / 2 + i % 2 * fields_ / 2] = unzip(rows[i & ~1U], rows[i | 1], i % 2);
      rows = next;
    }
    return rows;
  }

  void write_runs(bool blend) {
    SmallVector<Value*> rows;
    for (Value* field : stored_) rows.push_back(warp_.vector(field));
    if (fields_ == 1) {
      Value* running = blend ? warp_.spread(warp_.mask, element_) : nullptr;
      for (unsigned i = 0; i < runs_.size(); ++i) {
        Value* value = slice(rows[0], i * run_lanes(), run_lanes());
        if (blend) {
          value =
              b_.CreateSelect(slice(running, i * run_lanes(), run_lanes()), value, read(value->getType(), runs_[i]));
        }
        // Volatile, or LLVM fuses the blend into AVX2's masked store, which takes AMD's processors 40 operations.
        b_.CreateAlignedStore(value, runs_[i], Align(1), volatile_ || (blend && !warp_.avx512));
      }
      return;
    }
    for (unsigned step = 1; step < fields_; step *= 2) {
      SmallVector<Value*> next(fields_);
      for (unsigned i = 0; i < fields_; ++i) next[i] = zip(rows[i / 2], rows[i / 2 + fields_ / 2], i % 2);
      rows = next;
    }
    for (unsigned piece = 0; piece < bytes_ * kWarpSize / kPieceBytes; ++piece) {
      write(slice(rows[piece % fields_], piece / fields_ * piece_elements(), piece_elements()), piece_pointer(piece));
    }
  }

  void load() {
    if (const unsigned parts = warp_.shapes.of(address_).flat_parts()) {
      SmallVector<Value*> values;
      for (unsigned part = 0; part < parts; ++part) {
        LoadInst* value =
            read(whole_, unless_idle(warp_.pointer(warp_.base(address_, part, parts), space_), part, parts));
        if (parts == 1) value->copyMetadata(instruction_, {LLVMContext::MD_invariant_load});
        values.push_back(value);
      }
      return warp_.define_parts(instruction_, values);
    }

    Value* fast = find_runs(!has_slack());
    if (fast != b_.getTrue()) {
      Value* buffer = warp_.scratch();
      BasicBlock* direct = b_.GetInsertBlock();
      SmallVector<Value*> copies;
      BasicBlock* copied = nullptr;
      b_.when(
          b_.CreateNot(fast),
          [&] {
            {
              LaneLoop loop(warp_);
              loop.give(buffer, read(whole_, loop.operand(pointer_)));
            }
            for (unsigned i = 0; i < runs_.size(); ++i) copies.push_back(b_.advance(buffer, i * run_lanes() * bytes_));
            copied = b_.GetInsertBlock();
          },
          false);
      if (fast == b_.getFalse()) runs_ = {buffer};
      for (unsigned i = 0; fast != b_.getFalse() && i < runs_.size(); ++i) {
        PHINode* source = b_.CreatePHI(b_.getPtrTy(), 2);
        source->addIncoming(runs_[i], direct);
        source->addIncoming(copies[i], copied);
        runs_[i] = source;
      }
    }
    warp_.define_fields(instruction_, read_runs());
  }

  void store() {
    if (warp_.shapes.of(address_).uniform()) {
      // Which lane's value stays is undefined.
      Value* whole = PoisonValue::get(whole_);
      for (unsigned i = 0; i < fields_; ++i) {
        whole = fields_ == 1 ? warp_.first(stored_[i]) : b_.CreateInsertElement(whole, warp_.first(stored_[i]), i);
      }
      return write(whole, warp_.pointer(warp_.in_lane(address_, 0), space_));
    }

    const bool blend = has_slack() && fields_ == 1 && warp_.all_running() != b_.getTrue();
    Value* fast = find_runs(!blend);
    Value* buffer = warp_.scratch();
    if (fast == b_.getFalse()) runs_ = {buffer};
    for (unsigned i = 0; !isa<Constant>(fast) && i < runs_.size(); ++i) {
      runs_[i] = b_.CreateSelect(fast, runs_[i], b_.advance(buffer, i * run_lanes() * bytes_));
    }
    write_runs(blend && fast != b_.getFalse() && !warp_.shapes.of(address_).varying());
    b_.when(
        b_.CreateNot(fast),
        [&] {
          LaneLoop loop(warp_);
          write(b_.CreateLoad(whole_, b_.advance(buffer, loop.lane(), bytes_)), loop.operand(pointer_));
        },
        false);
  }

  Warp& warp_;
  Builder& b_;
  Instruction& instruction_;
  Value* pointer_;
  Value* address_;
  unsigned space_;
  SmallVector<Value*> stored_;
  Type* element_;
  Type* whole_;  ///< What one lane reads or writes.
  unsigned fields_;
  unsigned bytes_;
  bool volatile_;
  SmallVector<Value*, 4> runs_;  ///< The host pointer of each run's first lane.
};

}  // namespace

void emit_prefetch(Warp& warp, CallInst& call) {
  constexpr unsigned kLineBytes = 64;
  Builder& b = warp.b;
  Value* address = call.getArgOperand(0);
  const unsigned bytes = ir::constant_operand(call, 1);
  const auto fetch = [&](Value* start, unsigned lanes) {
    for (unsigned offset = 0; offset < lanes * bytes; offset += kLineBytes) {
      // A read of data that is to stay in all caches.
      b.CreateIntrinsic(
          Intrinsic::prefetch, b.getPtrTy(),
          {b.advance(warp.pointer(start, ir::kGlobal), offset), b.getInt32(0), b.getInt32(3), b.getInt32(1)});
    }
  };
  const ir::Shape shape = warp.shapes.of(address);
  if (shape.varying()) {
    if (const auto progression = guess_progression(warp, address, bytes)) fetch(progression->start, kWarpSize);
  } else if (const unsigned run = run_length(shape, bytes)) {
    for (unsigned lane = 0; lane < kWarpSize; lane += run) fetch(warp.in_lane(address, lane), run);
  }
}

void emit_access(Warp& warp, Instruction& instruction) { Access(warp, instruction).emit(); }

}  // namespace heddle::cpu
