#include "compiler/cpu/math.h"

#include <llvm/IR/InstIterator.h>

#include <initializer_list>
#include <limits>
#include <numbers>

#include "compiler/ir/expr.h"
#include "compiler/ir/intrinsics.h"

namespace heddle::cpu {
namespace {

using ir::Expr;
using ir::Scalar;

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

/// Adding this to a float below 2^22 rounds it to an integer, which then stands in the sum's low bits.
constexpr double kRounder = 0x1.8p23;

/// The coefficients start with the highest power. Those below are near-minimax fits on the stated intervals.
Expr polynomial(Expr x, std::initializer_list<double> coefficients) {
  Expr sum;
  for (const double coefficient : coefficients) {
    sum = sum.raw() == nullptr ? x.like(coefficient) : fma(sum, x, coefficient);
  }
  return sum;
}

/// (2^f - 1) / f on [-1/2, 1/2].
Expr exp2_slope(Expr f) {
  return polynomial(f, {0.000154697089, 0.00133908668, 0.00961803086, 0.0555035695, 0.240226507, 0.693147182});
}

/// 2^n, for an n from -126 to 127 in the low 9 bits.
Expr power_of_two(Expr n) { return ((n + 127) << 23).bitcast(Scalar::F32); }

Expr exp2(Expr x) {
  // A result too small for a float is made by a product with zero: x86 takes a slow path for products that underflow,
  // and masked softmax inputs give many of those. NaN passes both selects.
  const Expr vanishes = x.le(-150.0);
  const Expr bounded = select(x.gt(129.0), 129.0, select(vanishes, 0.0, x));
  const Expr shifted = bounded + kRounder;
  const Expr f = bounded - (shifted - kRounder);
  const Expr n = shifted.bits() - x.like(kRounder).bits();
  // Two factors reach both the denormals and infinity.
  const Expr half = n.ashr(1);
  return fma(exp2_slope(f), f, 1.0) * power_of_two(half) * select(vanishes, 0.0, power_of_two(n - half));
}

/// The same where a denormal result becomes 0, as in every expf: the exponent can then simply be added to the bits.
Expr exp2_flushed(Expr x) {
  const Expr shifted = x + kRounder;
  const Expr f = x - (shifted - kRounder);
  const Expr normal = (fma(exp2_slope(f), f, 1.0).bits() + (shifted.bits() << 23)).bitcast(Scalar::F32);
  return select(x.lt(-126.0), 0.0, select(x.lt(128.0), normal, x + kInfinity));
}

Expr log2(Expr x) {
  const Expr tiny = x.lt(0x1p-126);
  const Expr bits = select(tiny, x * 0x1p23, x).bits();
  // x = 2^exponent * (1 + f), with 1 + f between the square roots of 1/2 and 2.
  const Expr exponent = (bits - x.like(std::numbers::sqrt2 / 2).bits()).ashr(23);
  const Expr f = (bits - (exponent << 23)).bitcast(Scalar::F32) - 1.0;
  const Expr slope = polynomial(f, {0.129254818, -0.208929434, 0.215213731, -0.238676384, 0.287939012, -0.360716224,
                                    0.480910271, -0.721347213, 1.44269502});
  const Expr result = fma(slope, f, (exponent - select(tiny, 23, 0)).to_float(Scalar::F32, true));
  const Expr special = select(x.eq(0.0), -kInfinity, select(x.lt(0.0), kNan, x));
  return select(x.gt(0.0) & x.lt(kInfinity), result, special);
}

/// sin(x - turns * pi), where that angle is within pi/2 of zero, negated if bit 0 of `flip` is set.
Expr reduced_sine(Expr x, Expr turns, Expr flip) {
  constexpr double kPiHigh = std::numbers::pi_v<float>;
  Expr r = fma(turns, -kPiHigh, x);
  r = fma(turns, kPiHigh - std::numbers::pi, r);
  // Beyond 2^22 turns the reduction fails, as neighbouring floats are radians apart. The result stays in [-1, 1].
  // Infinities have become NaN, which passes.
  constexpr double kLimit = 1.7;
  r = select(r.gt(kLimit), kLimit, r);
  r = select(r.lt(-kLimit), -kLimit, r);
  // The fit is that of sin(r) / r in r^2, up to the limit.
  const Expr size = abs(r * polynomial(r * r, {2.5742288e-06, -0.000197940215, 0.00833282899, -0.166666493, 1.0}));
  const Expr sign = (r.bits() ^ (flip << 31)) & 0x80000000U;
  return (select(size.gt(1.0), 1.0, size).bits() | sign).bitcast(Scalar::F32);
}

Expr sin(Expr x) {
  const Expr size = abs(x);
  const Expr shifted = fma(size, std::numbers::inv_pi, kRounder);
  return reduced_sine(size, shifted - kRounder, shifted.bits() ^ x.bits().lshr(31));
}

Expr cos(Expr x) {
  const Expr size = abs(x);
  const Expr shifted = fma(size, std::numbers::inv_pi, -0.5) + kRounder;
  const Expr result = reduced_sine(size, (shifted - kRounder) + 0.5, ~shifted.bits());
  return select(size.lt(0x1p-12), 1.0, result);
}

Expr tanh(Expr x) {
  // With m = e^(2|x|) - 1, which is computed without cancellation, tanh |x| = m / (m + 2).
  const Expr size = abs(x);
  const Expr y = select(size.gt(10.0), 10.0, size) * (2 * std::numbers::log2e);
  const Expr shifted = y + kRounder;
  const Expr f = y - (shifted - kRounder);
  const Expr scale = power_of_two(shifted.bits());
  const Expr m = fma(exp2_slope(f) * f, scale, scale - 1.0);
  return select(size.lt(0x1p-12), x, copysign(m / (m + 2.0), x));
}

using Expansion = Expr (*)(Expr);

Expansion expansion_of(ir::Op op) {
  switch (op) {
    case ir::Op::Exp2: return exp2;
    case ir::Op::Log2: return log2;
    case ir::Op::Sin: return sin;
    case ir::Op::Cos: return cos;
    case ir::Op::Tanh: return tanh;
    default: return nullptr;
  }
}

}  // namespace

void expand_math(llvm::Function& function) {
  std::vector<llvm::Instruction*> calls;
  for (llvm::Instruction& instruction : llvm::instructions(function)) {
    if (const auto op = ir::op_of(&instruction); op && expansion_of(*op) != nullptr) calls.push_back(&instruction);
  }
  for (llvm::Instruction* call : calls) {
    llvm::IRBuilder<> builder(call);
    llvm::Value* x = call->getOperand(0);
    const ir::Op op = *ir::op_of(call);
    // 2^x is 1 for a denormal, flushed or not.
    if (op == ir::Op::Exp2 && ir::op_of(x) == ir::Op::Flush) x = llvm::cast<llvm::CallInst>(x)->getArgOperand(0);
    if (op == ir::Op::Exp2 && call->hasOneUse() && ir::op_of(call->user_back()) == ir::Op::Flush) {
      call->user_back()->replaceAllUsesWith(exp2_flushed(Expr(builder, x)).raw());
      continue;
    }
    call->replaceAllUsesWith(expansion_of(op)(Expr(builder, x)).raw());
  }
}

}  // namespace heddle::cpu
