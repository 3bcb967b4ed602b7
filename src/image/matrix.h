// The operation of the Matrix intrinsic, which every back end reads: D = A * B + C over one warp, as PTX's `mma`.
//
// A is m by k, B is k by 8, and C and D are m by 8. The inputs are the 32-bit registers of A, B and C, and last the
// metadata of a sparse A; the outputs are those of D. An f64 takes two registers, the low half first.
//
// With G = lane / 4 and T = lane % 4, and E elements in a register (1 for f64), element J of a lane's register R is at:
//
//   A      row G + 8 * (R % (m / 8)), column (R / (m / 8) * 4 + T) * E + J
//   B      row (R * 4 + T) * E + J, column G
//   C, D   row G + 8 * (I / 2), column 2 * T + I % 2, where I = R * E + J
//
// A sparse A is laid out as if it had k / 2 columns. The f16 form of m8n8k4 has a layout of its own.
#pragma once

#include <bit>
#include <cstdint>

namespace heddle::image {

enum class MatrixType : uint8_t { F16, Bf16, Tf32, E4m3, E5m2, S8, U8, S4, U4, B1, F32, S32, F64 };

constexpr unsigned bits_of(MatrixType type) {
  constexpr uint8_t kBits[] = {16, 16, 32, 8, 8, 8, 8, 4, 4, 1, 32, 32, 64};
  return kBits[static_cast<unsigned>(type)];
}

/// How many elements a register holds, where the two halves of an f64 count as one register.
constexpr unsigned packing_of(MatrixType type) { return type == MatrixType::F64 ? 1 : 32 / bits_of(type); }

struct MatrixOperation {
  MatrixType a{}, b{}, c{}, d{};
  uint32_t m : 5 = 0;  ///< 8 or 16.
  uint32_t k : 9 = 0;
  uint32_t saturates : 1 = 0;    ///< An s32 result is clamped, and does not wrap.
  uint32_t uses_xor : 1 = 0;     ///< b1 elements are combined with xor, and not with and.
  uint32_t rounding : 2 = 0;     ///< Of f64: to nearest, down, up or toward zero.
  uint32_t a_by_column : 1 = 0;  ///< These two are only for the f16 form of m8n8k4.
  uint32_t b_by_row : 1 = 0;
  uint32_t sparse : 1 = 0;
  uint32_t selector : 2 = 0;  ///< Which lanes of each four give the metadata.
  uint32_t unused : 9 = 0;

  uint64_t encode() const { return std::bit_cast<uint64_t>(*this); }
  static MatrixOperation decode(uint64_t bits) { return std::bit_cast<MatrixOperation>(bits); }

  /// The f16 form of m8n8k4 computes four separate products, each in eight lanes.
  unsigned products() const { return a == MatrixType::F16 && m == 8 ? 4 : 1; }
  /// The columns of A that are in registers.
  unsigned stored_k() const { return k >> sparse; }
  /// How many registers of 32 bits hold a matrix of this many elements.
  unsigned registers(MatrixType type, unsigned elements) const { return products() * elements * bits_of(type) / 1024; }
  unsigned a_registers() const { return registers(a, m * stored_k()); }
  unsigned b_registers() const { return registers(b, k * 8); }
  unsigned c_registers() const { return registers(c, m * 8); }
  unsigned d_registers() const { return registers(d, m * 8); }
};

}  // namespace heddle::image
