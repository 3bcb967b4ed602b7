// Element types and their arithmetic. All of this folder compiles both for the host and to PTX, so it uses no library.
#pragma once

#include <stdint.h>

namespace heddle::ops {

/// How elements are stored. C32 is a pair of F32. Ones takes no memory, and every element of it is 1.
enum class Type : uint8_t { F16, BF16, F32, F64, C32, C64, I8, ComplexI8, I32, I64, Bit, Ones };

template <typename A, typename B>
inline constexpr bool kSame = __is_same(A, B);

template <typename T>
constexpr T least(T a, T b) {
  return b < a ? b : a;
}
template <typename T>
constexpr T most(T a, T b) {
  return a < b ? b : a;
}
template <typename T>
constexpr void exchange(T& a, T& b) {
  const T kept = a;
  a = b;
  b = kept;
}
constexpr int64_t divide_up(int64_t value, int64_t step) { return (value + step - 1) / step; }

struct BFloat16 {
  uint16_t bits;
};

template <typename R>
struct Complex {
  R re;
  R im;

  friend Complex operator+(Complex a, Complex b) { return {a.re + b.re, a.im + b.im}; }
  friend Complex operator-(Complex a, Complex b) { return {a.re - b.re, a.im - b.im}; }
  friend Complex operator*(Complex a, Complex b) { return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re}; }
  /// Scaled by the larger part of `b`, so that its square cannot overflow.
  friend Complex operator/(Complex a, Complex b) {
    const R size = most(most(b.re, -b.re), most(b.im, -b.im));
    const Complex unit{b.re / size, -b.im / size};
    const Complex product = Complex{a.re / size, a.im / size} * unit;
    const R norm = unit.re * unit.re + unit.im * unit.im;
    return {product.re / norm, product.im / norm};
  }
  friend bool operator==(Complex a, Complex b) { return a.re == b.re && a.im == b.im; }
};

template <typename T>
inline constexpr bool kComplex = false;
template <typename R>
inline constexpr bool kComplex<Complex<R>> = true;

template <typename T>
inline constexpr bool kFloating = kSame<T, float> || kSame<T, double>;

template <typename T>
auto real_part(T value) {
  if constexpr (kComplex<T>) {
    return value.re;
  } else {
    return value;
  }
}

template <typename T>
using Real = decltype(real_part(T{}));

template <typename T>
Real<T> imaginary_part(T value) {
  if constexpr (kComplex<T>) {
    return value.im;
  } else {
    return 0;
  }
}

template <typename T>
T conjugated(T value) {
  if constexpr (kComplex<T>) value.im = -value.im;
  return value;
}

inline float absolute(float value) { return __builtin_fabsf(value); }
inline double absolute(double value) { return __builtin_fabs(value); }

/// What BLAS takes for the size of a number.
template <typename T>
Real<T> taxicab(T value) {
  return absolute(real_part(value)) + absolute(imaginary_part(value));
}

/// Rounds to nearest, and saturates on the way to 8-bit integers. A real number keeps the real part of a complex one.
template <typename To, typename From>
To convert(From value) {
  if constexpr (kSame<To, From>) {
    return value;
  } else if constexpr (kComplex<To>) {
    return {convert<Real<To>>(real_part(value)), convert<Real<To>>(imaginary_part(value))};
  } else if constexpr (kComplex<From>) {
    return convert<To>(value.re);
  } else if constexpr (kSame<From, BFloat16>) {
    return __builtin_bit_cast(float, uint32_t{value.bits} << 16);
  } else if constexpr (kSame<To, BFloat16>) {
    const auto bits = __builtin_bit_cast(uint32_t, value);
    const uint32_t rounded = __builtin_isnan(value) ? 0x7fffffff : bits + 0x7fff + (bits >> 16 & 1);
    return {static_cast<uint16_t>(rounded >> 16)};
  } else if constexpr (kSame<To, int8_t>) {
    const auto number = static_cast<float>(value);
    return __builtin_isnan(number) ? 0 : static_cast<int8_t>(__builtin_rintf(least(most(number, -128.0F), 127.0F)));
  } else {
    return static_cast<To>(value);
  }
}

template <typename T>
inline constexpr Type kTypeOf = kSame<T, float>             ? Type::F32
                                : kSame<T, double>          ? Type::F64
                                : kSame<T, Complex<float>>  ? Type::C32
                                : kSame<T, Complex<double>> ? Type::C64
                                                            : Type::I32;

/// Calls `use` with a value of the C++ type of `type`, which is F32, F64, C32 or C64.
template <typename Use>
void with_arithmetic(Type type, const Use& use) {
  switch (type) {
    case Type::F64: return use(double{});
    case Type::C32: return use(Complex<float>{});
    case Type::C64: return use(Complex<double>{});
    default: return use(float{});
  }
}

/// Whether arithmetic in one type can read and write elements of another. with_element() knows the same pairs.
constexpr bool can_access(Type arithmetic, Type element) {
  if (element == arithmetic || element == Type::Ones) return true;
  switch (arithmetic) {
    case Type::F32: return element == Type::F16 || element == Type::BF16 || element == Type::I8;
    case Type::C32: return element == Type::F32 || element == Type::ComplexI8;
    case Type::C64: return element == Type::F64;
    case Type::I32: return element == Type::I8;
    default: return false;
  }
}

/// Calls `use` with a value of the C++ type of `element`, which arithmetic in T can access.
template <typename T, typename Use>
auto with_element(Type element, const Use& use) {
  if constexpr (kSame<T, float>) {
    if (element == Type::F16) return use(_Float16{});
    if (element == Type::BF16) return use(BFloat16{});
  }
  if constexpr (kSame<T, float> || kSame<T, int32_t>) {
    if (element == Type::I8) return use(int8_t{});
  }
  if constexpr (kSame<T, Complex<float>>) {
    if (element == Type::ComplexI8) return use(Complex<int8_t>{});
  }
  if constexpr (kComplex<T>) {
    if (element == kTypeOf<Real<T>>) return use(Real<T>{});
  }
  return use(T{});
}

/// 1 / (1 + e^-x), with no branch or call, so that loops over it become vector code.
template <typename R>
R logistic(R x) {
  constexpr bool kSingle = kSame<R, float>;
  constexpr R kLimit = kSingle ? 87 : 708;
  const R exponent = x > kLimit ? -kLimit : x >= -kLimit ? -x : kLimit;
  const auto twos = static_cast<int32_t>(exponent * R(1.4426950408889634) + (exponent < 0 ? R(-0.5) : R(0.5)));
  // ln 2 in two parts, of which the first has so few bits that its product is exact.
  const R rest = exponent - R(twos) * R(0.693359375) + R(twos) * R(2.1219444005469058e-4);
  R power = 1;
#pragma GCC unroll 13
  for (int term = kSingle ? 7 : 13; term > 0; --term) power = 1 + power * rest * (R(1) / R(term));
  if constexpr (kSingle) {
    power *= __builtin_bit_cast(float, (twos + 127) << 23);
  } else {
    power *= __builtin_bit_cast(double, int64_t{twos + 1023} << 52);
  }
  return x < -kLimit ? 0 : 1 / (1 + power);
}

/// GELU in its tanh form is x * logistic(x * (kGeluLinear + kGeluCubic * x * x)).
inline constexpr double kGeluLinear = 1.5957691216057308;
inline constexpr double kGeluCubic = kGeluLinear * 0.044715;

template <typename R>
R gelu_gate(R x) {
  return logistic(x * (R(kGeluLinear) + R(kGeluCubic) * x * x));
}

template <typename R>
R gelu_slope(R x) {
  const R gate = gelu_gate(x);
  return gate + x * gate * (1 - gate) * (R(kGeluLinear) + R(3 * kGeluCubic) * x * x);
}

}  // namespace heddle::ops
