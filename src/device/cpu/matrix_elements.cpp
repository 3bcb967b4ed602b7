// Every form of mma, an element at a time. image/matrix.h gives the layouts.
#include <immintrin.h>

#include <algorithm>
#include <cmath>
#include <cstring>

#include "device/cpu/matrix.h"

namespace heddle::device::cpu {
namespace {

using image::MatrixOperation;
using image::MatrixType;
using enum MatrixType;

constexpr unsigned kLanes = 32;
constexpr unsigned kMostDepth = 256;

uint64_t element_bits(const uint32_t* registers, MatrixType type, unsigned lane, unsigned index) {
  const unsigned bits = bits_of(type);
  const uint32_t* const word = registers + index * bits / 32 * kLanes + lane;
  if (type == F64) return word[0] | uint64_t{word[kLanes]} << 32;
  return *word >> index * bits % 32 & ((uint64_t{1} << bits) - 1);
}

/// The registers start as zeros.
void put_bits(uint32_t* registers, MatrixType type, unsigned lane, unsigned index, uint64_t value) {
  const unsigned bit = index * bits_of(type);
  uint32_t* const word = registers + bit / 32 * kLanes + lane;
  word[0] |= static_cast<uint32_t>(value) << bit % 32;
  if (type == F64) word[kLanes] = value >> 32;
}

struct Floats {
  using Number = float;

  static float decode(MatrixType type, uint32_t bits) {
    switch (type) {
      case F16: return _cvtsh_ss(bits);
      case Bf16: return std::bit_cast<float>(bits << 16);
      case Tf32: return std::bit_cast<float>(bits >> 13 << 13);
      case E5m2: return _cvtsh_ss(bits << 8);
      // In the place of a half's exponent, its own has a bias that is 8 too small.
      case E4m3: return (bits & 0x7f) == 0x7f ? NAN : 256 * _cvtsh_ss((bits & 0x80) << 8 | (bits & 0x7f) << 7);
      default: return std::bit_cast<float>(bits);
    }
  }
  static float add_product(MatrixOperation /*op*/, float sum, float a, float b) { return std::fma(a, b, sum); }
  static uint64_t encode(MatrixOperation op, float sum) {
    return op.d == F16 ? _cvtss_sh(sum, _MM_FROUND_TO_NEAREST_INT) : std::bit_cast<uint32_t>(sum);
  }
};

struct Doubles {
  using Number = double;

  static double decode(MatrixType /*type*/, uint64_t bits) { return std::bit_cast<double>(bits); }
  static double add_product(MatrixOperation /*op*/, double sum, double a, double b) { return std::fma(a, b, sum); }
  static uint64_t encode(MatrixOperation /*op*/, double sum) { return std::bit_cast<uint64_t>(sum); }
};

struct Integers {
  using Number = int64_t;

  static int64_t decode(MatrixType type, uint64_t bits) {
    const unsigned spare = type == S8 || type == S4 || type == S32 ? 64 - bits_of(type) : 0;
    return static_cast<int64_t>(bits << spare) >> spare;
  }
  static int64_t add_product(MatrixOperation op, int64_t sum, int64_t a, int64_t b) {
    return sum + (op.uses_xor ? a ^ b : a * b);
  }
  static uint64_t encode(MatrixOperation op, int64_t sum) {
    return op.saturates ? std::clamp<int64_t>(sum, INT32_MIN, INT32_MAX) : sum;
  }
};

/// The true column of a sparse A's element. Metadata picks two units of each four, where a unit is an element, but half
/// of a tf32 and a pair of 4-bit integers.
unsigned sparse_column(MatrixOperation op, const uint32_t* metadata, unsigned row, unsigned stored) {
  const unsigned bits = bits_of(op.a);
  const unsigned unit_bits = bits >= 16 ? 16 : 8;
  const unsigned unit = stored * bits / unit_bits;
  const uint32_t* const four = metadata + row % 8 * 4;
  // A lane describes eight 16-bit units of two rows, or sixteen bytes of one.
  const uint32_t word = unit_bits == 16
                            ? four[op.selector * op.a_registers() / 2 + unit / 8] >> (row / 8 * 16 + unit % 8 * 2)
                            : four[op.selector * 2 + unit / 16 * 2 + row / 8] >> unit % 16 * 2;
  return ((unit / 2 * 4 + word % 4) * unit_bits + stored * bits % unit_bits) / bits;
}

/// Not inlined, so that its arithmetic stays between two changes of the rounding mode.
template <typename Format>
__attribute__((noinline)) void multiply(MatrixOperation op, const uint32_t* inputs, uint32_t* outputs) {
  using Number = Format::Number;
  const uint32_t* const b_in = inputs + op.a_registers() * kLanes;
  const uint32_t* const c_in = b_in + op.b_registers() * kLanes;
  const uint32_t* const metadata = c_in + op.c_registers() * kLanes;
  const unsigned packing = packing_of(op.a);
  const unsigned halves = op.m / 8;

  Number b[kMostDepth][8];
  for (unsigned lane = 0; lane < kLanes; ++lane) {
    for (unsigned index = 0, first = lane % 4 * packing; first < op.k; first += 4 * packing) {
      for (unsigned j = 0; j < packing; ++j) {
        b[first + j][lane / 4] = Format::decode(op.b, element_bits(b_in, op.b, lane, index++));
      }
    }
  }
  for (unsigned row = 0; row < op.m; ++row) {
    const unsigned lane = row % 8 * 4;
    Number sums[8];
    for (unsigned n = 0; n < 8; ++n) {
      sums[n] = Format::decode(op.c, element_bits(c_in, op.c, lane + n / 2, row / 8 * 2 + n % 2));
    }
    for (unsigned word = 0, stored = 0; stored < op.stored_k(); ++word) {
      for (unsigned j = 0; j < packing; ++j, ++stored) {
        const unsigned index = (word / 4 * halves + row / 8) * packing + j;
        const Number a = Format::decode(op.a, element_bits(inputs, op.a, lane + word % 4, index));
        const unsigned k = op.sparse ? sparse_column(op, metadata, row, stored) : stored;
        for (unsigned n = 0; n < 8; ++n) sums[n] = Format::add_product(op, sums[n], a, b[k][n]);
      }
    }
    for (unsigned n = 0; n < 8; ++n)
      put_bits(outputs, op.d, lane + n / 2, row / 8 * 2 + n % 2, Format::encode(op, sums[n]));
  }
}

/// The f16 form of m8n8k4. Product P has its first four rows in the lanes from 4 * P, and the rest 16 lanes on.
void multiply_four(MatrixOperation op, const uint32_t* inputs, uint32_t* outputs) {
  struct Place {
    unsigned lane, index;
  };
  const auto factor = [](const uint32_t* registers, unsigned first_lane, unsigned outer, unsigned k, bool swapped) {
    const Place place = swapped ? Place{k, outer % 4} : Place{outer % 4, k};
    return Floats::decode(F16, element_bits(registers, F16, first_lane + outer / 4 * 16 + place.lane, place.index));
  };
  const auto sum_place = [](MatrixType type, unsigned first_lane, unsigned row, unsigned n) {
    first_lane += row / 4 * 16;
    return type == F16 ? Place{first_lane + row % 4, n} : Place{first_lane + (row & 1) + (n & 2), (row & 2) + (n & 5)};
  };
  const uint32_t* const b_in = inputs + op.a_registers() * kLanes;
  const uint32_t* const c_in = b_in + op.b_registers() * kLanes;
  for (unsigned first = 0; first < 16; first += 4) {
    for (unsigned cell = 0; cell < 64; ++cell) {
      const unsigned row = cell / 8;
      const unsigned n = cell % 8;
      const Place from = sum_place(op.c, first, row, n);
      float sum = Floats::decode(op.c, element_bits(c_in, op.c, from.lane, from.index));
      for (unsigned k = 0; k < 4; ++k) {
        sum = std::fma(factor(inputs, first, row, k, op.a_by_column), factor(b_in, first, n, k, op.b_by_row), sum);
      }
      const Place to = sum_place(op.d, first, row, n);
      put_bits(outputs, op.d, to.lane, to.index, Floats::encode(op, sum));
    }
  }
}

}  // namespace

void multiply_elements(MatrixOperation op, const uint32_t* inputs, uint32_t* outputs) {
  std::memset(outputs, 0, sizeof(uint32_t) * kLanes * op.d_registers());
  if (op.products() == 4) return multiply_four(op, inputs, outputs);
  if (op.d == S32) return multiply<Integers>(op, inputs, outputs);
  if (op.d != F64) return multiply<Floats>(op, inputs, outputs);

  constexpr unsigned kRoundingShift = 13;  // MatrixOperation::rounding has MXCSR's numbering.
  const unsigned control = _mm_getcsr();
  if (op.rounding != 0) _mm_setcsr(control | op.rounding << kRoundingShift);
  multiply<Doubles>(op, inputs, outputs);
  if (op.rounding != 0) _mm_setcsr(control);
}

}  // namespace heddle::device::cpu
