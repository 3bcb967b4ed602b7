#include "compiler/ptx/instruction.h"

#include <utility>

#include "image/syntax/constant.h"

namespace heddle::ptx {
namespace {

using Kind = Operand::Kind;

Operand read_operand(Lexer& lexer, uint32_t depth);

void read_items(Lexer& lexer, std::vector<Operand>& items, uint32_t depth) {
  do items.push_back(read_operand(lexer, depth));
  while (lexer.accept(","));
}

std::string_view read_component(Lexer& lexer) {
  return lexer.at(Token::Kind::Directive) ? lexer.take().text.substr(1) : std::string_view();
}

Operand read_named(Lexer& lexer, uint32_t depth) {
  if (lexer.accept("_")) return {.kind = Kind::Sink};
  Operand operand{.kind = Kind::Name, .name = std::string(lexer.take().text)};
  if (lexer.accept("[")) {
    operand.kind = Kind::Element;
    operand.items.push_back(read_operand(lexer, nest(lexer, depth)));
    lexer.expect("]");
    return operand;
  }
  operand.component = read_component(lexer);
  operand.value = read_offset(lexer);
  return operand;
}

Operand read_address(Lexer& lexer, uint32_t depth) {
  Operand address{.kind = Kind::Address};
  if (at_name(lexer)) {
    address.name = lexer.take().text;
    address.value = read_offset(lexer);
  } else {
    address.value = static_cast<int64_t>(read_count(lexer, UINT64_MAX, "an address"));
  }
  if (lexer.accept(",")) read_items(lexer, address.items, nest(lexer, depth));
  lexer.expect("]");
  lexer.accept(".unified");
  return address;
}

Operand read_single(Lexer& lexer, uint32_t depth) {
  if (at_name(lexer)) return read_named(lexer, depth);
  if (lexer.accept("[")) return read_address(lexer, depth);
  if (lexer.accept("{")) {
    Operand vector{.kind = Kind::Vector};
    read_items(lexer, vector.items, nest(lexer, depth));
    lexer.expect("}");
    return vector;
  }
  if (lexer.at("!") || lexer.at("-")) {
    Lexer after = lexer;
    after.take();
    if (at_name(after)) {
      lexer = after;
      Operand operand = read_named(lexer, depth);
      operand.negated = true;
      return operand;
    }
  }
  const Constant constant = read_constant(lexer);
  const Kind real = constant.type == Constant::Type::Float32 ? Kind::Float32 : Kind::Float64;
  return {.kind = constant.is_integer() ? Kind::Integer : real, .value = static_cast<int64_t>(constant.bits)};
}

Operand read_operand(Lexer& lexer, uint32_t depth) {
  Operand first = read_single(lexer, depth);
  if (!lexer.accept("|")) return first;
  Operand pair{.kind = Kind::Pair};
  pair.items.push_back(std::move(first));
  pair.items.push_back(read_single(lexer, depth));
  return pair;
}

/// The parentheses of a call. Elsewhere they belong to a constant expression.
Operand read_list(Lexer& lexer) {
  Operand list{.kind = Kind::List};
  if (!lexer.at(")")) read_items(lexer, list.items, 1);
  lexer.expect(")");
  return list;
}

}  // namespace

Operand read_guard(Lexer& lexer) {
  Operand guard{.kind = Kind::Name, .negated = lexer.accept("!")};
  guard.name = lexer.expect(Token::Kind::Name, "a predicate").text;
  return guard;
}

Instruction read_instruction(Lexer& lexer, const Token& opcode) {
  constexpr size_t kUsualCount = 3;
  Instruction instruction{.line = opcode.line, .opcode = std::string(opcode.text)};
  instruction.modifiers.reserve(kUsualCount);
  while (lexer.at(Token::Kind::Directive)) instruction.modifiers.emplace_back(read_component(lexer));
  if (lexer.accept(";")) return instruction;
  const bool is_call = opcode.text == "call";
  instruction.operands.reserve(kUsualCount);
  do instruction.operands.push_back(is_call && lexer.accept("(") ? read_list(lexer) : read_operand(lexer, 0));
  while (lexer.accept(","));
  if (!lexer.accept(";")) lexer.fail_expecting("',' or ';'");
  return instruction;
}

}  // namespace heddle::ptx
