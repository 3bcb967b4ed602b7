// mov, and the instructions that compute addresses.
#include "compiler/ir/lower/routine.h"
#include "compiler/ir/lower/rules.h"
#include "compiler/ir/lower/special_registers.h"

namespace heddle::ir::lower {
namespace {

/// How many elements the operand packs: those in its braces, or those of a vector register.
unsigned element_count(Instruction& in, const ptx::Operand& operand) {
  if (operand.kind == ptx::Operand::Kind::Vector) return operand.items.size();
  const Symbol* symbol = in.symbol(operand);
  const bool is_whole = symbol != nullptr && symbol->kind == Symbol::Kind::Register && operand.component.empty();
  return is_whole ? symbol->variable->vector : 1;
}

/// Regroups bits into `count` equal parts. The lowest comes first, before and after.
Values regroup(Values parts, size_t count) {
  while (parts.size() != count) {
    Values next;
    const unsigned half = parts[0].width() / 2;
    for (size_t i = 0; i < parts.size(); ++i) {
      if (parts.size() < count) {
        next.push_back(parts[i].field(0, half));
        next.push_back(parts[i].field(half, half));
      } else if (i % 2 == 1) {
        next.push_back(concatenate(parts[i], parts[i - 1]));
      }
    }
    parts = std::move(next);
  }
  return parts;
}

void move(Instruction& in) {
  const Type type = in.type("b32 u32 b64 u64 f32 f64 pred b16 u16 s16 s32 s64 b128 f16 f16x2 bf16 bf16x2");
  const ptx::Operand& target = in.operand(0);
  const ptx::Operand& source = in.operand(1);
  if (const unsigned count = in.vector_size(); count > 1) {
    in.write_vector(target, type, in.read_vector(source, type, count));
    return;
  }
  const auto parts_of = [&](const ptx::Operand& operand) {
    const unsigned count = std::max(element_count(in, operand), type == kB128 ? 2U : 1U);
    if (count != 1 && ((count != 2 && count != 4) || type.width() / count < 8)) {
      malformed("cannot split {} bits into {} elements", type.width(), count);
    }
    return count;
  };
  const unsigned from = parts_of(source);
  const Values parts = in.read_vector(source, from == 1 ? type : bits_type(type.width() / from), from);
  in.write_vector(target, type, regroup(parts, parts_of(target)));
}

enum Window : uint8_t { Global, Const, Local, Shared, SharedBlock, SharedCluster, Param, ParamEntry };

Window take_window(Instruction& in) {
  const unsigned window = in.require("global const local shared shared::cta shared::cluster param param::entry");
  if (window == SharedBlock || window == SharedCluster) return Shared;
  return window == ParamEntry ? Param : static_cast<Window>(window);
}

Expr base_of(Instruction& in, Window window) {
  if (window == Param) return in.builder.intrinsic(Op::ParameterBase);
  return in.base_of(window == Shared ? kShared : window == Local ? kLocal : kGlobal);
}

void convert_address(Instruction& in) {
  Window window = take_window(in);
  const Type type = in.type("u64 u32");
  if (type.bits != 64) fail(Status::NotSupported, "generic addresses need 64 bits");
  const Symbol* variable = in.symbol(in.operand(1));
  if (variable != nullptr && variable->kind == Symbol::Kind::Local) window = Local;
  const Expr address = in.read(1, type);
  in.write(in.take("to") ? address - base_of(in, window) : base_of(in, window) + address);
}

Expr is_constant(Instruction& in, Expr address) {
  Program& program = in.routine.program();
  Expr found = in.builder.constant(Scalar::I1, false);
  for (const auto& [unit, variable] : program.constants()) {
    const Expr start = in.builder.intrinsic(Op::VariableAddress, {program.variable_index(unit, *variable)});
    found = found | (address - start).ult(size_of(*variable));
  }
  return found;
}

Expr is_in(Instruction& in, Window window, Expr address) {
  if (window == Const) return is_constant(in, address);
  if (window == Global) {
    const Expr is_shared = is_in(in, Shared, address);
    const Expr is_private = is_shared | is_in(in, Local, address);
    return ~(is_private | is_constant(in, address));
  }
  const Expr size = window == Shared  ? total_shared_bytes(in.builder)
                    : window == Local ? in.builder.intrinsic(Op::LocalBytes)
                                      : in.builder.i32(in.routine.program().parameter_bytes);
  // A pointer to the end of an array belongs to its space too.
  const Expr offset = address - base_of(in, window);
  return offset.ule(size.zext(64));
}

void test_space(Instruction& in) { in.write(is_in(in, take_window(in), in.read(1, kB64))); }

/// mapa and getctarank, in a cluster of one block.
void map_in_cluster(Instruction& in) {
  in.take("shared::cluster");
  const Expr address = in.read(1, in.type("u32 u64"));
  if (in.is("mapa")) in.read(2, kB32);
  in.write(in.is("mapa") ? address : in.builder.i32(0));
}

Type stack_pointer_type(Instruction& in) { return in.type("u32 u64"); }

void allocate_on_stack(Instruction& in) {
  const Type type = stack_pointer_type(in);
  // A size beyond the limit overflows the stack all the same, and this way the sum cannot wrap.
  const Expr size = min(in.read(1, type), uint64_t{1} << 30, false).zext(32);
  const uint64_t alignment = std::max<uint64_t>(in.operand_count() > 2 ? in.read_constant(2) : 0, kStackAlignment);
  if ((alignment & (alignment - 1)) != 0 || alignment > (1U << 23)) malformed("{} is no valid alignment", alignment);
  const Expr start = (in.builder.get(in.routine.stack_top()) + (alignment - 1)) & -alignment;
  const Expr top = (start + size + (kStackAlignment - 1)) & -kStackAlignment;
  in.builder.placeholder(kStackCheckPlaceholder, {top});
  in.builder.set(in.routine.stack_top(), top);
  in.take("local");
  in.write(start.zext(type.bits));
}

void save_stack(Instruction& in) { in.write(in.builder.get(in.routine.stack_top()).zext(stack_pointer_type(in).bits)); }

void restore_stack(Instruction& in) { in.assign(in.routine.stack_top(), in.read(0, stack_pointer_type(in)).zext(32)); }

constexpr Rule kRules[] = {
    {"mov", move},
    {"cvta", convert_address},
    {"isspacep", test_space},
    {"mapa getctarank", map_in_cluster},
    {"alloca", allocate_on_stack, Rule::Guard::Branch},
    {"stacksave", save_stack},
    {"stackrestore", restore_stack},
};

}  // namespace

Rules move_rules() { return kRules; }

}  // namespace heddle::ir::lower
