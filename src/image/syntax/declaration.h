// Declarations of variables and functions. Names and types are kept without their leading dot.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "image/syntax/lexer.h"

namespace heddle::ptx {

inline constexpr uint64_t kMostVariableBytes = uint64_t{1} << 40;

enum class Space : uint8_t { Reg, Param, Local, Shared, Global, Const, Tex };
enum class Linkage : uint8_t { Private, Visible, Extern, Weak, Common };

struct Variable {
  uint32_t line = 0;
  Space space = Space::Reg;
  Linkage linkage = Linkage::Private;
  std::string name;
  std::string type;            ///< "b32", "pred", "texref"
  uint32_t vector = 1;         ///< 2 for `.v2`
  uint32_t alignment = 0;      ///< From `.align`, else 0. The alignment after `.ptr` is not the variable's.
  uint32_t count = 0;          ///< 8 for `%r<8>`, which declares %r0 to %r7; else 0.
  std::vector<uint64_t> dims;  ///< 0 for `[]`, unless an initialiser gives the length.
  bool managed = false;
};

/// The bytes of one scalar of a type, or 0 if there is no such type.
uint32_t scalar_bytes(std::string_view type);
/// At most kMostVariableBytes.
uint64_t size_of(const Variable& variable);
uint32_t alignment_of(const Variable& variable);
/// Where the variable ends if it is put at the first aligned place from `offset` on. At most kMostVariableBytes.
uint64_t place(const Variable& variable, uint64_t offset);
/// As PTX spells it; empty for Private.
std::string_view to_text(Linkage linkage);
/// The declaration as PTX, with no initialiser.
std::string to_text(const Variable& variable);

/// An address in an initial value: `size` bytes at `offset` are `(name + addend) >> shift`.
struct AddressValue {
  uint64_t offset = 0;
  uint32_t size = 0;
  uint32_t shift = 0;
  std::string name;
  int64_t addend = 0;
  bool generic = false;
};

struct InitialValue {
  std::string bytes;  ///< The rest is zero.
  std::vector<AddressValue> addresses;
};

struct Definition {
  Variable variable;
  InitialValue initial;
};

/// All of a function but its body.
struct Signature {
  uint32_t line = 0;
  bool is_kernel = false;
  bool no_return = false;
  Linkage linkage = Linkage::Private;
  std::string name;
  std::vector<Variable> results;
  std::vector<Variable> parameters;
  std::optional<std::array<uint32_t, 3>> max_threads;       ///< `.maxntid`
  std::optional<std::array<uint32_t, 3>> required_threads;  ///< `.reqntid`
  std::optional<std::array<uint32_t, 3>> cluster_blocks;    ///< `.reqnctapercluster`
};

/// Private if the next token is not a linkage.
Linkage read_linkage(Lexer& lexer);

bool at_variables(const Lexer& lexer);
/// From the state space through the semicolon.
std::vector<Definition> read_variables(Lexer& lexer, Linkage linkage);

inline bool at_signature(const Lexer& lexer) { return lexer.at(".entry") || lexer.at(".func"); }
/// From `.entry`, `.func` or `.callprototype` up to the body or semicolon.
Signature read_signature(Lexer& lexer, Linkage linkage);
/// Ends a signature that has no body. The semicolon may be left out before another declaration.
void end_declaration(Lexer& lexer);

}  // namespace heddle::ptx
