// One instruction while it is lowered. Its handler takes modifiers and operands; any that are left over are an error.
#pragma once

#include <optional>
#include <string_view>

#include "base/error.h"
#include "compiler/ir/lower/builder.h"
#include "compiler/ir/lower/type.h"

namespace heddle::ir::lower {

class Routine;
struct Symbol;

/// Whether a register may be wider than the instruction's type, as in ld, st and cvt.
enum class Fit : uint8_t { Exact, Wider };

/// Whether `word` is in a list that spaces separate. Returns its index.
std::optional<unsigned> find_word(std::string_view list, std::string_view word);

class Instruction {
 public:
  Instruction(Routine& routine, const ptx::Instruction& syntax);

  Routine& routine;
  Builder& builder;
  /// While set, registers are written only where this is true.
  std::optional<Expr> guard;

  bool is(std::string_view opcode) const { return syntax_.opcode == opcode; }
  std::string_view opcode() const { return syntax_.opcode; }

  // Modifiers. Lists are separated by spaces. Each call takes the first modifier left that fits.
  bool take(std::string_view modifier) { return choose(modifier).has_value(); }
  std::optional<unsigned> choose(std::string_view list);
  unsigned require(std::string_view list);
  /// Takes the next type, which must be in the list.
  Type type(std::string_view list);
  std::optional<Type> next_type() const;
  /// `.v2`, `.v4` or `.v8`, else 1.
  unsigned vector_size();

  // Operands. A handler reads all its sources before it writes.
  size_t operand_count() const { return syntax_.operands.size(); }
  const ptx::Operand& operand(size_t index);
  Expr read(size_t index, Type type, Fit fit = Fit::Exact) { return read(operand(index), type, fit); }
  Expr read(const ptx::Operand& operand, Type type, Fit fit = Fit::Exact);
  uint64_t read_constant(size_t index);
  /// `count` elements. A `.b128` gives two i64.
  Values read_vector(const ptx::Operand& operand, Type type, unsigned count, Fit fit = Fit::Exact);
  /// Writes the first operand.
  void write(Expr value) { write(operand(0), value); }
  /// A wider register is allowed if `widen_as` is given, whose signedness says how to extend.
  void write(const ptx::Operand& operand, Expr value, std::optional<Type> widen_as = {});
  void write_vector(const ptx::Operand& operand, Type type, const Values& values, Fit fit = Fit::Exact);
  /// Writes `d` or `d|p`.
  void write_pair(Expr first, Expr second);
  void assign(Slot* slot, Expr value);

  /// The symbol that an operand names, if any.
  const Symbol* symbol(const ptx::Operand& operand);
  /// A bracketed operand, as an address in `space`.
  Address address(size_t index, AddressSpace space);
  /// The generic address at which the offsets of a state space start.
  Expr base_of(AddressSpace space);

  /// Throws if a modifier or an operand was not taken.
  void check_all_taken() const;

 private:
  Expr read_literal(const ptx::Operand& operand, Type type);
  Expr read_name(const ptx::Operand& operand, Type type, Fit fit);
  Expr read_variable_address(const Symbol& variable, const ptx::Operand& operand, Type type);
  const Symbol& register_of(const ptx::Operand& operand);
  std::span<Slot* const> slots_of(const ptx::Operand& operand, const Symbol& symbol);

  const ptx::Instruction& syntax_;
  uint32_t taken_modifiers_ = 0;
  uint32_t taken_operands_ = 0;
};

template <typename... Args>
[[noreturn]] void malformed(fmt::format_string<Args...> message, Args&&... args) {
  fail(Status::InvalidPtx, message, std::forward<Args>(args)...);
}

/// Applies `operation` to each lane of operands of a packed type, or once to those of a plain one.
Expr for_each_lane(Type type, const Values& operands, const std::function<Expr(const Values&)>& operation);

}  // namespace heddle::ir::lower
