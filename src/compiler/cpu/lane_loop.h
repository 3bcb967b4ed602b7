#pragma once

#include "compiler/cpu/warp.h"

namespace heddle::cpu {

/// A scalar loop over some lanes: the way to do whatever has no vector form, and the slow side of every guard.
/// Code that is built while the object lives is the body.
class LaneLoop {
 public:
  /// `lanes` is an i32 that is not 0.
  LaneLoop(Warp& warp, llvm::Value* lanes);
  explicit LaneLoop(Warp& warp) : LaneLoop(warp, warp.mask) {}
  LaneLoop(const LaneLoop&) = delete;
  LaneLoop& operator=(const LaneLoop&) = delete;
  ~LaneLoop();

  llvm::Value* lane() const { return lane_; }

  /// A value of kernel IR, in the current lane. For a pointer, the host pointer.
  llvm::Value* operand(llvm::Value* value) { return scalar(value, 0); }

  /// Makes `value` the current lane's element of `scratch`. After the loop, collect() gives the vector.
  void give(llvm::Value* scratch, llvm::Value* value);
  static llvm::Value* collect(Warp& warp, llvm::Value* scratch, llvm::Type* element);

 private:
  llvm::Value* scalar(llvm::Value* value, unsigned depth);
  llvm::Value* from_shape(llvm::Value* value, const ir::Shape& shape);
  llvm::Value* before_loop(llvm::function_ref<llvm::Value*()> build);

  Warp& warp_;
  Builder& b_;
  llvm::Instruction* entry_;
  llvm::PHINode* left_;
  llvm::Value* lane_;
  bool counted_;
  llvm::DenseMap<llvm::Value*, llvm::Value*> scalars_;
};

/// Runs an instruction once for each running lane, and defines its result.
void emit_lane_by_lane(Warp& warp, llvm::Instruction& instruction, llvm::function_ref<llvm::Value*(LaneLoop&)> body);

/// A copy of an instruction with other operands, without the promises that held only for the lanes that ran it.
/// A disjoint `or` becomes the addition that it stands for.
llvm::Instruction* emit_copy(Builder& b, const llvm::Instruction& instruction,
                             llvm::function_ref<llvm::Value*(llvm::Value*)> operand);

}  // namespace heddle::cpu
