// The syntax tree of a PTX unit. Names and modifiers are kept without their leading dot; registers keep their '%'.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

namespace heddle::ptx {

enum class Space : uint8_t { Reg, Param, Local, Shared, Global, Const, Tex };
enum class Linkage : uint8_t { Private, Visible, Extern, Weak, Common };

struct Operand {
  enum class Kind : uint8_t {
    Name,     ///< A register, variable, function or label: `name`, `.component`, `+ value`; `!` sets `negated`.
    Integer,  ///< `value`. Constant expressions are already folded.
    Float32,  ///< `0f...`: the bits are in `value`.
    Float64,  ///< `0d...` or a decimal literal: the bits are in `value`.
    Address,  ///< `[name + value]`; `name` is empty for `[value]`. Further operands in the brackets are in `items`.
    Element,  ///< `name[items[0]]`: an element of an array variable.
    Vector,   ///< `{items}`
    List,     ///< `(items)`, in calls.
    Pair,     ///< `items[0] | items[1]`
    Sink,     ///< `_`
  };
  Kind kind = Kind::Sink;
  bool negated = false;  ///< `!p`, or the `-a` of video instructions.
  std::string name;
  std::string component;  ///< "x" of `%tid.x`, "b0" or "h10" of video operands.
  int64_t value = 0;
  std::vector<Operand> items;
};

struct Instruction {
  uint32_t line = 0;
  std::optional<Operand> guard;        ///< `@p` or `@!p`
  std::string opcode;                  ///< "ld"
  std::vector<std::string> modifiers;  ///< {"global", "L1::no_allocate", "v4", "f32"}
  std::vector<Operand> operands;
};

struct Variable {
  uint32_t line = 0;
  Space space = Space::Reg;
  Linkage linkage = Linkage::Private;
  std::string name;
  std::string type;            ///< "b32", "pred", "texref"
  uint32_t vector = 1;         ///< 2 for `.v2`
  uint32_t alignment = 0;      ///< From `.align`, else 0. The alignment after `.ptr` is not the variable's.
  uint32_t count = 0;          ///< 8 for `%r<8>`, which declares %r0 to %r7; else 0.
  std::vector<uint64_t> dims;  ///< 0 for `[]`. Initialisers are checked here, but image/ evaluates them.
};

struct Label {
  uint32_t line = 0;
  std::string name;
};

/// `name: .callprototype`
struct Prototype {
  uint32_t line = 0;
  std::string name;
  std::vector<Variable> results;
  std::vector<Variable> parameters;
};

/// `name: .branchtargets` or `name: .calltargets`
struct TargetList {
  uint32_t line = 0;
  std::string name;
  std::vector<std::string> targets;
};

/// A body is flat: these two stand for the braces of a nested scope. Labels are scoped too.
struct ScopeBegin {};
struct ScopeEnd {};

using Statement = std::variant<Instruction, Variable, Label, Prototype, TargetList, ScopeBegin, ScopeEnd>;

struct Function {
  uint32_t line = 0;
  bool is_kernel = false;
  bool has_body = false;
  bool no_return = false;
  Linkage linkage = Linkage::Private;
  std::string name;
  std::vector<Variable> results;
  std::vector<Variable> parameters;
  std::optional<std::array<uint32_t, 3>> max_threads;       ///< `.maxntid`
  std::optional<std::array<uint32_t, 3>> required_threads;  ///< `.reqntid`
  std::vector<Statement> body;
};

/// `.alias name, target`
struct Alias {
  std::string name;
  std::string target;
};

struct Unit {
  uint32_t version = 0;  ///< 90 for ISA 9.0
  uint32_t target = 0;   ///< 86 for sm_86
  uint32_t address_size = 32;
  std::vector<Variable> variables;
  std::vector<Function> functions;
  std::vector<Alias> aliases;
};

}  // namespace heddle::ptx
