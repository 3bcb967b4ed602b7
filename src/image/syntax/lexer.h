// PTX's tokens. The index of a module and the compiler's parser both read them, so they live below both.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace heddle::ptx {

/// The deepest nesting of an expression, an operand or an initialiser. These are read by recursion, on a stack that
/// belongs to the host program.
inline constexpr uint32_t kMostNesting = 64;
/// The deepest nesting of braces in a function.
inline constexpr uint32_t kMostScopes = 1024;

struct Token {
  enum class Kind : uint8_t {
    End,
    Name,
    Directive,  ///< Any word with a leading dot: `.reg`, `.u32`, `.L1::evict_last`.
    Integer,
    Float32,
    Float64,
    String,
    Symbol,
  };
  Kind kind = Kind::End;
  bool is_unsigned = false;
  uint32_t line = 0;
  std::string_view text;  ///< As written, with a directive's dot and a string's quotes.
  uint64_t bits = 0;      ///< A number's value.
};

constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }
constexpr bool starts_name(char c) { return ((c | 0x20) >= 'a' && (c | 0x20) <= 'z') || c == '_' || c == '$'; }
constexpr bool continues_name(char c) { return starts_name(c) || is_digit(c); }

/// Throws InvalidPtx.
[[noreturn]] void fail_at(uint32_t line, std::string_view cause);

/// Holds one token of lookahead; copy it to look further. All errors are InvalidPtx, with the line.
class Lexer {
 public:
  explicit Lexer(std::string_view text, uint32_t first_line = 1);

  const Token& peek() const { return token_; }
  bool at(Token::Kind kind) const { return token_.kind == kind; }
  bool at(std::string_view text) const { return token_.text == text; }
  /// Where the last token taken ends.
  const char* taken_end() const { return taken_end_; }

  Token take() {
    const Token taken = token_;
    advance();
    return taken;
  }
  bool accept(std::string_view text) {
    if (!at(text)) return false;
    advance();
    return true;
  }
  void expect(std::string_view text);
  /// `what` describes the token to a user: "a name".
  Token expect(Token::Kind kind, std::string_view what);
  /// Drops the rest of the next token's line, whatever it holds.
  void skip_line();

  [[noreturn]] void fail(std::string_view cause) const { fail_at(token_.line, cause); }
  [[noreturn]] void fail_expecting(std::string_view what) const;

 private:
  char ahead(size_t distance) const { return distance < static_cast<size_t>(end_ - next_) ? next_[distance] : '\0'; }
  void advance();
  void skip_blanks();
  void skip_to_line_end();
  void skip_name();
  Token::Kind read_token();
  Token::Kind read_number();
  Token::Kind read_decimal_float();
  void read_digits(int base);
  void read_string();
  void read_symbol();

  const char* next_;
  const char* end_;
  const char* taken_end_;
  uint32_t line_;
  Token token_;
};

/// Throws if `depth` is past kMostNesting, and else returns the next depth.
uint32_t nest(const Lexer& lexer, uint32_t depth);

}  // namespace heddle::ptx
