#include "image/body_scanner.h"

#include <array>
#include <utility>

#include "base/error.h"

namespace heddle::image {
namespace {

using ptx::continues_name;

// The scanner stops at a byte if `stop` of that byte shares a bit with `allow` of the byte before it.
constexpr uint8_t kStructure = 1;  // A brace, or what may start a comment, a string or a line to pass over.
constexpr uint8_t kWordStart = 2;
constexpr uint8_t kPercent = 4;

struct ByteClass {
  uint8_t stop;
  uint8_t allow;
};

constexpr std::array<ByteClass, 256> kClasses = [] {
  std::array<ByteClass, 256> classes{};
  for (size_t i = 0; i < classes.size(); ++i) {
    const auto c = static_cast<char>(i);
    if (c == '{' || c == '}' || c == '/' || c == '"' || c == '#' || c == '@') classes[i].stop = kStructure;
    if (ptx::starts_name(c) || c == '.') classes[i].stop = kWordStart;
    if (c == '%') classes[i].stop = kPercent;
    classes[i].allow = continues_name(c) || c == '.' || c == '%' ? kStructure : kStructure | kWordStart | kPercent;
  }
  return classes;
}();

class Scanner {
 public:
  Scanner(std::string_view text, BodyListener& listener) : text_(text), listener_(listener) {}

  size_t run(uint8_t wanted) {
    size_t depth = 1;
    for (size_t at = next_stop(0, wanted); at < text_.size(); at = next_stop(at, wanted)) {
      switch (text_[at]) {
        case '{':
          ++depth;
          ++at;
          break;
        case '}':
          ++at;
          if (--depth == 0) return at;
          break;
        case '/': at = after_slash(at); break;
        case '#': at = after("\n", at); break;
        case '@': at = byte_at(at + 1) == '@' ? after("\n", at) : at + 1; break;
        case '"': at = after_string(at); break;
        default: at = after_word(at);
      }
    }
    return 0;
  }

 private:
  size_t next_stop(size_t at, uint8_t wanted) const {
    uint8_t allowed = at == 0 ? wanted : class_of(at - 1).allow & wanted;
    for (; at < text_.size(); ++at) {
      const ByteClass byte = class_of(at);
      if ((byte.stop & allowed) != 0) break;
      allowed = byte.allow & wanted;
    }
    return at;
  }

  ByteClass class_of(size_t at) const { return kClasses[static_cast<uint8_t>(text_[at])]; }
  char byte_at(size_t at) const { return at < text_.size() ? text_[at] : '\0'; }

  size_t after(std::string_view closer, size_t from) const {
    const size_t found = text_.find(closer, from);
    return found == std::string_view::npos ? text_.size() : found + closer.size();
  }

  size_t after_slash(size_t at) const {
    if (byte_at(at + 1) == '/') return after("\n", at);
    return byte_at(at + 1) == '*' ? after("*/", at + 2) : at + 1;
  }

  size_t after_string(size_t at) const {
    for (++at; at < text_.size(); ++at) {
      if (text_[at] == '"' || text_[at] == '\n') return at + 1;
      if (text_[at] == '\\' && at + 1 < text_.size()) ++at;
    }
    return at;
  }

  size_t after_word(size_t start) {
    size_t end = start + 1;
    while (continues_name(byte_at(end))) ++end;
    const std::string_view word = text_.substr(start, end - start);
    if (word == "call") {
      look_ahead([&] { find_callee(end); });
    } else if (word == ".shared" || word == ".local" || word == ".global" || word == ".const") {
      if (!is_modifier(start)) look_ahead([&] { read_variables(start); });
    } else if (word[0] != '.' && byte_at(end) != '.') {
      listener_.on_name(word, word.data() == callee_);
    }
    return end;
  }

  /// Whether a word such as `.shared` follows another on its line, as in `ld .shared` or `.extern .shared`.
  bool is_modifier(size_t at) const {
    while (at != 0 && (text_[at - 1] == ' ' || text_[at - 1] == '\t')) --at;
    return at != 0 && continues_name(text_[at - 1]);
  }

  template <typename Reader>
  static void look_ahead(const Reader& reader) {
    try {
      reader();
    } catch (const Error&) {
      return;  // The compiler will meet the same fault, and fail only the kernels that reach it.
    }
  }

  void find_callee(size_t at) {
    ptx::Lexer lexer(text_.substr(at));
    while (lexer.at(ptx::Token::Kind::Directive)) lexer.take();
    if (lexer.accept("(")) {
      while (lexer.at(ptx::Token::Kind::Name) || lexer.at(",")) lexer.take();
      lexer.expect(")");
      lexer.expect(",");
    }
    callee_ = lexer.peek().text.data();
    // The scan would pass over a register.
    if (lexer.peek().text.starts_with('%')) listener_.on_name(lexer.peek().text, true);
  }

  void read_variables(size_t at) {
    ptx::Lexer lexer(text_.substr(at));
    for (ptx::Definition& one : ptx::read_variables(lexer, ptx::Linkage::Private)) {
      listener_.on_variable(std::move(one));
    }
  }

  std::string_view text_;
  BodyListener& listener_;
  const char* callee_ = nullptr;
};

}  // namespace

size_t scan_body(std::string_view text, bool percent_names, BodyListener& listener) {
  return Scanner(text, listener).run(kStructure | kWordStart | (percent_names ? kPercent : 0));
}

}  // namespace heddle::image
