#include "image/syntax/constant.h"

#include <bit>
#include <optional>
#include <utility>

#include "base/error.h"

namespace heddle::ptx {
namespace {

using Type = Constant::Type;
using Kind = Token::Kind;

constexpr uint64_t kWarpSize = 32;

Constant truth(bool value) { return {Type::Signed, value ? 1U : 0U}; }
Constant real(double value) { return {Type::Float64, std::bit_cast<uint64_t>(value)}; }
Type common_type(Constant a, Constant b) { return a.type == Type::Unsigned ? a.type : b.type; }

/// 0 for a token that is no binary operator.
int precedence(const Token& token) {
  static constexpr std::pair<std::string_view, int> kOperators[] = {
      {"*", 10}, {"/", 10}, {"%", 10}, {"+", 9},  {"-", 9}, {"<<", 8}, {">>", 8}, {"<", 7},  {">", 7},
      {"<=", 7}, {">=", 7}, {"==", 6}, {"!=", 6}, {"&", 5}, {"^", 4},  {"|", 3},  {"&&", 2}, {"||", 1}};
  if (token.kind != Kind::Symbol || token.text == "," || token.text == ";" || token.text == "]") return 0;
  for (const auto& [text, level] : kOperators) {
    if (token.text == text) return level;
  }
  return 0;
}

template <typename T>
std::optional<bool> compare(std::string_view op, T a, T b) {
  if (op == "<") return a < b;
  if (op == ">") return a > b;
  if (op == "<=") return a <= b;
  if (op == ">=") return a >= b;
  if (op == "==") return a == b;
  if (op == "!=") return a != b;
  return std::nullopt;
}

Constant apply_real(const Token& op, double a, double b) {
  if (const auto result = compare(op.text, a, b)) return truth(*result);
  if (op.text == "+") return real(a + b);
  if (op.text == "-") return real(a - b);
  if (op.text == "*") return real(a * b);
  if (op.text == "/") return real(a / b);
  fail_at(op.line, fmt::format("'{}' needs integers", op.text));
}

Constant apply_integer(const Token& op, Constant left, Constant right) {
  const Type type = common_type(left, right);
  const uint64_t a = left.bits;
  const uint64_t b = right.bits;
  const auto signed_a = static_cast<int64_t>(a);
  const auto signed_b = static_cast<int64_t>(b);
  if (op.text == "&&") return truth(a != 0 && b != 0);
  if (op.text == "||") return truth(a != 0 || b != 0);
  if (op.text == "<<") return {left.type, b < 64 ? a << b : 0};
  if (op.text == ">>") {
    if (left.type == Type::Unsigned) return {left.type, b < 64 ? a >> b : 0};
    return {left.type, static_cast<uint64_t>(signed_a >> (b < 64 ? b : 63))};
  }
  if (const auto result = type == Type::Signed ? compare(op.text, signed_a, signed_b) : compare(op.text, a, b)) {
    return truth(*result);
  }
  switch (op.text[0]) {
    case '+': return {type, a + b};
    case '-': return {type, a - b};
    case '*': return {type, a * b};
    case '&': return {type, a & b};
    case '|': return {type, a | b};
    case '^': return {type, a ^ b};
    default: break;
  }
  if (b == 0) fail_at(op.line, "a constant expression divides by zero");
  if (op.text == "%") return {Type::Signed, a % b};
  if (type == Type::Unsigned) return {type, a / b};
  return {type, signed_b == -1 ? 0 - a : static_cast<uint64_t>(signed_a / signed_b)};
}

Constant read_conditional(Lexer& lexer, uint32_t depth);

uint64_t integer_of(const Lexer& lexer, Constant value) {
  if (!value.is_integer()) lexer.fail("expected an integer, but found a floating-point number");
  return value.bits;
}

Constant read_unary(Lexer& lexer, uint32_t depth) {
  if (lexer.at(Kind::Integer)) {
    const Token token = lexer.take();
    return {token.is_unsigned ? Type::Unsigned : Type::Signed, token.bits};
  }
  if (lexer.at(Kind::Float32)) return {Type::Float32, lexer.take().bits};
  if (lexer.at(Kind::Float64)) return {Type::Float64, lexer.take().bits};
  if (lexer.accept("WARP_SZ")) return {Type::Signed, kWarpSize};

  depth = nest(lexer, depth);
  if (lexer.accept("+")) return read_unary(lexer, depth);
  if (lexer.accept("!")) return truth(integer_of(lexer, read_unary(lexer, depth)) == 0);
  if (lexer.accept("~")) return {Type::Unsigned, ~integer_of(lexer, read_unary(lexer, depth))};
  if (lexer.accept("-")) {
    const Constant value = read_unary(lexer, depth);
    if (value.is_integer()) return {value.type, 0 - value.bits};
    return {value.type, value.bits ^ (uint64_t{1} << (value.type == Type::Float32 ? 31 : 63))};
  }
  if (!lexer.accept("(")) lexer.fail_expecting("a value");
  if (lexer.at(".s64") || lexer.at(".u64")) {
    const Type type = lexer.take().text == ".s64" ? Type::Signed : Type::Unsigned;
    lexer.expect(")");
    return {type, integer_of(lexer, read_unary(lexer, depth))};
  }
  const Constant value = read_conditional(lexer, depth);
  lexer.expect(")");
  return value;
}

Constant read_binary(Lexer& lexer, int weakest, uint32_t depth) {
  Constant left = read_unary(lexer, depth);
  for (int level = precedence(lexer.peek()); level >= weakest; level = precedence(lexer.peek())) {
    const Token op = lexer.take();
    const Constant right = read_binary(lexer, level + 1, nest(lexer, depth));
    left = left.is_integer() && right.is_integer() ? apply_integer(op, left, right)
                                                   : apply_real(op, left.as_double(), right.as_double());
  }
  return left;
}

Constant read_conditional(Lexer& lexer, uint32_t depth) {
  const Constant condition = read_binary(lexer, 1, depth);
  if (!lexer.accept("?")) return condition;
  const Constant if_true = read_conditional(lexer, nest(lexer, depth));
  lexer.expect(":");
  const Constant if_false = read_conditional(lexer, nest(lexer, depth));
  Constant result = integer_of(lexer, condition) != 0 ? if_true : if_false;
  if (if_true.is_integer() && if_false.is_integer()) result.type = common_type(if_true, if_false);
  return result;
}

}  // namespace

double Constant::as_double() const {
  switch (type) {
    case Type::Signed: return static_cast<double>(static_cast<int64_t>(bits));
    case Type::Unsigned: return static_cast<double>(bits);
    case Type::Float32: return std::bit_cast<float>(static_cast<uint32_t>(bits));
    case Type::Float64: break;
  }
  return std::bit_cast<double>(bits);
}

Constant read_constant(Lexer& lexer) { return read_conditional(lexer, 0); }

uint64_t read_count(Lexer& lexer, uint64_t most, std::string_view what) {
  const uint64_t value = integer_of(lexer, read_constant(lexer));
  if (value > most) {
    lexer.fail(fmt::format("{} must be from 0 to {}, but is {}", what, most, static_cast<int64_t>(value)));
  }
  return value;
}

int64_t read_offset(Lexer& lexer) {
  if (!lexer.at("+") && !lexer.at("-")) return 0;
  return static_cast<int64_t>(integer_of(lexer, read_constant(lexer)));
}

}  // namespace heddle::ptx
