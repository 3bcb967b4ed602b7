// Comparison and selection.
#include "compiler/ir/lower/formats.h"
#include "compiler/ir/lower/rules.h"

namespace heddle::ir::lower {
namespace {

constexpr std::string_view kSelectTypes = "b16 b32 b64 u16 u32 u64 s16 s32 s64 f32 f64";
constexpr std::string_view kCompareTypes = "s32 u32 s64 u64 f32 f64 b16 b32 b64 u16 s16 f16 f16x2 bf16 bf16x2";

using Relation = Expr (Expr::*)(Expr) const;

Expr compare_integers(unsigned relation, Expr a, Expr b, bool is_signed) {
  constexpr Relation kRelations[] = {&Expr::eq, &Expr::ne,  &Expr::lt,  &Expr::le,  &Expr::gt,
                                     &Expr::ge, &Expr::ult, &Expr::ule, &Expr::ugt, &Expr::uge};
  if (!is_signed && relation >= 2 && relation < 6) relation += 4;
  return (a.*kRelations[relation])(b);
}

Expr compare_floats(unsigned relation, Expr a, Expr b) {
  constexpr Relation kOrdered[] = {&Expr::eq, &Expr::ne, &Expr::lt, &Expr::le, &Expr::gt, &Expr::ge};
  // An unordered relation is the negation of the opposite ordered one.
  constexpr Relation kOpposite[] = {&Expr::ne, &Expr::eq, &Expr::ge, &Expr::gt, &Expr::le, &Expr::lt};
  if (relation < 6) return (a.*kOrdered[relation])(b);
  if (relation < 12) return ~(a.*kOpposite[relation - 6])(b);
  const Expr a_is_nan = a.is_nan();
  const Expr unordered = a_is_nan | b.is_nan();
  return relation == 12 ? ~unordered : unordered;
}

/// Compares operands 1 and 2. There is a result for each lane.
Values compare(Instruction& in, Type type) {
  const Expr a = in.read(1, type);
  const Expr b = in.read(2, type);
  if (!type.is_float()) return {compare_integers(in.require("eq ne lt le gt ge lo ls hi hs"), a, b, type.is_signed())};

  const unsigned relation = in.require("eq ne lt le gt ge equ neu ltu leu gtu geu num nan");
  const bool ftz = type.kind == Type::Kind::Float && in.take("ftz") && type != kF64;
  const auto lane = [&](Expr value, unsigned index) {
    if (!type.is_half()) return ftz ? in.builder.intrinsic(Op::Flush, {value}) : value;
    const Expr bits = value.field(16 * index, 16);
    return widen(ftz ? flush_half(bits) : bits, type);
  };
  Values results;
  for (unsigned i = 0; i < type.lanes; ++i) {
    const Expr left = lane(a, i);
    results.push_back(compare_floats(relation, left, lane(b, i)));
  }
  return results;
}

/// Applies `.and`, `.or` or `.xor` with operand 3.
void combine(Instruction& in, Values& results) {
  const auto operation = in.choose("and or xor");
  if (!operation) return;
  const Expr other = in.read(3, kPred);
  for (Expr& result : results)
    result = *operation == 0 ? result & other : *operation == 1 ? result | other : result ^ other;
}

void set_predicate(Instruction& in) {
  Values results = compare(in, in.type(kCompareTypes));
  if (results.size() == 1) results.push_back(~results[0]);
  combine(in, results);
  in.write_pair(results[0], results[1]);
}

void set(Instruction& in) {
  const Type to = in.type("u16 s16 u32 s32 f32 f16 bf16 f16x2 bf16x2");
  const Type from = in.type(kCompareTypes);
  if (from.lanes == 2 ? to.width() != 32 || to == kF32 : to.lanes == 2) malformed("the two types do not go together");
  Values results = compare(in, from);
  if (to.is_half()) in.take("ftz");  // Allowed with any source, and neither result is denormal.
  combine(in, results);
  const Expr truth = to.is_float() ? narrow(in.builder.constant(Scalar::F32, 1.0), to.lane(), std::nullopt)
                                   : in.builder.constant(integer_type(to.width() / from.lanes), -1);
  for (Expr& result : results) result = select(result, truth, 0);
  in.write(from.lanes == 2 ? concatenate(results[1], results[0]) : results[0]);
}

/// selp and slct.
void choose(Instruction& in) {
  const Type type = in.type(kSelectTypes);
  const Expr a = in.read(1, type);
  const Expr b = in.read(2, type);
  if (in.is("selp")) {
    in.write(select(in.read(3, kPred), a, b));
    return;
  }
  Expr c = in.read(3, in.type("s32 f32"));
  if (c.is_float() && in.take("ftz")) c = in.builder.intrinsic(Op::Flush, {c});
  in.write(select(c.ge(0), a, b));
}

constexpr Rule kRules[] = {{"setp", set_predicate}, {"set", set}, {"selp slct", choose}};

}  // namespace

Rules compare_rules() { return kRules; }

}  // namespace heddle::ir::lower
