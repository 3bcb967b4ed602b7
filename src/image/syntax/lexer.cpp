#include "image/syntax/lexer.h"

#include <algorithm>
#include <bit>
#include <charconv>
#include <cstring>

#include "base/error.h"

namespace heddle::ptx {

using Kind = Token::Kind;

void fail_at(uint32_t line, std::string_view cause) { fail(Status::InvalidPtx, "PTX line {}: {}", line, cause); }

uint32_t nest(const Lexer& lexer, uint32_t depth) {
  if (depth >= kMostNesting) lexer.fail(fmt::format("nesting is deeper than the limit of {}", kMostNesting));
  return depth + 1;
}

Lexer::Lexer(std::string_view text, uint32_t first_line)
    : next_(text.data()), end_(text.data() + text.size()), taken_end_(next_), line_(first_line) {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  if (text.starts_with(kByteOrderMark)) next_ += kByteOrderMark.size();
  advance();
}

void Lexer::expect(std::string_view text) {
  if (!accept(text)) fail_expecting(fmt::format("'{}'", text));
}

Token Lexer::expect(Kind kind, std::string_view what) {
  if (!at(kind)) fail_expecting(what);
  return take();
}

void Lexer::fail_expecting(std::string_view what) const {
  constexpr size_t kMostQuoted = 80;
  if (at(Kind::End)) fail(fmt::format("expected {}, but the text ends", what));
  fail(fmt::format("expected {}, but found '{}'", what, token_.text.substr(0, kMostQuoted)));
}

void Lexer::skip_line() {
  skip_to_line_end();
  advance();
}

void Lexer::skip_to_line_end() {
  const void* newline = next_ == end_ ? nullptr : std::memchr(next_, '\n', end_ - next_);
  next_ = newline != nullptr ? static_cast<const char*>(newline) : end_;
}

void Lexer::skip_name() {
  while (next_ != end_ && continues_name(*next_)) ++next_;
}

void Lexer::skip_blanks() {
  while (next_ != end_) {
    const char c = *next_;
    const std::string_view rest(next_, end_ - next_);
    if (c == ' ' || (c >= '\t' && c <= '\r')) {
      line_ += c == '\n' ? 1 : 0;
      ++next_;
    } else if (rest.starts_with("//") || rest.starts_with("#line") || (rest.starts_with("# ") && is_digit(ahead(2)))) {
      skip_to_line_end();
    } else if (rest.starts_with("/*")) {
      const size_t close = rest.find("*/", 2);
      if (close == std::string_view::npos) fail_at(line_, "a comment is not closed");
      line_ += std::count(next_, next_ + close, '\n');
      next_ += close + 2;
    } else {
      return;
    }
  }
}

void Lexer::advance() {
  taken_end_ = next_;
  skip_blanks();
  const char* const start = next_;
  token_.line = line_;
  token_.kind = read_token();
  token_.text = std::string_view(start, next_ - start);
}

Kind Lexer::read_token() {
  if (next_ == end_) return Kind::End;
  const char c = *next_;
  // `7%4` is a remainder, though `%4` could be a name.
  const bool after_operand = next_ == taken_end_ && (token_.kind == Kind::Integer || at(")"));
  if (starts_name(c) || (c == '%' && continues_name(ahead(1)) && !after_operand)) {
    ++next_;
    skip_name();
    return Kind::Name;
  }
  if (is_digit(c)) return read_number();
  if (c == '.' && continues_name(ahead(1))) {
    size_t length = 1;
    while (is_digit(ahead(length))) ++length;
    // `.5` and `.5e3` are numbers, but `.2d` and `.16x64b` are modifiers.
    if (length > 1 && (!continues_name(ahead(length)) || (ahead(length) | 0x20) == 'e')) return read_decimal_float();
    ++next_;
    skip_name();
    while (ahead(0) == ':' && ahead(1) == ':' && continues_name(ahead(2))) {
      next_ += 2;
      skip_name();
    }
    return Kind::Directive;
  }
  if (c == '"') {
    read_string();
    return Kind::String;
  }
  read_symbol();
  return Kind::Symbol;
}

void Lexer::read_digits(int base) {
  const auto [rest, error] = std::from_chars(next_, end_, token_.bits, base);
  if (error == std::errc::result_out_of_range) fail("a number does not fit in 64 bits");
  if (error != std::errc()) fail("a number has no digits");
  next_ = rest;
}

Kind Lexer::read_decimal_float() {
  double value = 0;
  const auto [rest, error] = std::from_chars(next_, end_, value);
  if (error != std::errc()) fail("a floating-point number is out of range");
  next_ = rest;
  if (continues_name(ahead(0))) fail("a number is malformed");
  token_.bits = std::bit_cast<uint64_t>(value);
  return Kind::Float64;
}

Kind Lexer::read_number() {
  const int prefix = *next_ == '0' ? ahead(1) | 0x20 : 0;
  Kind kind = Kind::Integer;
  if (prefix == 'f' || prefix == 'd') {
    kind = prefix == 'f' ? Kind::Float32 : Kind::Float64;
    const char* const digits = next_ += 2;
    read_digits(16);
    if (next_ - digits != (prefix == 'f' ? 8 : 16)) fail("0f needs exactly 8 hexadecimal digits, and 0d needs 16");
  } else if (prefix == 'x' || prefix == 'b') {
    next_ += 2;
    read_digits(prefix == 'x' ? 16 : 2);
  } else {
    size_t length = 1;
    while (is_digit(ahead(length))) ++length;
    if (ahead(length) == '.' || (ahead(length) | 0x20) == 'e') return read_decimal_float();
    read_digits(*next_ == '0' ? 8 : 10);
  }
  const bool suffix = kind == Kind::Integer && ahead(0) == 'U';
  if (suffix) ++next_;
  token_.is_unsigned = suffix || token_.bits > INT64_MAX;
  if (continues_name(ahead(0))) fail("a number is malformed");
  return kind;
}

void Lexer::read_string() {
  for (++next_; next_ != end_ && *next_ != '\n'; ++next_) {
    if (*next_ == '"') {
      ++next_;
      return;
    }
    if (*next_ == '\\' && (ahead(1) == '"' || ahead(1) == '\\')) ++next_;
  }
  fail("a string is not closed");
}

void Lexer::read_symbol() {
  const char c = *next_;
  switch (c) {
    case '<':
    case '>': next_ += ahead(1) == c || ahead(1) == '=' ? 2 : 1; return;
    case '=':
    case '!': next_ += ahead(1) == '=' ? 2 : 1; return;
    case '&':
    case '|':
    case '@': next_ += ahead(1) == c ? 2 : 1; return;
    case '#': fail("the text holds a preprocessor directive; run it through cpp first");
    default:
      if (std::string_view(",;[]{}()+-*/%~^?:").find(c) == std::string_view::npos) {
        fail(fmt::format("the byte 0x{:02x} cannot start a token", static_cast<unsigned char>(c)));
      }
      ++next_;
  }
}

}  // namespace heddle::ptx
