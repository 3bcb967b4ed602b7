#include "image/syntax/initializer.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "base/error.h"
#include "image/syntax/constant.h"

namespace heddle::ptx {
namespace {

using Kind = Token::Kind;

/// Rounds to the nearest float, whatever mode the host program has set.
uint32_t nearest_float_bits(uint64_t double_bits) {
  const uint32_t sign = (double_bits >> 63) << 31;
  const int exponent = static_cast<int>((double_bits >> 52) & 0x7FF) - 1023;
  const uint64_t fraction = double_bits & ((uint64_t{1} << 52) - 1);
  constexpr uint32_t kInfinity = 0x7F800000;
  if (exponent == 1024 && fraction != 0) return sign | kInfinity | 0x400000 | (fraction >> 29);
  if (exponent > 127) return sign | kInfinity;
  if (exponent < -150) return sign;
  const int dropped = 29 + std::max(0, -126 - exponent);
  const uint64_t significand = fraction | (uint64_t{1} << 52);
  const uint64_t rounded =
      (significand + (uint64_t{1} << (dropped - 1)) - 1 + ((significand >> dropped) & 1)) >> dropped;
  // The significand's leading bit, and any carry out of it, add to the exponent.
  return sign | ((std::max(0, exponent + 126) << 23) + rounded);
}

class Reader {
 public:
  Reader(Lexer& lexer, Variable& variable)
      : lexer_(lexer), variable_(variable), scalar_(scalar_bytes(variable.type)), lengths_(variable.dims) {
    if (variable.vector != 1) lengths_.push_back(variable.vector);
  }

  InitialValue read() && {
    if (lengths_.size() > 1 && std::count(lengths_.begin() + 1, lengths_.end(), 0) != 0) {
      lexer_.fail("only an array's first dimension may be open");
    }
    if (lengths_.empty()) {
      const bool braces = lexer_.accept("{");
      read_scalar(0);
      if (braces) lexer_.expect("}");
    } else {
      const uint64_t length = read_list(0, 0);
      if (lengths_[0] == 0) variable_.dims[0] = length;
    }
    return std::move(value_);
  }

 private:
  /// Returns how many elements of this dimension the list reaches.
  uint64_t read_list(size_t level, uint64_t offset) {
    uint64_t stride = scalar_;
    for (size_t inner = level + 1; inner < lengths_.size(); ++inner) stride *= lengths_[inner];
    const uint64_t room = lengths_[level] != 0 ? lengths_[level] * stride : kMostVariableBytes / stride * stride;
    uint64_t used = 0;
    lexer_.expect("{");
    if (lexer_.accept("}")) return 0;
    do {
      if (used >= room) lexer_.fail(fmt::format("'{}' has more initial values than elements", variable_.name));
      if (lexer_.at("{") && level + 1 < lengths_.size() && used % stride == 0) {
        read_list(level + 1, offset + used);
        used += stride;
      } else {
        read_scalar(offset + used);
        used += scalar_;
      }
    } while (lexer_.accept(","));
    lexer_.expect("}");
    return (used + stride - 1) / stride;
  }

  void read_scalar(uint64_t offset) {
    if (at_name(lexer_)) return read_address(offset, scalar_, 0);
    if (lexer_.at(Kind::Integer) && lexer_.peek().bits >= 0xFF) {
      Lexer after = lexer_;
      after.take();
      if (after.at("(")) return read_masked(offset);
    }
    const Constant constant = read_constant(lexer_);
    store(offset, encode(constant), constant.type == Constant::Type::Signed);
  }

  /// `0xFF00(value)`: one byte of an address or an integer.
  void read_masked(uint64_t offset) {
    const uint64_t mask = lexer_.take().bits;
    const int shift = std::countr_zero(mask);
    if (shift % 8 != 0 || mask >> shift != 0xFF) lexer_.fail("a mask must select one whole byte");
    lexer_.expect("(");
    if (at_name(lexer_)) {
      read_address(offset, 1, shift);
    } else {
      store(offset, (read_count(lexer_, UINT64_MAX, "a value") & mask) >> shift, false);
    }
    lexer_.expect(")");
  }

  void read_address(uint64_t offset, uint32_t size, uint32_t shift) {
    AddressValue address{.offset = offset, .size = std::min(size, 8U), .shift = shift};
    address.name = lexer_.take().text;
    address.generic = address.name == "generic" && lexer_.accept("(");
    if (address.generic) {
      address.name = lexer_.expect(Kind::Name, "a variable").text;
      lexer_.expect(")");
    }
    address.addend = read_offset(lexer_);
    value_.addresses.push_back(std::move(address));
  }

  uint64_t encode(Constant constant) const {
    const char family = variable_.type[0];
    if (variable_.type.find("f16") != std::string::npos || variable_.type == "pred") {
      lexer_.fail(fmt::format("a .{} variable cannot have an initial value", variable_.type));
    }
    if (constant.is_integer() && family != 'f') return constant.bits;
    if ((family != 'f' && family != 'b') || (scalar_ != 4 && scalar_ != 8)) {
      lexer_.fail(fmt::format("a .{} variable needs an integer as its initial value", variable_.type));
    }
    if (constant.type == Constant::Type::Float32 && scalar_ == 4) return constant.bits;
    const auto wide = std::bit_cast<uint64_t>(constant.as_double());
    return scalar_ == 8 ? wide : nearest_float_bits(wide);
  }

  void store(uint64_t offset, uint64_t bits, bool is_signed) {
    if (bits == 0) return;
    if (offset + scalar_ > kMostInitialBytes) {
      lexer_.fail(fmt::format("an initial value reaches past the limit of {} bytes", kMostInitialBytes));
    }
    if (value_.bytes.size() < offset) value_.bytes.resize(offset);
    const char extension = is_signed && static_cast<int64_t>(bits) < 0 ? '\xFF' : '\0';
    for (uint32_t i = 0; i < scalar_; ++i) value_.bytes += i < 8 ? static_cast<char>(bits >> (8 * i)) : extension;
  }

  Lexer& lexer_;
  Variable& variable_;
  uint32_t scalar_;
  std::vector<uint64_t> lengths_;
  InitialValue value_;
};

/// `{ filter_mode = nearest, width = 4 }`, for textures, samplers and surfaces.
void skip_fields(Lexer& lexer) {
  lexer.expect("{");
  do {
    lexer.expect(Kind::Name, "a field");
    lexer.expect("=");
    if (at_name(lexer)) {
      lexer.take();
    } else {
      read_constant(lexer);
    }
  } while (lexer.accept(","));
  lexer.expect("}");
}

}  // namespace

InitialValue read_initializer(Lexer& lexer, Variable& variable) {
  if ((variable.space != Space::Global && variable.space != Space::Const) || variable.linkage == Linkage::Extern) {
    lexer.fail(fmt::format("'{}' cannot have an initial value: it is not defined in .global or .const", variable.name));
  }
  if (!variable.type.ends_with("ref")) return Reader(lexer, variable).read();
  skip_fields(lexer);
  return {};
}

}  // namespace heddle::ptx
