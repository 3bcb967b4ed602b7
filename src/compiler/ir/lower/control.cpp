// Branches, ends and block barriers.
#include "compiler/ir/lower/routine.h"
#include "compiler/ir/lower/rules.h"

namespace heddle::ir::lower {
namespace {

llvm::BasicBlock* label(Instruction& in, std::string_view name) {
  const Symbol* symbol = in.routine.find(name);
  if (symbol == nullptr || symbol->kind != Symbol::Kind::Label) malformed("there is no label {} in scope", name);
  return symbol->block;
}

/// bra and ret.
void branch(Instruction& in) {
  in.take("uni");
  llvm::BasicBlock* target = in.is("ret") ? in.routine.return_block() : label(in, in.operand(0).name);
  if (in.guard) {
    in.builder.jump_if(*in.guard, target);
  } else {
    in.builder.jump(target);
  }
}

void branch_indexed(Instruction& in) {
  in.require("idx");
  in.take("uni");
  const Symbol* list = in.symbol(in.operand(1));
  if (list == nullptr || list->kind != Symbol::Kind::Targets) malformed("operand 2 must name a .branchtargets list");
  std::vector<Builder::Case> cases;
  cases.reserve(list->targets->targets.size());
  for (const std::string& target : list->targets->targets) cases.push_back({cases.size(), label(in, target)});
  in.builder.jump_by(in.read(0, kB32), cases);
  in.builder.trap(image::Trap::Instruction);
}

void exit_thread(Instruction& in) {
  if (in.routine.is_kernel()) {
    in.builder.jump(in.routine.return_block());
  } else {
    in.builder.placeholder(kExitPlaceholder);
    in.builder.unreachable();
  }
}

/// trap, and brkpt, as no debugger is attached.
void trap(Instruction& in) { in.builder.trap(image::Trap::Instruction); }

/// In a cluster of one block, waiting for the whole block at `wait` covers `arrive` too.
void cluster_barrier(Instruction& in) {
  in.choose("release relaxed acquire");
  if (in.require("arrive wait") == 1) in.builder.intrinsic(Op::Barrier, {0, 0});
}

/// bar and barrier.
void barrier(Instruction& in) {
  if (in.is("bar") && in.take("warp")) {
    in.require("sync");
    in.builder.intrinsic(Op::WarpSync, {in.read(0, kB32)});
    return;
  }
  in.take("aligned");
  if (in.take("cluster")) {
    cluster_barrier(in);
    return;
  }
  in.take("cta");
  enum Form : uint8_t { Sync, Arrive, Reduce };
  const unsigned form = in.require("sync arrive red");
  const size_t first = form == Reduce ? 1 : 0;
  const Expr number = in.read(first, kB32);
  if (number.constant().value_or(0) > 15 && in.operand(first).kind == ptx::Operand::Kind::Integer) {
    malformed("barriers are numbered from 0 to 15");
  }
  const Expr id = number & 15;
  const bool has_count = form == Arrive || in.operand_count() > (form == Reduce ? 3 : 1);
  const Expr threads = has_count ? in.read(first + 1, kB32) : in.builder.i32(0);
  if (form != Reduce) {
    in.builder.intrinsic(form == Sync ? Op::Barrier : Op::BarrierArrive, {id, threads});
    return;
  }
  enum Operation : uint8_t { Count, And, Or };
  const unsigned operation = in.require("popc and or");
  in.type(operation == Count ? "u32" : "pred");
  const Expr vote = in.read(has_count ? 3 : 2, kPred);
  const Expr count = in.builder.intrinsic(Op::BarrierCount, {id, threads, operation == And ? ~vote : vote});
  in.write(operation == Count ? count : operation == And ? count.eq(0) : count.ne(0));
}

/// The manual allows a sleep of no length.
void sleep(Instruction& in) { in.read(0, in.type("u32")); }

/// A grid starts only when those before it in its stream have ended.
void grid_dependency(Instruction& in) { in.require("launch_dependents wait"); }

void performance_event(Instruction& in) {
  in.take("mask");
  in.read_constant(0);
}

void register_budget(Instruction& in) {
  for (const char* list : {"inc dec", "sync", "aligned", "u32"}) in.require(list);
  in.read_constant(0);
}

constexpr Rule kRules[] = {
    {"bra ret", branch},
    {"brx", branch_indexed, Rule::Guard::Branch},
    {"exit", exit_thread, Rule::Guard::Branch},
    {"trap brkpt", trap, Rule::Guard::Branch},
    {"bar barrier", barrier, Rule::Guard::Branch},
    {"nanosleep", sleep},
    {"griddepcontrol", grid_dependency},
    {"pmevent", performance_event},
    {"setmaxnreg", register_budget},
};

}  // namespace

Rules control_rules() { return kRules; }

}  // namespace heddle::ir::lower
