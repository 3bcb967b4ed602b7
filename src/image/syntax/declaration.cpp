#include "image/syntax/declaration.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "base/error.h"
#include "image/syntax/constant.h"
#include "image/syntax/directive.h"
#include "image/syntax/initializer.h"

namespace heddle::ptx {
namespace {

using Kind = Token::Kind;

// Both are in the order of their enumeration.
constexpr std::string_view kSpaces[] = {".reg", ".param", ".local", ".shared", ".global", ".const", ".tex"};
constexpr std::string_view kLinkages[] = {"", ".visible", ".extern", ".weak", ".common"};

std::optional<Space> space_at(const Lexer& lexer) {
  const auto* found = std::ranges::find(kSpaces, lexer.peek().text);
  if (found == std::end(kSpaces)) return std::nullopt;
  return static_cast<Space>(found - kSpaces);
}

/// `.attribute(.managed)` or `.attribute(.unified(1, 2))`, after the first word. Returns whether it says managed.
bool read_attributes(Lexer& lexer) {
  bool managed = false;
  lexer.expect("(");
  do {
    if (lexer.accept(".managed")) {
      managed = true;
      continue;
    }
    if (!lexer.accept(".unified")) lexer.fail_expecting("'.managed' or '.unified'");
    lexer.expect("(");
    read_constant(lexer);
    lexer.expect(",");
    read_constant(lexer);
    lexer.expect(")");
  } while (lexer.accept(","));
  lexer.expect(")");
  return managed;
}

uint32_t read_alignment(Lexer& lexer) {
  const uint64_t alignment = lexer.expect(Kind::Integer, "an alignment").bits;
  if (!std::has_single_bit(alignment) || alignment > (1U << 30)) {
    lexer.fail(fmt::format("an alignment must be a power of two up to 2^30, but is {}", alignment));
  }
  return alignment;
}

/// Everything before the first name.
Variable read_qualifiers(Lexer& lexer, Linkage linkage) {
  Variable variable{.line = lexer.peek().line, .linkage = linkage};
  std::optional<Space> space;
  bool pointer = false;
  while (lexer.at(Kind::Directive)) {
    if (const auto named = space_at(lexer); named && (!space || pointer)) {
      lexer.take();
      if (!space) space = named;
    } else if (lexer.accept(".align")) {
      const uint32_t alignment = read_alignment(lexer);
      if (!pointer) variable.alignment = std::max(variable.alignment, alignment);
    } else if (lexer.accept(".ptr")) {
      pointer = true;
    } else if (lexer.accept(".attribute")) {
      variable.managed |= read_attributes(lexer);
    } else if (lexer.at(".v2") || lexer.at(".v4") || lexer.at(".v8")) {
      variable.vector = lexer.take().text[2] - '0';
    } else if (scalar_bytes(lexer.peek().text.substr(1)) != 0 && (variable.type.empty() || pointer)) {
      const std::string_view type = lexer.take().text.substr(1);
      if (variable.type.empty()) variable.type = type;
    } else {
      break;
    }
  }
  if (!space) lexer.fail_expecting("a state space");
  if (variable.type.empty()) lexer.fail_expecting("a type");
  variable.space = *space;
  return variable;
}

void read_name_and_shape(Lexer& lexer, Variable& variable) {
  variable.name = lexer.expect(Kind::Name, "a name").text;
  if (lexer.accept("<")) {
    const uint64_t count = lexer.expect(Kind::Integer, "a number of registers").bits;
    if (count > INT32_MAX) lexer.fail(fmt::format("{} registers are too many", count));
    variable.count = count;
    lexer.expect(">");
  }
  uint64_t bytes = scalar_bytes(variable.type) * variable.vector;
  while (lexer.accept("[")) {
    nest(lexer, variable.dims.size());
    const uint64_t length = lexer.at("]") ? 0 : read_count(lexer, kMostVariableBytes / bytes, "an array's length");
    bytes *= std::max<uint64_t>(length, 1);
    variable.dims.push_back(length);
    lexer.expect("]");
  }
}

std::vector<Variable> read_parameters(Lexer& lexer) {
  std::vector<Variable> parameters;
  if (!lexer.accept("(") || lexer.accept(")")) return parameters;
  do {
    Variable& parameter = parameters.emplace_back(read_qualifiers(lexer, Linkage::Private));
    if (parameter.space != Space::Param && parameter.space != Space::Reg) {
      lexer.fail("a parameter must be in .param or .reg");
    }
    read_name_and_shape(lexer, parameter);
  } while (lexer.accept(","));
  lexer.expect(")");
  return parameters;
}

std::array<uint32_t, 3> read_dimensions(Lexer& lexer) {
  std::array<uint32_t, 3> size{1, 1, 1};
  size_t axis = 0;
  do {
    size[axis] = read_count(lexer, INT32_MAX, "a dimension");
    if (size[axis] == 0) lexer.fail("a dimension must not be 0");
  } while (++axis < size.size() && lexer.accept(","));
  return size;
}

bool read_tuning(Lexer& lexer, Signature& signature) {
  static constexpr std::string_view kWithCount[] = {".minnctapersm",   ".maxnctapersm", ".maxnreg",
                                                    ".maxclusterrank", ".abi_preserve", ".abi_preserve_control"};
  if (lexer.accept(".maxntid")) {
    signature.max_threads = read_dimensions(lexer);
  } else if (lexer.accept(".reqntid")) {
    signature.required_threads = read_dimensions(lexer);
  } else if (lexer.accept(".reqnctapercluster")) {
    signature.cluster_blocks = read_dimensions(lexer);
  } else if (lexer.accept(".noreturn")) {
    signature.no_return = true;
  } else if (std::ranges::find(kWithCount, lexer.peek().text) != std::end(kWithCount)) {
    lexer.take();
    read_count(lexer, UINT32_MAX, "a count");
  } else {
    return lexer.accept(".explicitcluster") || lexer.accept(".blocksareclusters") || skip_annotation(lexer);
  }
  return true;
}

}  // namespace

uint32_t scalar_bytes(std::string_view type) {
  static constexpr std::pair<std::string_view, uint32_t> kTypes[] = {
      {"b32", 4},    {"b64", 8},   {"b8", 1},     {"pred", 1},    {"f32", 4},       {"u64", 8},
      {"u32", 4},    {"b16", 2},   {"f64", 8},    {"u8", 1},      {"u16", 2},       {"s8", 1},
      {"s16", 2},    {"s32", 4},   {"s64", 8},    {"f16", 2},     {"f16x2", 4},     {"bf16", 2},
      {"bf16x2", 4}, {"b128", 16}, {"texref", 8}, {"surfref", 8}, {"samplerref", 8}};
  for (const auto& [name, bytes] : kTypes) {
    if (name == type) return bytes;
  }
  return 0;
}

uint64_t size_of(const Variable& variable) {
  uint64_t bytes = scalar_bytes(variable.type) * variable.vector;
  for (const uint64_t length : variable.dims) bytes *= length;
  return bytes;
}

uint32_t alignment_of(const Variable& variable) {
  return std::max(variable.alignment, scalar_bytes(variable.type) * variable.vector);
}

uint64_t place(const Variable& variable, uint64_t offset) {
  const uint64_t alignment = alignment_of(variable);
  return std::min((offset + alignment - 1) / alignment * alignment + size_of(variable), kMostVariableBytes);
}

std::string_view to_text(Linkage linkage) { return kLinkages[static_cast<size_t>(linkage)]; }

std::string to_text(const Variable& variable) {
  std::string text = fmt::format("{} {}", to_text(variable.linkage), kSpaces[static_cast<size_t>(variable.space)]);
  if (variable.managed) text += " .attribute(.managed)";
  if (variable.alignment != 0) text += fmt::format(" .align {}", variable.alignment);
  if (variable.vector != 1) text += fmt::format(" .v{}", variable.vector);
  text += fmt::format(" .{} {}", variable.type, variable.name);
  if (variable.count != 0) text += fmt::format("<{}>", variable.count);
  for (const uint64_t length : variable.dims) text += length == 0 ? "[]" : fmt::format("[{}]", length);
  return text + ";";
}

Linkage read_linkage(Lexer& lexer) {
  for (size_t i = 1; i < std::size(kLinkages); ++i) {
    if (lexer.accept(kLinkages[i])) return static_cast<Linkage>(i);
  }
  return Linkage::Private;
}

bool at_variables(const Lexer& lexer) { return space_at(lexer) || lexer.at(".align") || lexer.at(".attribute"); }

std::vector<Definition> read_variables(Lexer& lexer, Linkage linkage) {
  const Variable common = read_qualifiers(lexer, linkage);
  std::vector<Definition> definitions;
  do {
    Definition& definition = definitions.emplace_back(Definition{common});
    read_name_and_shape(lexer, definition.variable);
    if (lexer.accept("=")) definition.initial = read_initializer(lexer, definition.variable);
  } while (lexer.accept(","));
  lexer.expect(";");
  return definitions;
}

Signature read_signature(Lexer& lexer, Linkage linkage) {
  Signature signature{.line = lexer.peek().line, .is_kernel = lexer.take().text == ".entry", .linkage = linkage};
  if (lexer.accept(".attribute")) read_attributes(lexer);
  if (!signature.is_kernel) signature.results = read_parameters(lexer);
  signature.name = lexer.expect(Kind::Name, "a function's name").text;
  signature.parameters = read_parameters(lexer);
  while (read_tuning(lexer, signature)) {
  }
  return signature;
}

void end_declaration(Lexer& lexer) {
  if (!lexer.accept(";") && !lexer.at(Kind::Directive)) lexer.fail_expecting("'{' or ';'");
}

}  // namespace heddle::ptx
