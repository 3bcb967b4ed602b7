#pragma once

#include <vector>

#include "compiler/cpu/builder.h"
#include "image/kernel.h"

namespace heddle::cpu {

/// The loop that runs a block's warps, one at a time, on one worker.
///
/// The code for one warp is built straight through, and calls suspend points such as barrier() where another warp must
/// run. finish() then cuts the code at those points: the loop resumes each warp where it stopped, and values that live
/// across a point move to the warp's frame.
class BlockLoop {
 public:
  /// Leaves `builder` at the start of the code for one warp. `kernel` is the kernel IR, to see what it needs.
  BlockLoop(Builder& builder, const llvm::Function& kernel, const image::BlockShape& shape);

  llvm::Value* warp() const { return warp_; }
  /// The lanes that are threads of the block.
  llvm::Value* present_lanes() const { return present_; }
  /// Room that belongs to the current warp for as long as the block runs.
  llvm::Value* frame_slot(llvm::Type* type);

  /// `threads` is 0 for the whole block. `count` is added to the barrier's sum, which is returned if `count` is given.
  llvm::Value* barrier(llvm::Value* id, llvm::Value* threads, bool wait, llvm::Value* count);
  /// Lets the other warps run. With `polling`, other blocks too, once no warp can do anything else.
  void yield(bool polling);
  void exit_warp();

  /// Returns the size of a warp's frame.
  uint32_t finish();

 private:
  llvm::Value* state(size_t offset);
  llvm::Value* get(size_t offset);
  void set(size_t offset, llvm::Value* value);
  void add_to_set(size_t offset, llvm::Value* warps);
  void arrive(llvm::Value* id, llvm::Value* threads, image::Arrival arrival, llvm::Value* count);
  void suspend();
  void build_plain_loop(llvm::Value* warps);
  void build_scheduler(llvm::Value* warps);
  void cut();

  Builder& b_;
  bool suspends_ = false;
  bool polls_ = false;
  bool counts_ = false;
  /// Some barrier has a thread count or does not wait, so the device's routine keeps track of them all.
  bool named_barriers_ = false;

  llvm::Value* state_ = nullptr;
  llvm::Value* warp_ = nullptr;
  llvm::Value* warp_bit_ = nullptr;
  llvm::Value* present_ = nullptr;
  llvm::Instruction* frame_offset_ = nullptr;
  llvm::Value* frame_ = nullptr;
  uint32_t frame_bytes_ = 0;
  llvm::BasicBlock* next_warp_ = nullptr;
  llvm::SwitchInst* resume_ = nullptr;
  llvm::FunctionCallee marker_;
  uint32_t points_ = 0;
};

}  // namespace heddle::cpu
