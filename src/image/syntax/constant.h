// Constant expressions, with the types and rules of the PTX manual's section 4.6.
#pragma once

#include <cstdint>
#include <string_view>

#include "image/syntax/lexer.h"

namespace heddle::ptx {

struct Constant {
  enum class Type : uint8_t { Signed, Unsigned, Float32, Float64 };
  Type type = Type::Signed;
  uint64_t bits = 0;

  bool is_integer() const { return type == Type::Signed || type == Type::Unsigned; }
  double as_double() const;
};

/// Whether the next token names something. `WARP_SZ` does not: it is a number.
inline bool at_name(const Lexer& lexer) { return lexer.at(Token::Kind::Name) && !lexer.at("WARP_SZ"); }

Constant read_constant(Lexer& lexer);

/// An integer expression from 0 to `most`. `what` describes it to a user: "an alignment".
uint64_t read_count(Lexer& lexer, uint64_t most, std::string_view what);

/// The `+ 4` or `- 4` after a name, or 0 if there is none.
int64_t read_offset(Lexer& lexer);

}  // namespace heddle::ptx
