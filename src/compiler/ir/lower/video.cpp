// The video instructions. Scalar ones are computed in 64 bits, and the lanes of SIMD ones in 32.
#include <algorithm>

#include "compiler/ir/lower/formats.h"
#include "compiler/ir/lower/rules.h"

namespace heddle::ir::lower {
namespace {

constexpr std::string_view kTypes = "u32 s32";

/// The operand without its selector and sign, which mean something else here than for other instructions.
ptx::Operand bare(const ptx::Operand& operand) {
  ptx::Operand result = operand;
  result.component.clear();
  result.negated = false;
  return result;
}

Expr read_word(Instruction& in, size_t index) {
  if (in.operand(index).negated && !in.is("vmad")) malformed("operand {} cannot be negated", index + 1);
  return in.read(bare(in.operand(index)), kB32);
}

struct Part {
  unsigned first = 0;
  unsigned width = 32;
};

Part part_of(const ptx::Operand& operand) {
  if (operand.component.empty()) return {};
  const auto index = find_word("b0 b1 b2 b3 h0 h1", operand.component);
  if (!index) malformed(".{} selects no byte or half-word", operand.component);
  return *index < 4 ? Part{8 * *index, 8} : Part{16 * (*index - 4), 16};
}

Expr read_part(Instruction& in, size_t index, Type type) {
  const Part part = part_of(in.operand(index));
  return read_word(in, index).field(part.first, part.width).resize(64, type.is_signed());
}

/// The operation that the opcode names, on operands wide enough that it cannot overflow.
class Operation {
 public:
  Operation(Instruction& in, std::string_view name) : name_(name) {
    if (name == "vset") relation_ = in.require("eq ne lt le gt ge");
  }

  Expr operator()(Expr a, Expr b) const {
    if (name_ == "vadd") return a + b;
    if (name_ == "vsub") return a - b;
    if (name_ == "vabsdiff") return abs(a - b);
    if (name_ == "vmin") return min(a, b, true);
    if (name_ == "vmax") return max(a, b, true);
    if (name_ == "vavrg") {
      const Expr sum = a + b;
      return (sum + sum.ge(0).zext(sum.width())).ashr(1);
    }
    constexpr Expr (Expr::* kRelations[])(Expr)
        const = {&Expr::eq, &Expr::ne, &Expr::lt, &Expr::le, &Expr::gt, &Expr::ge};
    return (a.*kRelations[relation_])(b).zext(a.width());
  }

 private:
  std::string_view name_;
  unsigned relation_ = 0;
};

/// vset has no destination type: its result is unsigned.
Type take_result_type(Instruction& in) {
  return in.opcode().starts_with("vset") ? Type{Type::Kind::Unsigned, 32} : in.type(kTypes);
}

Expr shift(Instruction& in, Expr a, Expr amount) {
  amount = in.require("clamp wrap") == 0 ? min(amount, 32, false) : amount & 31;
  if (in.is("vshr")) return a.ashr(amount);
  // The manual gives the intermediate result 34 bits.
  return ((a << amount) << 30).ashr(30);
}

void scalar(Instruction& in) {
  const Type type = take_result_type(in);
  const Expr a = read_part(in, 1, in.type(kTypes));
  const Expr b = read_part(in, 2, in.type(kTypes));
  Expr result = in.opcode().starts_with("vsh") ? shift(in, a, b) : Operation(in, in.opcode())(a, b);

  const Part target = part_of(in.operand(0));
  if (in.take("sat")) result = clamp_to(result, true, {type.kind, static_cast<uint8_t>(target.width)});
  if (target.width < 32) {
    const uint32_t mask = ((1U << target.width) - 1) << target.first;
    const Expr kept = in.read(3, kB32) & ~mask;
    result = kept | ((result.zext(32) << target.first) & mask);
  } else if (const auto second = in.choose("add min max")) {
    const Expr c = in.read(3, kB32).resize(64, type.is_signed());
    result = *second == 0 ? result + c : (*second == 1 ? min : max)(result, c, true);
  }
  in.write(bare(in.operand(0)), result.zext(32));
}

void multiply_add(Instruction& in) {
  in.type(kTypes);  // The sources alone decide whether the result is signed.
  const Type a_type = in.type(kTypes);
  const Type b_type = in.type(kTypes);
  const Expr a = read_part(in, 1, a_type);
  const Expr b = read_part(in, 2, b_type);
  const bool negates_product = in.operand(1).negated != in.operand(2).negated;
  const bool negates_c = in.operand(3).negated;
  const bool plus_one = in.take("po");
  if (int{negates_product} + int{negates_c} + int{plus_one} > 1) malformed("has too many negations");
  const bool is_signed = a_type.is_signed() || b_type.is_signed() || negates_product || negates_c;
  const Expr c = read_word(in, 3).resize(64, is_signed);

  Expr product = a * b;
  if (is_signed && !a_type.is_signed() && !b_type.is_signed()) {
    // Only this product can overflow a signed sum. A smaller one with the same low bits saturates the same way.
    constexpr uint64_t kHuge = uint64_t{1} << 61;
    product = select(product.uge(kHuge), (product & (kHuge - 1)) | kHuge, product);
  }
  Expr result = negates_product ? c - product : negates_c ? product - c : product + c + plus_one;
  if (const auto scale = in.choose("shr7 shr15")) result = result.shr(*scale == 0 ? 7 : 15, is_signed);
  if (in.take("sat")) result = clamp_to(result, is_signed, {is_signed ? Type::Kind::Signed : Type::Kind::Unsigned, 32});
  in.write(result.zext(32));
}

/// The digits of a SIMD selector or mask, such as `.b3210`, from the right. Each is below `limit`.
std::vector<unsigned> digits_of(const ptx::Operand& operand, unsigned lanes, unsigned limit) {
  const std::string& text = operand.component;
  std::vector<unsigned> digits;
  for (size_t i = text.size() - 1; i > 0; --i) digits.push_back(text[i] - '0');
  const bool in_range = std::ranges::all_of(digits, [&](unsigned digit) { return digit < limit; });
  if (text[0] != (lanes == 2 ? 'h' : 'b') || digits.empty() || !in_range) malformed(".{} is no valid selector", text);
  return digits;
}

void simd(Instruction& in) {
  const unsigned lanes = in.opcode().back() - '0';
  const unsigned width = 32 / lanes;
  const Type type = take_result_type(in);
  const Expr words[] = {read_word(in, 1), read_word(in, 2)};
  const auto read_lanes = [&](size_t index) {
    const bool is_signed = in.type(kTypes).is_signed();
    const ptx::Operand& operand = in.operand(index);
    std::vector<unsigned> picks;
    if (!operand.component.empty()) picks = digits_of(operand, lanes, 2 * lanes);
    for (unsigned i = 0; operand.component.empty() && i < lanes; ++i) picks.push_back((index - 1) * lanes + i);
    if (picks.size() != lanes) malformed(".{} must select {} elements", operand.component, lanes);
    Values values;
    for (const unsigned pick : picks) {
      values.push_back((words[pick / lanes] << (32 - width * (pick % lanes + 1))).shr(32 - width, is_signed));
    }
    return values;
  };
  const Values a = read_lanes(1);
  const Values b = read_lanes(2);
  const Operation operation(in, in.opcode().substr(0, in.opcode().size() - 1));
  const bool accumulates = in.take("add");
  const bool saturates = !accumulates && in.take("sat");

  const ptx::Operand& target = in.operand(0);
  unsigned written = target.component.empty() ? (1U << lanes) - 1 : 0;
  if (written == 0) {
    for (const unsigned lane : digits_of(target, lanes, lanes)) written |= 1U << lane;
  }
  Expr result = in.read(3, kB32);
  for (unsigned i = 0; i < lanes; ++i) {
    if ((written >> i & 1) == 0) continue;
    Expr value = operation(a[i], b[i]);
    if (saturates) value = clamp_to(value, true, {type.kind, static_cast<uint8_t>(width)});
    const uint32_t mask = ((1U << width) - 1) << (width * i);
    if (!accumulates) {
      result = result & ~mask;
      value = (value << (width * i)) & mask;
    }
    result = result + value;
  }
  in.write(bare(target), result);
}

constexpr Rule kRules[] = {
    {"vadd vsub vabsdiff vmin vmax vshl vshr vset", scalar},
    {"vmad", multiply_add},
    {"vadd2 vsub2 vavrg2 vabsdiff2 vmin2 vmax2 vset2 vadd4 vsub4 vavrg4 vabsdiff4 vmin4 vmax4 vset4", simd},
};

}  // namespace

Rules video_rules() { return kRules; }

}  // namespace heddle::ir::lower
